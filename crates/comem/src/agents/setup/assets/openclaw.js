// Written by `comem setup`, which replaces any edits.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

/**
 * The command that prints each OpenClaw agent's context.
 * @type {Record<string, string[] | undefined>}
 */
const COMMANDS = JSON.parse("@COMMANDS@");
const TIMEOUT_MS = 20_000;
const MEMORY = "MEMORY.md";

/**
 * @typedef {{ name: string, path: string, missing: boolean, content?: string }} BootstrapFile
 * @typedef {{ workspaceDir: string, agentId?: string, bootstrapFiles: BootstrapFile[] }} Bootstrap
 * @param {{ sessionKey?: string, context: Bootstrap }} event
 * @returns {Promise<void>}
 */
export default async function addContext({ sessionKey, context }) {
  const command = COMMANDS[context.agentId ?? "main"];
  // OpenClaw keeps its own memory out of group chats, and this memory must stay out too.
  const isPrivate =
    /^agent:[^:]+:main$/.test(sessionKey ?? "") ||
    context.bootstrapFiles.some((file) => file.name === MEMORY);
  if (!command || !isPrivate) return;
  const options = { cwd: context.workspaceDir, timeout: TIMEOUT_MS };
  const { stdout } = await promisify(execFile)(command[0], command.slice(1), options);
  const path = join(context.workspaceDir, "comem", MEMORY);
  context.bootstrapFiles.push({ name: MEMORY, path, missing: false, content: stdout });
}
