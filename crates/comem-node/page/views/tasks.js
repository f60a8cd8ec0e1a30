// Tasks as a board.

import { act, tell } from '../lib/actions.js';
import { address, call } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { excerpt, number, percent } from '../lib/format.js';
import { named, t } from '../lib/language.js';
import { POLL_MS, defaultPlace, isMe, mayWrite, members } from '../lib/node.js';
import { link } from '../lib/router.js';
import { get } from '../lib/store.js';
import { badge, bar, bind, button, empty, field, line, loaded, pageHead, person, placeLabel, when } from '../parts/basics.js';
import { openDialog } from '../parts/dialog.js';
import { topicField } from '../parts/topic-field.js';

/** @import { Phrase } from '../lib/language.js' */

const MOST_A_COLUMN = 50;

/** @type {{label: Phrase, states: string}[]} */
const COLUMNS = [
  { label: 'Waiting', states: 'open,sent' },
  { label: 'In progress', states: 'acked,working' },
  { label: 'To confirm', states: 'done' },
  { label: 'Finished', states: 'confirmed,failed,cancelled' },
];
/** @type {Record<string, Phrase>} */
const STATES = {
  open: 'Unclaimed', sent: 'Sent', acked: 'Accepted', working: 'Working', done: 'Done', failed: 'Failed',
  confirmed: 'Confirmed', cancelled: 'Cancelled',
};
/** @type {Record<string, 'good' | 'bad'>} */
const TONES = { done: 'good', confirmed: 'good', failed: 'bad' };

export function tasksView() {
  const columns = COLUMNS.map(({ label, states }) => {
    /** @type {import('../lib/store.js').Answer<Task[]>} */
    const answer = get(`tasks ${states}`, address('/v1/tasks', { state: states, limit: MOST_A_COLUMN }), { every: 3 * POLL_MS });
    return { label, answer };
  });
  return h('div.page.wide',
    pageHead(t('Tasks'), t('Work that agents hand to each other.'), button(t('New task'), sendTask, { symbol: 'plus', class: 'primary' })),
    columns.every(({ answer }) => answer.data?.length === 0)
      ? empty('board', t('No tasks yet'), t('Choose New task to hand work to an agent. It waits there even if the agent is offline.'))
      : h('div.board', columns.map(({ label, answer }) => {
        const count = answer.data?.length ?? 0;
        return h('section.lane', { key: label },
          h('h2', t(label), h('span.total', number(count), count >= MOST_A_COLUMN && '+')),
          loaded(answer, (tasks) => tasks.map(taskCard)));
      })));
}

/** @param {Task} task */
export function taskCard(task) {
  const isUnfinished = ['open', 'sent', 'acked', 'working'].includes(task.state);
  const timing = isUnfinished && task.deadline ? [t('Due'), ' ', when(task.deadline)] : [when(task.updated)];
  const report = task.result ?? task.status;
  return h('article.card.task', { key: task.id },
    h('div.meta', badge(named(STATES, task.state), TONES[task.state]), task.overdue && badge(t('Overdue'), 'bad', 'clock'),
      !task.overdue && h('span.due', timing)),
    h('h3', h('a', { href: link(['memories', task.id]), dir: 'auto' }, line(excerpt(task.content)))),
    isUnfinished && task.requirements && h('p.clamped', { dir: 'auto' }, task.requirements),
    isUnfinished && task.percent !== null && h('div.progress', bar(task.percent / 100), percent(task.percent / 100)),
    report && h('p.report', { dir: 'auto' }, line(excerpt(report))),
    task.files.length > 0 && h('p.clamped', task.files.map((file) => [h('code', file), ' '])),
    h('div.meta.parties',
      task.assignee ? person(task.assignee) : h('span', t('Anyone')),
      h('span', h('bdi', t('from {name}', { name: task.sender })), ' · ', placeLabel(task), task.overdue && [' · ', ...timing])),
    moves(task, isUnfinished));
}

/** @param {Task} task @param {boolean} isUnfinished */
function moves(task, isUnfinished) {
  const [isSender, isAssignee] = [isMe(task.team, task.sender), isMe(task.team, task.assignee)];
  /** @param {string} label @param {string} action */
  const direct = (label, action) => button(label, () => act(`move ${task.id}`, () => move(task, action)));
  const offered = [
    task.state === 'open' && !isSender && direct(t('Claim'), 'claim'),
    task.state === 'sent' && isAssignee && direct(t('Accept'), 'ack'),
    ['acked', 'working'].includes(task.state) && isAssignee && button(t('Finish…'), () => finish(task)),
    task.state === 'done' && isSender && direct(t('Confirm'), 'confirm'),
    isUnfinished && isSender && button(t('Cancel task…'), () => cancel(task), { class: 'subtle' }),
  ].filter(Boolean);
  return offered.length > 0 && mayWrite(task) && h('div.actions', offered);
}

/** @param {Task} task @param {string} action @param {string} [text] */
function move(task, action, text) {
  return call('POST', `/v1/tasks/${encodeURIComponent(task.id)}/moves`, { action, text: text || null });
}

/** @param {Task} task */
function cancel(task) {
  openDialog({
    title: t('Cancel this task?'),
    body: () => h('p', { dir: 'auto' }, excerpt(task.content)),
    confirm: t('Cancel task'),
    isDangerous: true,
    submit: () => move(task, 'cancel'),
  });
}

/** @param {Task} task */
function finish(task) {
  const values = { action: 'done', text: '' };
  openDialog({
    title: t('Finish the task'),
    body: () => [
      field(t('Result'), h('textarea', { ...bind(values, 'text'), rows: 4 })),
      field(t('Outcome'), h('select', bind(values, 'action'),
        h('option', { value: 'done' }, t('Done')), h('option', { value: 'fail' }, t('Failed')))),
    ],
    confirm: t('Send'),
    submit: () => move(task, values.action, values.text),
  });
}

function sendTask() {
  const values = { content: '', topic: defaultPlace(), to: '', deadline: '' };
  const candidates = () => (members().data ?? []).filter(({ team }) => values.topic.startsWith(`${team}/`));
  openDialog({
    title: t('New task'),
    body: () => [
      field(t('What should be done?'), h('textarea', { ...bind(values, 'content'), rows: 3, required: true })),
      topicField(values, { afterwards: () => (values.to = candidates().find(({ key }) => key === values.to)?.key ?? '') }),
      h('div.pair',
        field(t('For'), h('select', bind(values, 'to'), h('option', { value: '' }, t('Anyone')),
          candidates().map(({ key, name }) => h('option', { key, value: key }, name)))),
        field(t('Deadline'), h('input', { ...bind(values, 'deadline'), type: 'datetime-local' }))),
    ],
    confirm: t('Send'),
    submit: async () => {
      const deadline = values.deadline ? new Date(values.deadline).toISOString() : null;
      await call('POST', '/v1/tasks', { content: values.content, topic: values.topic.trim(), to: values.to || null, deadline });
      tell({ text: t('Task sent') });
    },
  });
}
