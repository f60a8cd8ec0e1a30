// li and wu share acme, and the entry keyed `port` says both 8080 and 9090.

import assert from 'node:assert/strict';

import { eventually, home, withPage } from './harness.mjs';

const [li, wu] = [home(0), home(1)];

await withPage(li, async (page) => {
  let loads = 0;
  page.on('load', () => (loads += 1));

  const { id } = wu('add', 'Deploys freeze on Fridays', '--topic', 'deploy');
  await page.getByRole('link', { name: /Deploys freeze on Fridays/ }).click();
  wu('edit', id, '--content', 'Deploys freeze on Thursdays');
  await page.locator('.pane .prose', { hasText: 'Deploys freeze on Thursdays' }).waitFor();
  await page.locator('.history del', { hasText: 'Fridays' }).waitFor();
  await page.locator('.history ins', { hasText: 'Thursdays' }).waitFor();

  const hidden = li('get', '--key', 'port').conflicts[0].value;
  await page.getByRole('link', { name: 'Needs you' }).click();
  await page.locator('.version', { hasText: hidden }).getByRole('button', { name: 'Keep this' }).click();
  await page.getByRole('heading', { name: 'Nothing needs you' }).waitFor();
  await eventually(() => {
    const { content, conflicts } = wu('get', '--key', 'port');
    assert.deepEqual({ content, conflicts }, { content: hidden, conflicts: [] });
  });
  assert.equal(loads, 0);
});
