// Each view has an address in the fragment, such as `#/memories/ID?topic=acme/deploy`.

import { address } from './api.js';
import { redraw } from './screen.js';

/** @typedef {{view: string, parts: string[], query: Record<string, string>}} Route */

/** @returns {Route} */
export function route() {
  const [path = '', ...rest] = location.hash.replace(/^#\/?/, '').split('?');
  const [view, ...parts] = path.split('/').map(decode);
  return { view: view || 'memories', parts, query: Object.fromEntries(new URLSearchParams(rest.join('?'))) };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @param {string[]} parts @param {import('./api.js').Query} [query] */
export function link(parts, query) {
  return address(`#/${parts.map(encodeURIComponent).join('/')}`, query);
}

/** @param {string} href @param {{replace?: boolean}} [how] With `replace`, Back skips the present address. */
export function go(href, { replace = false } = {}) {
  if (replace) history.replaceState(null, '', href);
  else if (href !== location.hash) history.pushState(null, '', href);
  redraw();
}
