"""Five nodes under writes, kills and partitions: nothing acknowledged is lost, and nothing grows."""

from __future__ import annotations

import random
import signal
import statistics
import time
from pathlib import Path

from node import Node, converge, found
from notes import Notes

WRITES_A_SECOND = 10
FAULT_EVERY = 10
"""Seconds. Each fault lasts until the next."""

PERIODS = 4


def run(folder: Path, minutes: float) -> str:
    """The first node is never killed, so that its memory and files show any slow growth."""
    folder.mkdir()
    first, notes, dice = found(folder, "first"), Notes(5), random.Random(5)
    nodes = [first, *(first.recruit(f"peer{number}") for number in range(4))]
    acknowledged: dict[str, str] = {}
    samples: list[tuple[float, int]] = []
    faults = max(PERIODS, int(minutes * 60 / FAULT_EVERY))
    for _ in range(faults):
        victims = dice.sample(nodes[1:], dice.randint(1, 2))
        is_kill = dice.random() < 0.5
        for victim in victims:
            if is_kill:
                # A write is under way as the node dies. It was not acknowledged, so either outcome is right.
                victim.api.send("POST", "/v1/entries", {"content": notes.note(), "topic": "acme/unsure"})
                time.sleep(dice.random() / 500)
                victim.stop(kill=True)
            else:
                # To its peers a frozen node is one behind a cut cable: its connections stay open and silent.
                victim.process.send_signal(signal.SIGSTOP)
        writers: list[Node] = [node for node in nodes if node not in victims]
        for note in notes.many(WRITES_A_SECOND * FAULT_EVERY):
            acknowledged[dice.choice(writers).add(note)["id"]] = note
            time.sleep(1 / WRITES_A_SECOND)
        for victim in victims:
            if is_kill:
                victim.start()
            else:
                victim.process.send_signal(signal.SIGCONT)
                victim.api = victim.connect()
        samples.append((first.megabytes(), first.open_files()))

    converge(*nodes)
    for node in nodes:
        for entry, note in acknowledged.items():
            assert node.api.call("GET", f"/v1/entries/{entry}")["content"] == note
        node.stop()
    periods = [samples[at * faults // PERIODS : (at + 1) * faults // PERIODS] for at in range(PERIODS)]
    memory = ", ".join(f"{statistics.median(size for size, _ in period):.0f}" for period in periods)
    files = ", ".join(f"{statistics.median(count for _, count in period):.0f}" for period in periods)
    return (
        f"{faults} faults; all {len(acknowledged):,} acknowledged writes are on all five nodes.\n"
        f"The first node in each quarter of the run: {memory} MB; {files} open files."
    )
