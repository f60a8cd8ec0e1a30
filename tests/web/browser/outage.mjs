// One new home, whose node stops, and later is killed, while its person types.

import assert from 'node:assert/strict';

import { home, seriousViolations, visit, withPage } from './harness.mjs';

const li = home(0);

await withPage(li, async (page) => {
  const [banner, content] = [page.getByText('The node has stopped.'), page.getByLabel('Content')];
  await visit(page, 'memories/new');
  await content.fill('Half a thought');

  li('down');
  await banner.waitFor();
  await content.press('End');
  await content.pressSequentially(', finished offline');
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('alert').getByText('The node is not running').waitFor();
  assert.deepEqual(await seriousViolations(page), []);

  li('add', 'Written after the restart');
  await banner.waitFor({ state: 'detached' });
  await page.getByRole('link', { name: /Written after the restart/ }).waitFor();
  assert.equal(await content.inputValue(), 'Half a thought, finished offline');

  process.kill(li('status').pid, 'SIGKILL');
  await banner.waitFor();
  li('up');
  await banner.waitFor({ state: 'detached' });
  await page.reload();
  assert.equal(await content.inputValue(), 'Half a thought, finished offline');
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByText('Saved').waitFor();
  assert.equal(li('list')[0].content, 'Half a thought, finished offline');

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByRole('heading', { name: 'Sign in from your terminal' }).waitFor();
  assert.deepEqual(await seriousViolations(page), []);
});
