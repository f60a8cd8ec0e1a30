// Health: four measures against their targets, and activity over time.

import { address } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { formatDate, number, percent, place, shortId } from '../lib/format.js';
import { t } from '../lib/language.js';
import { topics } from '../lib/node.js';
import { link, route } from '../lib/router.js';
import { get } from '../lib/store.js';
import { badge, bar, loaded, pageHead, panel, person } from '../parts/basics.js';

/** @import { Child } from '../lib/dom.js' */

const PERIODS = [7, 30, 90];
const USUAL_PERIOD = 30;
const RANKED = 6;
const EXAMPLES = 4;
/** These answers read every entry, so they do not follow each change. */
const SELDOM = { every: 15_000, about: [], keep: true };

export function healthView() {
  const days = PERIODS.find((period) => String(period) === route().query['days']) ?? USUAL_PERIOD;
  const dates = lastDays(days);
  /** @param {string} by @returns {import('../lib/store.js').Answer<Stats>} */
  const stats = (by) => get(`by ${by}`, address('/v1/stats', { by, since: dates[0]?.name }), SELDOM);
  /** @type {import('../lib/store.js').Answer<Health>} */
  const health = get('health', '/v1/stats/health', SELDOM);
  const periods = h('nav.segments', { 'aria-label': t('Period') }, PERIODS.map((n) =>
    h('a', { href: link(['health'], { days: n }), 'aria-current': n === days ? 'true' : null }, t('{n} days', { n }))));
  const sizes = topics().map((topic) => ({ name: place(topic), count: topic.entries })).sort((one, other) => other.count - one.count);
  return h('div.page',
    pageHead(t('Health'), t('How well the shared memory works, as this node sees it.'),
      health.data && (health.data.healthy ? badge(t('All targets met'), 'good', 'check') : badge(t('A target is missed'), 'bad', 'alert'))),
    loaded(health, measures),
    h('section.panel',
      h('header.with-tools', h('div', h('h2', t('Activity')), h('p', t('Entries written each day.'))), periods),
      loaded(stats('date'), ({ groups }) => activity(dates, groups))),
    h('div.columns',
      panel(t('Most active'), '', loaded(stats('author'), ({ groups }) => ranking(groups, person))),
      panel(t('Largest topics'), '', ranking(sizes, (topic) => h('a', { href: link(['memories'], { topic }) }, h('bdi', topic)))),
      health.data && [panel(t('Coverage by member'), '', coverage(health.data)), panel(t('Worth tidying'), '', findings(health.data))]));
}

/** @param {Health} health */
function measures(health) {
  /** @param {number} value */
  const seconds = (value) => (value < 1 ? `${number(value * 1000)} ms` : `${number(value, 1)} s`);
  return h('div.measures',
    gauge(t('Sync lag'), health.sync_lag, seconds, true, t('From a write elsewhere until it is here.'), t('Check the peers under Team.')),
    gauge(t('Conflict rate'), health.conflict_rate, percent, true, t('Entries with an open conflict.'), t('Resolve them under Needs you.')),
    gauge(t('Coverage'), health.coverage, percent, false, t('What members hold of what they may read.'), t('Bring the members below online.')),
    gauge(t('Consistency'), health.consistency, percent, false, t('Topics that are equal on connected nodes.'), t('Run comem sync, then comem doctor.')));
}

/**
 * @param {string} name @param {Measure} measure @param {(value: number) => string} say
 * @param {boolean} isCeiling Whether the target is one to stay under. @param {string} meaning @param {string} advice
 */
function gauge(name, { value, target, ok }, say, isCeiling, meaning, advice) {
  const scale = isCeiling ? Math.max(2 * target, value ?? 0) : 1;
  const bound = isCeiling ? t('Target: under {bound}', { bound: say(target) }) : t('Target: over {bound}', { bound: say(target) });
  return h('section.measure',
    h('header', h('h2', name), value === null ? badge(t('No data yet')) : ok ? badge(t('Good'), 'good') : badge(t('Missed'), 'bad')),
    h('p.figure', value === null ? '—' : say(value)),
    h('div.gauge', { style: { '--target': target / scale } }, bar((value ?? 0) / scale, ok ? '' : 'bad')),
    h('p.bound', bound),
    h('p.quiet', ok ? meaning : advice));
}

/** Local days, oldest first, each with its name in the API. @param {number} count */
function lastDays(count) {
  const now = new Date();
  return Array.from({ length: count }, (_, at) => {
    const date = new Date(now.getFullYear(), now.getMonth(), now.getDate() - count + 1 + at);
    const name = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => String(part).padStart(2, '0')).join('-');
    return { date, name };
  });
}

/** @param {{date: Date, name: string}[]} dates @param {Group[]} groups */
function activity(dates, groups) {
  const counts = new Map(groups.map(({ name, count }) => [name, count]));
  const days = dates.map(({ date, name }) => ({ label: formatDate(date, { month: 'short', day: 'numeric' }), count: counts.get(name) ?? 0 }));
  const top = 2 * roundUp(Math.max(2, ...days.map(({ count }) => count)) / 2);
  const marked = [0, 0.5, 1].map((share) => days[Math.round(share * (days.length - 1))]?.label);
  return h('div.chart',
    h('div.scale', { 'aria-hidden': true }, [top, top / 2, 0].map((mark) => h('span', number(mark)))),
    h('ol', days.map(({ label, count }) => {
      const said = `${label}: ${t('{n} entry|{n} entries', { n: count })}`;
      return h('li', { title: said, style: { '--share': count / top } }, h('span.unseen', said));
    })),
    h('div.dates', { 'aria-hidden': true }, marked.map((label) => h('span', label))));
}

/** The next whole number with one significant digit. @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return Math.ceil(value / unit) * unit;
}

/** @param {Group[]} groups Largest first. @param {(name: string) => Child} label */
function ranking(groups, label) {
  const most = groups[0]?.count ?? 0;
  if (most === 0) return h('p.quiet', t('Nothing was written yet.'));
  return h('ul.ranking', groups.slice(0, RANKED).map(({ name, count }) =>
    h('li', { key: name }, label(name), bar(count / most), h('span', number(count)))));
}

/** @param {Health} health */
function coverage({ members, coverage: { target } }) {
  if (members.length === 0) return h('p.quiet', t('Invite somebody, or add an agent, to see what they hold.'));
  return h('ul.ranking', members.map(({ team, name, coverage: share }) => h('li', { key: `${team} ${name}` },
    h('span.member', person(name), h('bdi.quiet', team)),
    bar(share ?? 0, (share ?? 0) > target ? '' : 'bad'),
    h('span', share === null ? '—' : percent(share)))));
}

/** @param {Health} health */
function findings({ duplicates, stale, unread }) {
  /** @param {Finding} finding @param {string} name @param {string} advice */
  const row = ({ count, ids }, name, advice) => h('li',
    h('div', h('span', name), h('small.quiet', advice), count > 0 && h('div.tags', ids.slice(0, EXAMPLES).map((id) =>
      h('a.tag', { href: link(['memories', id]) }, shortId(id))))),
    h('strong', number(count)));
  return h('ul.rows',
    row(duplicates, t('Duplicates'), t('They repeat an older entry. Delete them.')),
    row(stale, t('Stale'), t('Neither changed nor read for 90 days. Check that they still hold.')),
    row(unread, t('Never read'), t('Over a week old, and never read on this node.')));
}
