#!/usr/bin/env python3
"""Measures real nodes, all on the loopback interface of one namespace. Use a release build."""

from __future__ import annotations

import random
import statistics
import threading
import time
from collections.abc import Iterable

from lab import Host, until
from nodes import Node, converge, found_team, main

CROWD = 50
RESTARTING = CROWD // 10
DOWN_SECONDS = 2.0
WRITES = 200
WRITE_PAUSE = 0.2
IDLE_SECONDS = 30


def percentiles(seconds: Iterable[float]) -> str:
    cuts = statistics.quantiles(seconds, n=100)
    return f"p50 {cuts[49] * 1000:.1f} ms, p95 {cuts[94] * 1000:.1f} ms"


def team_of(size: int, host: Host) -> list[Node]:
    return [Node(f"n{number}", host, network="local") for number in range(size)]


class Churn:
    """Keeps a tenth of the nodes killed or starting at every moment, each time another one."""

    def __init__(self, nodes: list[Node]) -> None:
        self.up = list(nodes)
        self.lock = threading.Lock()
        self.outages: dict[str, list[tuple[float, float]]] = {node.name: [] for node in nodes}
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._restart, args=(n,)) for n in range(RESTARTING)]
        for thread in self._threads:
            thread.start()

    def _restart(self, seed: int) -> None:
        chance = random.Random(seed)
        while not self._stop.is_set():
            with self.lock:
                node = self.up.pop(chance.randrange(len(self.up)))
            killed = time.monotonic()
            node.kill()
            time.sleep(DOWN_SECONDS * chance.uniform(0.5, 1.5))
            node.start()
            self.outages[node.name].append((killed, time.monotonic()))
            with self.lock:
                self.up.append(node)

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def was_down(self, node: Node, start: float, end: float) -> bool:
        return any(down < end and start < up for down, up in self.outages[node.name])


def crowd() -> None:
    """Fifty nodes, five of them restarting at any time. Every third may also use a second topic."""
    host = Host()
    owner, *members = nodes = team_of(CROWD, host)
    found_team(owner)
    insiders = nodes[::3]
    for member in members:
        owner.invite(member, "--write", "notes,inner" if member in insiders else "notes")
    time.sleep(20)
    links = [sum(peer["connected"] for peer in node.status()["peers"]) for node in nodes]
    print(f"connections per node: median {statistics.median(links):.0f}, most {max(links)}")

    seen = {node.name: node.watch() for node in nodes}
    chance, churn, before = random.Random(1), Churn(nodes), host.bytes_sent("lo")
    written: list[tuple[str, Node, list[Node], float]] = []
    for number in range(WRITES):
        topic, readers = ("inner", insiders) if number % 5 == 0 else ("notes", nodes)
        text = f"Note {number}: " + "staging listens on port 9090 and freezes on Fridays. " * 4
        with churn.lock:
            writer = chance.choice([node for node in churn.up if node in readers])
            written.append((text, writer, readers, time.monotonic()))
            writer.add(text, topic=topic)
        time.sleep(WRITE_PAUSE)
    churn.stop()
    deliveries = [(text, node, at) for text, writer, readers, at in written for node in readers if node != writer]
    until("every write reaches every reader", lambda: all(text in seen[n.name] for text, n, _ in deliveries))
    sent = host.bytes_sent("lo") - before
    converge(WRITES, *insiders)
    converge(WRITES * 4 // 5, *(node for node in nodes if node not in insiders))

    lags = [(seen[n.name][text] - at, churn.was_down(n, at, seen[n.name][text])) for text, n, at in deliveries]
    restarts = sum(len(outages) for outages in churn.outages.values())
    print(f"{WRITES} writes, {restarts} restarts: all {len(deliveries)} deliveries made")
    print(f"lag, all readers: {percentiles(lag for lag, _ in lags)}")
    print(f"lag, readers that were up: {percentiles(lag for lag, down in lags if not down)}")
    print(f"sent per write, all traffic: {sent / WRITES / 1e3:.0f} kB, or {sent / len(deliveries) / 1e3:.1f} kB per reader")


def idle() -> None:
    """What a node with five peers costs while nobody writes."""
    host = Host()
    nodes = team_of(6, host)
    found_team(*nodes)
    nodes[0].add("one entry")
    converge(1, *nodes)
    time.sleep(10)
    cpu, sent = sum(node.cpu_seconds() for node in nodes), host.bytes_sent("lo")
    time.sleep(IDLE_SECONDS)
    cpu, sent = sum(node.cpu_seconds() for node in nodes) - cpu, host.bytes_sent("lo") - sent
    each = len(nodes) * IDLE_SECONDS
    print(f"idle, per node: {cpu / each:.2%} of a core, {sent / each:.0f} bytes a second")


if __name__ == "__main__":
    main(crowd, idle)
