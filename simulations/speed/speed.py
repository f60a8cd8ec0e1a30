"""Measures comem beside its peers. Start it with `run`, which builds them and seals the network off."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import measures
import over_mcp
import peers
import report
from notes import Notes


def compare(folder: Path, sizes: list[int], with_peers: bool) -> report.Results:
    tools = Path(os.environ["COMEM_PEERS"])
    automerge = ["node", "--max-old-space-size=8192", str(tools / "automerge-peer.js")]
    libraries = {
        "iroh-docs": peers.Library([str(tools / "release/iroh-peer")], measures.PAUSE),
        # With less than 100 ms between writes, its throttle would be measured.
        "automerge-repo": peers.Library(automerge, pause=0.12),
    }
    reference = ["node", str(tools / "node_modules/@modelcontextprotocol/server-memory/dist/index.js")]
    results: report.Results = {}
    for size in sizes:
        notes = Notes(0).many(size)
        for system in ["comem", *(libraries if with_peers else [])]:
            place = folder / f"{system}-{size}"
            is_comem = system == "comem"
            figures = measures.at_size(place, notes) if is_comem else peers.measure(libraries[system], place, notes)
            results[system, size] = figures
            print(system, size, {name: report.number(value) for name, value in figures.items()}, file=sys.stderr)
            shutil.rmtree(place)
        if with_peers and size == measures.MCP_SIZE:
            results["server-memory", size] = over_mcp.of_reference(reference, folder, notes)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="simulations/speed/run", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000], help="numbers of entries")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--sizes-only", action="store_true", help="leave out the long history and the idle team")
    parser.add_argument("--chart", type=Path, help="where to write the chart, as SVG")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="comem-speed-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        results = compare(folder, options.sizes, not options.alone)
        print(report.table(results), end="\n\n", flush=True)
        if options.chart:
            options.chart.write_text(report.chart(results))
        if not options.sizes_only:
            for measure, value in (measures.long_history(folder / "history") | measures.idle(folder / "idle")).items():
                print(f"{report.LABELS[measure]}: {report.number(value)}")


if __name__ == "__main__":
    main()
