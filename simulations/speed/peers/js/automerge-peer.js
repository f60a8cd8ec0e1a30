// One automerge-repo node with its on-disk store, on loopback. It speaks the line protocol that
// `simulations/speed/peers.py` describes.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";

import { ImmutableString, Repo, isValidAutomergeUrl } from "@automerge/automerge-repo";
import { WebSocketClientAdapter, WebSocketServerAdapter } from "@automerge/automerge-repo-network-websocket";
import { NodeFSStorageAdapter } from "@automerge/automerge-repo-storage-nodefs";
import { WebSocketServer } from "ws";

/** @typedef {Record<string, ImmutableString>} Entries Plain strings, which cost far less than collaborative text. */

const ENTRIES_PER_CHANGE = 1000;
/** By default the server hangs up on a client that is busy for five seconds, as one that catches up is. */
const KEEP_ALIVE_MS = 600_000;

const repo = new Repo({ storage: new NodeFSStorageAdapter(process.argv[2]) });
const own = repo.create(/** @type {Entries} */ ({}));

/** @param {string} line */
function say(line) {
  process.stdout.write(`${line}\n`);
}

/** @param {[string, string][]} entries */
function put(entries) {
  own.change((doc) => {
    for (const [key, text] of entries) doc[key] = new ImmutableString(text);
  });
}

/** Only the node that shares is a server: a repo finds nothing until each of its adapters has a connection. */
async function share() {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0, maxPayload: 0 });
  await once(server, "listening");
  repo.networkSubsystem.addNetworkAdapter(new WebSocketServerAdapter(/** @type {never} */ (server), KEEP_ALIVE_MS));
  say(`ticket ${/** @type {import("node:net").AddressInfo} */ (server.address()).port}@${own.url}`);
}

/** @param {string} ticket @param {number} count */
async function join(ticket, count) {
  const [port, url] = ticket.split("@");
  if (!isValidAutomergeUrl(url)) throw new Error(`not a ticket: ${ticket}`);
  const client = new WebSocketClientAdapter(`ws://127.0.0.1:${port}`);
  const connected = new Promise((resolve) => client.once("peer-candidate", resolve));
  repo.networkSubsystem.addNetworkAdapter(client);
  await connected;
  /** @type {import("@automerge/automerge-repo").DocHandle<Entries>} */
  const handle = await repo.find(url);
  while (Object.keys(handle.doc()).length < count) await new Promise((resolve) => handle.once("change", resolve));
  await repo.flush();
  handle.on("change", ({ patches }) => patches.forEach((patch) => say(`seen ${patch.path[0]}`)));
  say("joined");
}

say("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const [command, first = "", ...rest] = line.split(" ");
  if (command === "fill") {
    const lines = readFileSync(first, "utf8").trimEnd().split("\n");
    for (let start = 0; start < lines.length; start += ENTRIES_PER_CHANGE) {
      put(lines.slice(start, start + ENTRIES_PER_CHANGE).map((text, at) => [String(start + at), text]));
    }
    await repo.flush();
    say("filled");
  } else if (command === "write") {
    put([[first, rest.join(" ")]]);
    await repo.flush();
    say("written");
  } else if (command === "share") {
    await share();
  } else if (command === "join") {
    await join(first, Number(rest[0]));
  } else {
    throw new Error(`unknown command: ${line}`);
  }
}
process.exit();
