"""Remembering and searching over MCP: comem beside the reference memory server."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from node import TOPIC, Node
from notes import Notes
from timing import Figures, percentile

CALLS = 100


class Server:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._requests = 0
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin is not None
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def request(self, method: str, params: dict[str, Any]) -> None:
        assert self._process.stdout is not None
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params})
        while (answer := json.loads(self._process.stdout.readline())).get("id") != self._requests:
            pass
        if "error" in answer or answer["result"].get("isError"):
            raise RuntimeError(f"{method}: {answer}")

    def tool(self, name: str, **arguments: object) -> None:
        self.request("tools/call", {"name": name, "arguments": arguments})

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def queries(notes: list[str]) -> list[str]:
    """Three words from a stored note. The reference server matches substrings, so both have a hit."""
    return [" ".join(note.split()[5:8]) for note in notes[:: len(notes) // CALLS]]


def of_comem(node: Node, notes: list[str]) -> Figures:
    server = Server(node.command("mcp"), node.environment)
    figures = {
        "mcp-remember": percentile(
            0.5, lambda note: server.tool("remember", content=note, topic=TOPIC), Notes(2).many(CALLS)
        ),
        "mcp-search": percentile(0.5, lambda query: server.tool("search", query=query), queries(notes)),
    }
    server.stop()
    return figures


def of_reference(command: list[str], folder: Path, notes: list[str]) -> Figures:
    def entity(name: str, note: str) -> dict[str, object]:
        return {"name": name, "entityType": "note", "observations": [note]}

    file = folder / "memory.jsonl"
    file.write_text("\n".join(json.dumps({"type": "entity", **entity(f"n{at}", n)}) for at, n in enumerate(notes)))
    server = Server(command, {**os.environ, "MEMORY_FILE_PATH": str(file)})
    entities = [entity(f"new{at}", note) for at, note in enumerate(Notes(2).many(CALLS))]
    figures = {
        "mcp-remember": percentile(0.5, lambda new: server.tool("create_entities", entities=[new]), entities),
        "mcp-search": percentile(0.5, lambda query: server.tool("search_nodes", query=query), queries(notes)),
    }
    server.stop()
    return figures
