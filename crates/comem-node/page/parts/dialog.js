// One modal form at a time.

import { act, isRunning } from '../lib/actions.js';
import { h } from '../lib/dom.js';
import { t } from '../lib/language.js';
import { redraw } from '../lib/screen.js';
import { button, notice } from './basics.js';

/**
 * @typedef {object} Dialog
 * @property {string} title
 * @property {() => import('../lib/dom.js').Child} body
 * @property {string} [confirm] The label of the button that runs `submit`.
 * @property {() => Promise<unknown>} [submit] The dialog closes if this succeeds, and else shows why not.
 * @property {boolean} [isDangerous]
 */

/** @type {{dialog: Dialog, key: string, error?: import('../lib/api.js').ApiError} | undefined} */
let present;
/** @type {Element | null} */
let opener = null;
let opened = 0;

/** @param {Dialog} dialog */
export function openDialog(dialog) {
  if (!present) opener = document.activeElement;
  present = { dialog, key: String(opened += 1) };
  redraw();
}

export function closeDialog() {
  if (!present) return;
  present = undefined;
  redraw();
  queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
}

export function dialogView() {
  const shown = present;
  if (!shown) return null;
  const { dialog, key, error } = shown;
  const close = () => present === shown && closeDialog();
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    void act('dialog', async () => {
      await dialog.submit?.();
      close();
    }, (failure) => (shown.error = failure));
  };
  const mounted = (/** @type {HTMLElement} */ element) => /** @type {HTMLDialogElement} */ (element).showModal();
  const tone = dialog.isDangerous ? 'danger' : 'primary';
  return h('dialog', { key, mounted, onclose: close, 'aria-labelledby': 'dialog-title' },
    h('form', { onsubmit },
      h('h2', { id: 'dialog-title' }, dialog.title),
      dialog.body(),
      error && notice('bad', 'alert', error.message),
      h('div.actions',
        button(dialog.submit ? t('Cancel') : t('Close'), close),
        dialog.submit && h('button.button', { class: tone, 'aria-busy': isRunning('dialog') }, dialog.confirm))));
}
