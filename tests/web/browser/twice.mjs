// One new home, whose person double-clicks.

import assert from 'node:assert/strict';

import { home, visit, withPage } from './harness.mjs';

const li = home(0);

await withPage(li, async (page) => {
  await visit(page, 'memories/new');
  await page.getByLabel('Content').fill('Staging listens on 9090');

  // The write is held back, so that the second click finds the form still there.
  let release = () => {};
  const released = new Promise((resolve) => (release = () => resolve(undefined)));
  let writes = 0;
  await page.route('**/v1/entries', async (route) => {
    writes += 1;
    await released;
    await route.continue();
  });
  await page.getByRole('button', { name: 'Save' }).dblclick();
  release();
  await page.getByText('Saved', { exact: true }).waitFor();
  assert.deepEqual([writes, li('list').length], [1, 1]);

  // A second click may also land on a button that the first has just brought under the pointer.
  await page.getByRole('link', { name: 'Edit' }).click();
  await page.getByLabel('Content').fill('Staging listens on 9191');
  await page.getByRole('button', { name: 'Discard' }).dispatchEvent('click', { detail: 2 });
  assert.equal(await page.getByLabel('Content').inputValue(), 'Staging listens on 9191');
});
