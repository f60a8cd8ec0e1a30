"""The sync libraries that a user would pick instead.

Each node is a process that takes one command a line, and starts by saying `ready`:

    fill PATH         stores each line of the file under its number, then says `filled`
    write KEY TEXT    stores one entry, then says `written`
    share             says `ticket TICKET`
    join TICKET N     says `joined` once it can read N entries, then `seen KEY` for each new one
"""

from __future__ import annotations

import math
import os
import select
import subprocess
import time
from pathlib import Path

from notes import Notes
from timing import Figures, percentile, timed

PATIENCE = 180.0
"""Seconds that any one step may take."""

WRITES = 50
PAUSE = 0.12
"""Seconds between writes: longer than automerge-repo's throttle, which would otherwise be measured."""


class Peer:
    def __init__(self, command: list[str], folder: Path) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([*command, folder], stdin=pipe, stdout=pipe, bufsize=0)
        self._unread = b""
        self.expect("ready")

    def tell(self, line: str) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write(f"{line}\n".encode())

    def expect(self, start: str) -> str:
        assert self._process.stdout is not None
        deadline = time.monotonic() + PATIENCE
        while True:
            line, newline, rest = self._unread.partition(b"\n")
            if newline:
                self._unread = rest
                if line.startswith(start.encode()):
                    return line.decode()
            elif not select.select([self._process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                raise TimeoutError(start)
            elif data := os.read(self._process.stdout.fileno(), 1 << 16):
                self._unread += data
            else:
                raise RuntimeError(f"the peer ended before it said {start}")

    def ask(self, line: str, start: str) -> str:
        self.tell(line)
        return self.expect(start)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def measure(command: list[str], folder: Path, notes: list[str]) -> Figures:
    folder.mkdir()
    (folder / "notes").write_text("\n".join(notes) + "\n")
    first, second, more = Peer(command, folder / "a"), Peer(command, folder / "b"), Notes(1)
    figures: Figures = {}

    def propagate(number: int) -> None:
        first.tell(f"write live-{number}. {more.note()}")
        second.expect(f"seen live-{number}.")

    def write(number: int) -> None:
        first.ask(f"write solo-{number} {more.note()}", "written")

    step = "import"
    try:
        figures[step] = len(notes) * 1000 / timed(lambda: first.ask(f"fill {folder / 'notes'}", "filled"))
        step = "write"
        figures[step] = percentile(0.5, write, range(WRITES), PAUSE)
        step, ticket = "catch-up", first.ask("share", "ticket").split()[1]
        figures[step] = timed(lambda: second.ask(f"join {ticket} {len(notes) + WRITES}", "joined")) / 1000
        step = "propagation"
        figures[step] = percentile(0.5, propagate, range(WRITES), PAUSE)
    except TimeoutError:
        figures[step] = math.inf
    finally:
        first.stop()
        second.stop()
    return figures
