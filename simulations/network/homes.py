"""Real comem nodes on the hosts of a lab."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lab import PATIENCE, Host, seal, until
from node import TEAM, Connection

LOG_LINES_SHOWN = 30

_nodes: list[Node] = []


class Node:
    """The node of a home's person. Settings are given as keywords: `relay="true"`."""

    def __init__(self, name: str, host: Host, **settings: str) -> None:
        self.name, self.host = name, host
        self._home = Path(tempfile.mkdtemp(prefix=f"{name}-"))
        self._folder = self._home / "agents" / name
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self._home),
            "COMEM_HOME": str(self._home),
            **{f"COMEM_{key.upper()}": value for key, value in settings.items()},
        }
        if "COMEM_LOG" in os.environ:
            self._environment["COMEM_LOG"] = os.environ["COMEM_LOG"]
        _nodes.append(self)
        self.pid = int(self.comem("init", "--name", name)["pid"])

    def comem(self, *words: str) -> Any:
        command = self.host.inside([os.environ["COMEM_BIN"], "--json", *words])
        done = subprocess.run(
            command, env=self._environment, capture_output=True, text=True, timeout=2 * PATIENCE, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(f"{self.name}: comem {words[0]}: {done.stderr}")
        return json.loads(done.stdout)

    def start(self) -> None:
        self.pid = int(self.comem("up")["pid"])

    def kill(self) -> None:
        """As `kill -9`. The lab is the first process of its namespace, so nodes are its children."""
        os.kill(self.pid, 9)
        os.waitpid(self.pid, 0)

    def call(self, method: str, path: str, body: object = None) -> Any:
        return Connection(self._folder / "node.sock").call(method, path, body)

    def add(self, *contents: str, topic: str = "notes") -> None:
        entries = [{"content": text, "topic": f"{TEAM}/{topic}", "allow_secret": True} for text in contents]
        self.call("POST", "/v1/entries", entries)

    def status(self) -> Any:
        return self.call("GET", "/v1/status")

    def via(self, other: Node) -> str | None:
        """`direct` or `relay`, or `None` while the two are not connected."""
        peers = self.status()["peers"]
        return next((peer["via"] for peer in peers if peer["name"] == other.name), None)

    def topics(self) -> dict[str, tuple[int, str]]:
        """The number of entries and the digest of each of the team's topics."""
        topics = self.status()["topics"]
        return {t["topic"]: (t["entries"], t["digest"]) for t in topics if t["team"] == TEAM}

    def invite(self, guest: Node, *options: str) -> None:
        guest.comem("join", self.comem("invite", guest.name, *options)["ticket"])

    def watch(self) -> dict[str, float]:
        """A live map from each entry's content to when this node first showed it, across restarts."""
        seen: dict[str, float] = {}

        def follow() -> None:
            cursor = "0"
            while True:
                try:
                    connection = Connection(self._folder / "node.sock")
                    while True:
                        changes = connection.call("GET", f"/v1/changes?after={cursor}&wait=60")
                        for event in changes["events"]:
                            seen.setdefault(event["entry"]["content"], time.monotonic())
                        cursor = changes["cursor"]
                except OSError:
                    time.sleep(0.05)

        threading.Thread(target=follow, daemon=True).start()
        return seen

    def print_log(self) -> None:
        for log in sorted((self._folder / "logs").iterdir()):
            lines = log.read_text().splitlines()[-LOG_LINES_SHOWN:]
            if lines:
                print(f"--- {self.name}: {log.name}", *lines, sep="\n", file=sys.stderr)


def found_team(owner: Node, *members: Node) -> None:
    owner.comem("team", "create", TEAM)
    for member in members:
        owner.invite(member)


def converge(entries: int, *nodes: Node) -> float:
    """Waits until all hold the same records, of this many entries. Returns the seconds taken."""

    def level() -> bool:
        first, *others = (node.topics() for node in nodes)
        return sum(count for count, _ in first.values()) == entries and all(o == first for o in others)

    return until(f"{entries} entries on every node", level)


def main(*scenarios: Callable[[], None]) -> None:
    """Runs the scenario that the command line names, sealed off, with the binary in `COMEM_BIN`."""
    named = {scenario.__name__: scenario for scenario in scenarios}
    if len(sys.argv) != 2 or sys.argv[1] not in named or "COMEM_BIN" not in os.environ:
        sys.exit(f"usage: COMEM_BIN=path/to/comem {sys.argv[0]} {'|'.join(named)}")
    seal()
    with tempfile.TemporaryDirectory(prefix="comem-lab-", ignore_cleanup_errors=True) as folder:
        tempfile.tempdir = folder
        try:
            named[sys.argv[1]]()
        except Exception:
            for node in _nodes[:5]:
                node.print_log()
            raise
        finally:
            for node in _nodes:
                try:
                    node.kill()
                except (AttributeError, OSError):
                    # It never started, or the scenario has already ended it.
                    continue
