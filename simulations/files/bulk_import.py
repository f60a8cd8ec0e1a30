#!/usr/bin/env python3
"""Times `comem import` on JSON lines files of growing size, and prints the peak memory of the command and the node.

Each file goes into a new home. Linux only, since it reads /proc.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

MEGABYTE = 1_000_000
VOCABULARY = 20_000
POLL_SECONDS = 0.02


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    command_peak: float
    node_peak: float
    code: int
    output: str


def heap_megabytes(pid: int) -> float:
    """Anonymous memory. Mapped files, such as the program and the search index, are the kernel's to drop."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return 0
    lines = (line for line in status.splitlines() if line.startswith("RssAnon:"))
    return sum(int(line.split()[1]) for line in lines) * 1024 / MEGABYTE


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Home:
    comem: Path
    folder: Path

    def command(self, *words: str) -> list[str]:
        return [str(self.comem), "--home", str(self.folder / "home"), "--json", *words]

    def measure(self, file: Path) -> Run:
        node = int(json.loads(subprocess.check_output(self.command("status")))["pid"])
        began, cpu = time.monotonic(), cpu_seconds(node)
        command_peak = node_peak = command_cpu = 0.0
        with (self.folder / "output").open("w+") as output:
            process = subprocess.Popen(self.command("import", str(file)), stdout=output, stderr=subprocess.DEVNULL)
            while process.poll() is None:
                command_peak = max(command_peak, heap_megabytes(process.pid))
                node_peak = max(node_peak, heap_megabytes(node))
                command_cpu = cpu_seconds(process.pid)
                time.sleep(POLL_SECONDS)
            seconds, cpu = time.monotonic() - began, cpu_seconds(node) - cpu + command_cpu
            output.seek(0)
            return Run(seconds, cpu, command_peak, node_peak, process.returncode, output.read())


@contextmanager
def new_home(comem: Path) -> Iterator[Home]:
    with tempfile.TemporaryDirectory(prefix="comem-") as folder:
        home = Home(comem, Path(folder))
        try:
            yield home
        finally:
            subprocess.run(home.command("down", "--all"), capture_output=True, check=False)


def write_entries(file: Path, size: int, content_bytes: int) -> int:
    """Words follow Zipf's law, as those of real notes do, so that the search index has real work."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 9))) for _ in range(VOCABULARY)]
    stream = rng.choices(words, weights=[1 / rank for rank in range(1, VOCABULARY + 1)], k=MEGABYTE)
    length = content_bytes // 7
    entries = written = 0
    with file.open("w") as out:
        while written < size:
            start = rng.randrange(len(stream) - length)
            entry = {
                "id": entries,
                "topic": f"topic-{entries % 10}",
                "content": " ".join(stream[start : start + length]),
                "tags": [words[entries % 50]],
                "created": 1_700_000_000 + entries * 60,
            }
            written += out.write(json.dumps(entry) + "\n")
            entries += 1
    return entries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comem", type=Path, default=Path("target/release/comem"))
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--content-bytes", type=int, default=400)
    options = parser.parse_args()
    os.environ["COMEM_NETWORK"] = "local"

    print("| File | Entries | Time | Entries/s | Entries/CPU s | Again | Command | Node |")
    print("|---|---|---|---|---|---|---|---|")
    for megabytes in options.megabytes:
        with new_home(options.comem) as home:
            file = home.folder / "entries.jsonl"
            entries = write_entries(file, megabytes * MEGABYTE, options.content_bytes)
            first, again = home.measure(file), home.measure(file)
            if json.loads(first.output)["added"] != entries or json.loads(again.output)["unchanged"] != entries:
                raise SystemExit(f"not every entry was imported: {first.output[:500]}")
            print(
                f"| {megabytes} MB | {entries:,} | {first.seconds:.1f} s | {entries / first.seconds:,.0f} "
                f"| {entries / first.cpu_seconds:,.0f} | {again.seconds:.1f} s "
                f"| {first.command_peak:.0f} MB | {first.node_peak:.0f} MB |",
                flush=True,
            )

    size = max(options.megabytes) * MEGABYTE
    past_limits = {"nested brackets": '{"content":' + "[" * size, "one string": '{"content":"' + "x" * size + '"}'}
    for name, text in past_limits.items():
        with new_home(options.comem) as home:
            file = home.folder / "refused.jsonl"
            file.write_text(text)
            run = home.measure(file)
            if run.code == 0:
                raise SystemExit(f"{name} was not refused")
            print(f"{size // MEGABYTE} MB of {name}: refused in {run.seconds:.1f} s and {run.command_peak:.0f} MB")


if __name__ == "__main__":
    main()
