"""Measure comem's recall@10 and search latency through its socket, beside SQLite FTS5.

Each folder under DATA holds `entries.jsonl` ({id, topic, content, created}) and `queries.jsonl`
({topic, query, relevant}). Recall@10 is the share of a question's relevant ids among the first ten
results within its topic, averaged over the questions. COMEM_BIN names the binary, if not the
release build.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import sqlite3
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from node import Node
from timing import timed

RESULTS = 10
LARGE_TOPICS = 20
LARGE_ENTRY_BYTES = 200


@dataclass(frozen=True)
class Entry:
    id: str
    topic: str
    content: str
    created: str


@dataclass(frozen=True)
class Question:
    topic: str
    query: str
    relevant: frozenset[str]


@dataclass(frozen=True)
class Dataset:
    name: str
    entries: list[Entry]
    questions: list[Question]


# Takes a query and a topic (or None for all), and gives the ids of the best entries.
Search = Callable[[str, str | None], list[str]]


def read_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def load(folder: Path) -> Dataset:
    entries = [
        Entry(line["id"], line["topic"], line["content"], line["created"])
        for line in read_lines(folder / "entries.jsonl")
    ]
    questions = [
        Question(line["topic"], line["query"], frozenset(line["relevant"]))
        for line in read_lines(folder / "queries.jsonl")
    ]
    return Dataset(folder.name, entries, questions)


def shuffled(data: Dataset, seed: int) -> Dataset:
    """The same texts in a random order, each with the time of another entry."""
    rng = random.Random(seed)
    entries = rng.sample(data.entries, len(data.entries))
    times = rng.sample([entry.created for entry in entries], len(entries))
    moved = [replace(entry, created=at) for entry, at in zip(entries, times, strict=True)]
    return replace(data, entries=moved)


@contextmanager
def comem(entries: list[Entry]) -> Iterator[Node]:
    """A node in a home of its own that has imported the entries."""
    with tempfile.TemporaryDirectory() as folder:
        node = Node(Path(folder), "reader")
        try:
            # The sets' times are in UTC, and so are the dates that their questions name.
            node.stop()
            node.environment |= {"TZ": "UTC"} | {k: v for k, v in os.environ.items() if k.startswith(("HF_", "SSL_"))}
            node.start()
            path = Path(folder, "entries.jsonl")
            path.write_text("".join(json.dumps(vars(entry)) + "\n" for entry in entries))
            added = node.comem("import", str(path))["added"]
            if added != len(entries):
                raise RuntimeError(f"only {added} of {len(entries)} entries were imported")
            yield node
        finally:
            node.stop()


def searcher(node: Node) -> Search:
    connection = node.connect()

    def search(query: str, topic: str | None) -> list[str]:
        parameters = {"q": query, "limit": RESULTS} | ({"topic": topic} if topic else {})
        return [entry["key"] for entry in connection.call("GET", f"/v1/search?{urlencode(parameters)}")["entries"]]

    return search


def fts5(entries: list[Entry]) -> Search:
    """SQLite's full-text index with the Porter stemmer, asked for any of a query's words."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, topic UNINDEXED, content, tokenize='porter unicode61')")
    db.executemany("INSERT INTO t VALUES (?, ?, ?)", [(e.id, e.topic, e.content) for e in entries])

    def search(query: str, topic: str | None) -> list[str]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        rows = db.execute(
            "SELECT id FROM t WHERE t MATCH :words AND (:topic IS NULL OR topic = :topic) ORDER BY rank LIMIT :limit",
            {"words": words, "topic": topic, "limit": RESULTS},
        )
        return [row[0] for row in rows]

    return search


def recall(search: Search, questions: list[Question]) -> float:
    return statistics.fmean(len(q.relevant.intersection(search(q.query, q.topic))) / len(q.relevant) for q in questions)


def measure_recall(data: Dataset, model: str | None) -> list[float]:
    """Recall for FTS5, for comem, and for comem with the model if there is one."""
    figures = [recall(fts5(data.entries), data.questions)]
    with comem(data.entries) as node:
        figures.append(recall(searcher(node), data.questions))
        if model:
            node.comem("config", "set", "model", model)
            figures.append(recall(searcher(node), data.questions))
    return figures


def large_store(data: Dataset, size: int) -> list[Entry]:
    """Entries of about 200 bytes, a minute apart, that run through the set's sentences in order.

    Each word is as common as in the set, so a question matches the same share of the entries.
    """
    sentences = [s for entry in data.entries for s in re.split(r"(?<=[.!?。])\s*", entry.content)]
    start = datetime(2024, 1, 1, tzinfo=UTC)
    entries = []
    at = 0
    for number in range(size):
        text = f"#{number}"
        while len(text.encode()) < LARGE_ENTRY_BYTES * 3 // 4:
            text += " " + sentences[at % len(sentences)]
            at += 1
        created = (start + timedelta(minutes=number)).isoformat()
        entries.append(Entry(f"e{number}", f"t{number * LARGE_TOPICS // size}", text, created))
    return entries


def latency(search: Search, questions: list[Question]) -> str:
    search(questions[0].query, None)
    times = [timed(partial(search, question.query, None)) for question in questions]
    return f"{statistics.median(times):.1f} / {statistics.quantiles(times, n=20)[-1]:.1f}"


def measure_latency(data: Dataset, model: str | None, size: int) -> list[str]:
    entries = large_store(data, size)
    questions = data.questions[:: max(1, len(data.questions) // 250)]
    figures = [latency(fts5(entries), questions)]
    with comem(entries) as node:
        figures.append(latency(searcher(node), questions))
        if model:
            node.comem("config", "set", "model", model)
            figures.append(latency(searcher(node), questions))
    return figures


def row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def table(heading: str, model: str | None) -> None:
    columns = [heading, "SQLite FTS5", "comem"] + (["comem with the model"] if model else [])
    row(columns)
    row(["---"] * len(columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--model", help="a model's name or folder, to measure with it too")
    parser.add_argument("--entries", type=int, default=100_000, help="the store's size for latency; 0 skips it")
    parser.add_argument("--shuffles", type=int, default=3, help="how many shuffles to average")
    parser.add_argument("--set", default="*", help="the name of one data set")
    args = parser.parse_args()
    os.environ.setdefault("COMEM_BIN", "target/release/comem")
    sets = [load(path.parent) for path in sorted(args.data.glob(f"{args.set}/queries.jsonl"))]
    if not sets:
        parser.error(f"no folder in {args.data} holds a queries.jsonl")

    table("Recall@10", args.model)
    for data in sets:
        row([data.name, *(f"{x:.3f}" for x in measure_recall(data, args.model))])
        shuffles = [shuffled(data, seed) for seed in range(args.shuffles)]
        if runs := [measure_recall(shuffle, args.model) for shuffle in shuffles]:
            means = (statistics.fmean(column) for column in zip(*runs, strict=True))
            row([f"{data.name}, shuffled", *(f"{mean:.3f}" for mean in means)])
    if args.entries:
        print()
        table(f"p50 / p95 in ms at {args.entries:,} entries", args.model)
        for data in sets:
            row([data.name, *measure_latency(data, args.model, args.entries)])


if __name__ == "__main__":
    main()
