// Every change of one cell, from every combination of rights over a few columns. This needs no browser.

import assert from 'node:assert/strict';

import { levelOf, withLevel } from '../../../crates/comem-node/page/lib/rights.js';

const columns = ['*', 'ops', 'proj', 'proj*', 'proj-a'];
const topics = columns.filter((column) => !column.endsWith('*'));
const subsets = Array.from({ length: 2 ** columns.length }, (_, bits) => columns.filter((_, at) => bits & (1 << at)));

for (const rights of subsets.flatMap((read) => subsets.map((write) => ({ read, write })))) {
  for (const column of columns) {
    for (const level of /** @type {const} */ (['none', 'read', 'write'])) {
      const changed = withLevel(rights, column, level, columns);
      const story = JSON.stringify({ rights, column, level, changed });
      assert.equal(levelOf(changed, column), level, story);
      const isUnder = (/** @type {string} */ topic) => levelOf({ read: [column], write: [] }, topic) !== 'none';
      for (const topic of topics.filter((other) => !isUnder(other))) {
        assert.equal(levelOf(changed, topic), levelOf(rights, topic), `${topic}: ${story}`);
      }
      const future = 'zoo';
      if (!isUnder(future) && changed.dropped.length === 0) assert.equal(levelOf(changed, future), levelOf(rights, future), story);
    }
  }
}
