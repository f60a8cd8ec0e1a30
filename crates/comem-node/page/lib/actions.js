// Changes that the user asks for, and the notes that say how they went.

import { asApiError } from './api.js';
import { redraw } from './screen.js';
import { refresh } from './store.js';

/** @typedef {{text: string, isError?: boolean, undo?: () => Promise<unknown>}} Note */

const NOTE_MS = 4000;
/** A note that must be read or acted on stays longer. */
const LONG_NOTE_MS = 15_000;
const MOST_NOTES = 3;

/** @type {Set<Note>} */
export const notes = new Set();
/** @type {Set<string>} */
const running = new Set();

/** @param {Note} note */
export function tell(note) {
  for (const old of notes) if (notes.size >= MOST_NOTES || old.isError) notes.delete(old);
  notes.add(note);
  setTimeout(() => dismiss(note), note.isError || note.undo ? LONG_NOTE_MS : NOTE_MS);
  redraw();
}

/** @param {Note} note */
export function dismiss(note) {
  notes.delete(note);
  redraw();
}

/**
 * Does `work` unless an action of the same name is under way, as after a double click.
 * @param {string} name
 * @param {() => Promise<unknown>} work
 * @param {(error: import('./api.js').ApiError) => void} [onError] A note by default.
 */
export async function act(name, work, onError = (error) => tell({ text: error.message, isError: true })) {
  if (running.has(name)) return;
  running.add(name);
  redraw();
  try {
    await work();
  } catch (error) {
    onError(asApiError(error));
  }
  running.delete(name);
  refresh();
}

/** @param {string} name */
export function isRunning(name) {
  return running.has(name);
}
