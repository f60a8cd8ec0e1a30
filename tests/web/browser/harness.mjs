// Drives the page in headless Chromium, against homes that the caller has set up.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';

/** @import { Browser, BrowserContextOptions, Page } from 'playwright-core' */

const PATIENCE_MS = 60_000;
const tools = process.env['COMEM_TEST_TOOLS'] ?? join(homedir(), '.cache/comem-test-tools');
const require = createRequire(join(tools, 'web/package.json'));
/** @type {typeof import('playwright-core')} */
const { chromium } = require('playwright-core');

/**
 * Runs `comem --json` with this environment, and gives its answer.
 * @param {Record<string, string>} environment
 * @returns {(...words: string[]) => any}
 */
export function commandsOf(environment) {
  const env = { PATH: process.env['PATH'], ...environment };
  return (...words) => JSON.parse(
    execFileSync(process.env['COMEM_BIN'] ?? 'comem', ['--json', ...words], { env, encoding: 'utf8', stdio: 'pipe' }) || 'null');
}

/** The commands of one of the test's homes. @param {number} index */
export function home(index) {
  return commandsOf(JSON.parse(process.env['COMEM_TEST_HOMES'] ?? '[]')[index]);
}

/** Polls until `check` stops throwing. @param {() => unknown} check */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await pause(200)) {
    try {
      return await check();
    } catch {
      // The last try, below, reports what is still wrong.
    }
  }
  return check();
}

/** No name resolves but `other.test`, which leads to this machine. @param {(browser: Browser) => Promise<void>} work */
export async function withBrowser(work) {
  const onPath = (process.env['PATH'] ?? '').split(delimiter).map((folder) => join(folder, 'chromium')).find(existsSync);
  const executablePath = process.env['CHROMIUM'] ?? onPath;
  assert(executablePath, 'there is no chromium on the PATH; run .ci/setup/web.sh, or set CHROMIUM');
  const args = ['--disable-gpu', '--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args });
  try {
    await work(browser);
  } finally {
    await browser.close();
  }
}

/**
 * A page in a new profile. `COMEM_PAGE_SOURCES` names a folder whose files replace the built-in ones.
 * @param {Browser} browser @param {BrowserContextOptions} [options]
 */
export async function newPage(browser, options = {}) {
  const context = await browser.newContext({ locale: 'en-US', viewport: { width: 1360, height: 860 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const sources = process.env['COMEM_PAGE_SOURCES'];
  if (sources) {
    await context.route('**/assets/**', (route) =>
      route.fulfill({ path: join(sources, route.request().url().replace(/^.*?\/assets\/\w+\//, '')) }));
  }
  return context.newPage();
}

/**
 * Signs in and runs `work`, which fails if the page throws, breaks its policy, or asks another origin for anything.
 * @param {(...words: string[]) => any} comem @param {(page: Page) => Promise<void>} work
 */
export function withPage(comem, work) {
  return withBrowser(async (browser) => {
    const [page, { url }] = [await newPage(browser), comem('ui')];
    /** @type {string[]} */
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.stack ?? error.message));
    page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
    page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
    try {
      await page.goto(url);
      await page.getByRole('heading', { name: 'Memories', exact: true }).waitFor();
      await work(page);
    } catch (error) {
      console.error(faults, await page.locator('body').innerText());
      throw error;
    }
    assert.deepEqual(faults, []);
  });
}

/** Goes to an address within the page, and waits until nothing is loading. @param {Page} page @param {string} address */
export async function visit(page, address) {
  await page.evaluate((hash) => new Promise((done) => {
    location.hash = hash;
    setTimeout(() => requestAnimationFrame(done));
  }), `#/${address}`);
  await page.locator('.skeleton, [aria-busy=true], .prose.plain').first().waitFor({ state: 'detached' });
}

/** What axe-core finds to be serious or critical. @param {Page} page */
export async function seriousViolations(page) {
  if (!await page.evaluate(() => 'axe' in window)) await page.evaluate(require('axe-core').source);
  /** @type {import('axe-core').AxeResults} */
  const { violations } = await page.evaluate(() => Reflect.get(window, 'axe').run({ resultTypes: ['violations'], preload: false }));
  return violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}: ${failureSummary}`));
}
