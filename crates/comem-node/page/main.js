// Starts the page: signs the browser in, draws, and follows the address and the node.

import { asApiError, connection, signIn } from './lib/api.js';
import { render } from './lib/dom.js';
import { locale } from './lib/language.js';
import { followChanges } from './lib/live.js';
import { go, link, route } from './lib/router.js';
import { drawWith, redraw } from './lib/screen.js';
import { tracking } from './lib/store.js';
import { applyTheme } from './lib/theme.js';
import { closeDialog } from './parts/dialog.js';
import { onShortcut, shell, signedOut, title } from './views/shell.js';

const root = /** @type {HTMLElement} */ (document.getElementById('app'));
/** @type {import('./lib/api.js').ApiError | undefined} */
let signInError;
let shownView = '';

function draw() {
  const { view } = route();
  if (view === 'sign-in') return;
  document.documentElement.lang = locale();
  tracking(() => {
    render(root, connection.isSignedIn ? shell() : signedOut(signInError));
    document.title = connection.isSignedIn ? title() : 'comem';
  });
  // A screen reader learns of the new view by its heading, unless the view has put the focus somewhere itself.
  if (shownView && view !== shownView && !document.activeElement?.closest('main')) document.querySelector('h1')?.focus();
  shownView = view;
}

async function followAddress() {
  closeDialog();
  const { view, parts } = route();
  if (view === 'sign-in') {
    signInError = await signIn(parts[0] ?? '').then(() => undefined, asApiError);
    // This also takes the code out of the address bar and the history.
    go(link(['memories']), { replace: true });
  }
  redraw();
}

applyTheme();
drawWith(draw);
addEventListener('hashchange', followAddress);
addEventListener('keydown', onShortcut);
await followAddress();
void followChanges();
