// Written by `comem setup`, which replaces any edits.
import { execFile } from "node:child_process";

/**
 * The command that prints this agent's context.
 * @type {string[]}
 */
const COMMAND = JSON.parse("@COMMANDS@");
const TIMEOUT_MS = 20_000;

/**
 * Gives an empty text on failure, which must not stop the session.
 * @param {string} cwd
 * @returns {Promise<string>}
 */
function readContext(cwd) {
  return new Promise((resolve) => {
    execFile(COMMAND[0], COMMAND.slice(1), { cwd, timeout: TIMEOUT_MS }, (error, stdout) =>
      resolve(error ? "" : stdout),
    );
  });
}

/** @param {{ directory: string }} project */
export const Comem = async ({ directory }) => {
  /**
   * A session keeps its context until it is compacted, so that its prompt can be cached.
   * @type {Map<string, Promise<string>>}
   */
  const contexts = new Map();
  return {
    /**
     * @param {{ sessionID?: string }} input
     * @param {{ system: string[] }} output
     */
    "experimental.chat.system.transform": async ({ sessionID = "" }, { system }) => {
      const context = contexts.get(sessionID) ?? readContext(directory);
      contexts.set(sessionID, context);
      const text = await context;
      if (text) system.push(text);
    },
    /** @param {{ event: { type: string, properties?: { sessionID?: string } } }} input */
    event: async ({ event }) => {
      if (event.type !== "session.compacted") return;
      contexts.delete(event.properties?.sessionID ?? "");
      contexts.delete("");
    },
  };
};
