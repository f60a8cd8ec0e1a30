// What the views have read from the node. A view asks while it is drawn, and is drawn again when the answer comes.

import { asApiError, call, connection } from './api.js';
import { redraw } from './screen.js';

/**
 * @template T
 * @typedef {object} Answer
 * @property {T | undefined} data
 * @property {import('./api.js').ApiError | undefined} error
 * @property {boolean} isCurrent False while `data` still answers an earlier question.
 */
/**
 * @typedef {object} Options
 * @property {boolean} [keep] Shows the earlier answer until the one to a new question is there.
 * @property {number} [every] Asks again after this many milliseconds.
 * @property {string[]} [about] The ids, or their starts, of the only entries whose changes matter; all do by default.
 * @property {boolean} [isFixed] The answer to one question never changes.
 */
/**
 * @typedef {object} Slot
 * @property {string} question
 * @property {Options} options
 * @property {Answer<unknown>} answer
 * @property {AbortController | undefined} asking
 * @property {number} restUntil
 * @property {number} answeredAt
 * @property {boolean} isStale
 * @property {boolean} [isUrgent] The user is waiting for the next answer.
 * @property {boolean} isUsed
 */

/** After a slow answer the node gets this many times as long to itself, so a busy store is not read without pause. */
const REST_FACTOR = 4;

/** @type {Map<string, Slot>} */
const slots = new Map();

/**
 * @template T
 * @param {string} name The place on the page that shows the answer.
 * @param {string} question Changes when `load` would ask something else.
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {Options} [options]
 * @returns {Answer<T>}
 */
export function use(name, question, load, options = {}) {
  let slot = slots.get(name);
  if (slot?.question !== question) {
    slot?.asking?.abort();
    const answer = { data: options.keep ? slot?.answer.data : undefined, error: undefined, isCurrent: false };
    slot = { question, options, answer, asking: undefined, restUntil: 0, answeredAt: 0, isStale: true, isUsed: true };
    slots.set(name, slot);
  }
  slot.isUsed = true;
  if (isDue(slot)) void ask(slot, load);
  return /** @type {Answer<T>} */ (slot.answer);
}

/**
 * @template T
 * @param {string} name @param {string} path @param {Options} [options]
 * @returns {Answer<T>}
 */
export function get(name, path, options) {
  return use(name, path, (signal) => call('GET', path, undefined, signal), options);
}

/** @param {Slot} slot */
function isDue(slot) {
  const now = performance.now();
  const isOld = now - slot.answeredAt >= (slot.options.every ?? Infinity);
  return connection.isOnline && !slot.asking && now >= slot.restUntil && (slot.isStale || isOld);
}

/** @param {Slot} slot @param {(signal: AbortSignal) => Promise<unknown>} load */
async function ask(slot, load) {
  const [asking, started] = [new AbortController(), performance.now()];
  slot.asking = asking;
  slot.isStale = slot.isUrgent = false;
  try {
    slot.answer = { data: await load(asking.signal), error: undefined, isCurrent: true };
  } catch (thrown) {
    if (asking.signal.aborted) return;
    const error = asApiError(thrown);
    if (error.code === 'unreachable') slot.isStale = true;
    else slot.answer = { data: undefined, error, isCurrent: true };
  }
  slot.asking = undefined;
  slot.answeredAt = performance.now();
  slot.restUntil = slot.isUrgent ? 0 : slot.answeredAt + (slot.answeredAt - started) * REST_FACTOR;
  redraw();
}

/** Notes that these entries have changed, or that any may have. @param {string[]} [ids] */
export function changed(ids) {
  for (const slot of slots.values()) {
    const { about, isFixed } = slot.options;
    const isAffected = !about || (about.length > 0 && (!ids || about.some((start) => ids.some((id) => id.startsWith(start)))));
    if (isAffected && !isFixed) slot.isStale = true;
  }
  redraw();
}

/** Asks everything again at once, after the user has changed something or the node has come back. */
export function refresh() {
  for (const slot of slots.values()) {
    slot.isStale ||= !slot.options.isFixed || slot.answer.error !== undefined;
    slot.isUrgent = true;
    slot.restUntil = 0;
  }
  redraw();
}

export function isAnyDue() {
  return [...slots.values()].some(isDue);
}

/** Runs `draw`, and forgets the answers that it did not use. @param {() => void} draw */
export function tracking(draw) {
  for (const slot of slots.values()) slot.isUsed = false;
  draw();
  for (const [name, slot] of slots) {
    if (slot.isUsed) continue;
    slot.asking?.abort();
    slots.delete(name);
  }
}
