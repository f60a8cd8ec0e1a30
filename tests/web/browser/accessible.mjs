// li and wu share acme, and the entry keyed `port` has a conflict.

import assert from 'node:assert/strict';

import { eventually, home, seriousViolations, visit, withPage } from './harness.mjs';

const [li, wu] = [home(0), home(1)];

const guide = '# Steps\n\n- [x] Build\n- [ ] Ship [it](https://example.com)\n\n|a|b|\n|-|-|\n|1|2|\n\n```\nmake\n```\n\n> Slowly';
const { id } = li('add', guide, '--title', 'Releasing', '--tags', 'guide', '--pin');
li('edit', id, '--content', guide.replace('Slowly', 'Quickly'), '--add-tags', 'ops');
li('link', id, li('get', '--key', 'port').id);
li('task', 'send', 'Rotate the certificates', '--to', 'wu', '--deadline', '1s');
li('decide', 'vote', li('decide', 'propose', 'Which queue?').id, 'NATS');
li('member', 'set', 'wu', '--team', 'acme', '--write', 'deploy', '--read', 'general');
await eventually(() => assert.equal(wu('task', 'list')[0]?.overdue, true));

await withPage(li, async (page) => {
  /** @param {string} look */
  const checkViews = async (look) => {
    for (const view of ['memories?q=ship', `memories/${id}`, 'memories/new', 'needs-you', 'tasks', 'decisions', 'health', 'team']) {
      await visit(page, view);
      assert.deepEqual(await seriousViolations(page), [], `${view}, ${look}`);
      const overflows = await page.locator('html, .view, .pane-body')
        .evaluateAll((frames) => frames.some((frame) => frame.scrollWidth > frame.clientWidth));
      assert(!overflows, `${view} is wider than the screen, ${look}`);
    }
    await page.locator('.page-head .primary').click();
    assert.deepEqual(await seriousViolations(page), [], `a dialog, ${look}`);
    await page.keyboard.press('Escape');
  };
  await page.emulateMedia({ reducedMotion: 'reduce' });
  await checkViews('light, in English');

  await page.getByRole('button', { name: 'Dark theme' }).click();
  await page.getByRole('button', { name: '中文' }).click();
  await page.setViewportSize({ width: 360, height: 740 });
  await checkViews('dark, in Chinese, on a phone');
});
