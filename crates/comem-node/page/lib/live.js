// Follows the node's changes, and notices when it stops and when it is back.

import { address, call, connection, setConnection } from './api.js';
import { redraw } from './screen.js';
import { changed, isAnyDue, refresh } from './store.js';

const WAIT_SECONDS = 25;
/** With more changes than this at once, as in an import, the page skips to the newest and reads afresh. */
const MOST_CHANGES = 50;
const PAUSE_MS = 150;
const RETRY_MS = 1000;
const TICK_MS = 250;
/** Times such as "2 minutes ago" are redrawn this often. */
const CLOCK_MS = 30_000;

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {import('./api.js').Query} query @param {AbortSignal} signal @returns {Promise<Changes>} */
const changes = (query, signal) => call('GET', address('/v1/changes', query), undefined, signal);

export async function followChanges() {
  setInterval(() => !document.hidden && isAnyDue() && redraw(), TICK_MS);
  setInterval(redraw, CLOCK_MS);
  // A browser has six connections for all its tabs, so a hidden tab must not hold one.
  let visible = new AbortController();
  document.addEventListener('visibilitychange', () => {
    visible.abort();
    visible = new AbortController();
  });
  for (let isFirst = true; ; isFirst = false) {
    if (connection.isSignedIn && !document.hidden) await follow(visible.signal, isFirst).catch(() => {});
    await pause(connection.isOnline ? TICK_MS : RETRY_MS);
  }
}

/** Ends by throwing, when a request fails. @param {AbortSignal} signal @param {boolean} isFirst */
async function follow(signal, isFirst) {
  let { cursor } = await changes({}, signal);
  setConnection({ isOnline: true });
  if (isFirst) changed([]);
  else refresh();
  for (;;) {
    const next = await changes({ after: cursor, wait: WAIT_SECONDS, limit: MOST_CHANGES }, signal);
    if (!connection.isOnline) return;
    cursor = next.cursor;
    if (next.events.length >= MOST_CHANGES) {
      ({ cursor } = await changes({}, signal));
      changed();
    } else if (next.events.length > 0) {
      changed(next.events.map((event) => event.entry.id));
    }
    await pause(PAUSE_MS);
  }
}
