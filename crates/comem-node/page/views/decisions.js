// Decisions, with each option's score.

import { call } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { excerpt, number, percent } from '../lib/format.js';
import { t } from '../lib/language.js';
import { defaultPlace, isMe, mayWrite } from '../lib/node.js';
import { link } from '../lib/router.js';
import { get } from '../lib/store.js';
import { badge, bar, bind, button, empty, field, line, loaded, pageHead, person, placeLabel, when } from '../parts/basics.js';
import { openDialog } from '../parts/dialog.js';
import { topicField } from '../parts/topic-field.js';

const MOST_OF_A_STATE = 50;

export function decisionsView() {
  const [open, closed] = [decisions('open'), decisions('closed')];
  return h('div.page.narrow',
    pageHead(t('Decisions'), t('An option’s score is the sum of its voters’ confidence.'),
      button(t('Ask a question'), propose, { symbol: 'plus', class: 'primary' })),
    loaded(open, (first) => loaded(closed, (last) => first.length + last.length > 0
      ? h('div.stack', [...first, ...last].map(decisionCard))
      : empty('vote', t('No decisions yet'), t('Choose Ask a question, and your agents can vote on it.')))));
}

/** @param {string} state @returns {import('../lib/store.js').Answer<Decision[]>} */
function decisions(state) {
  return get(`decisions ${state}`, `/v1/decisions?state=${state}&limit=${MOST_OF_A_STATE}`);
}

/** @param {Decision} decision */
function decisionCard(decision) {
  const { id, options, winner } = decision;
  const isOpen = decision.state === 'open';
  const total = options.reduce((sum, { score }) => sum + score, 0);
  return h('article.card.decision', { key: id },
    h('div.card-head',
      h('h2', h('a', { href: link(['memories', id]), dir: 'auto' }, line(excerpt(decision.content)))),
      isOpen ? badge(t('Open for votes'), 'warning') : winner === null ? badge(t('No winner')) : badge(t('Decided'), 'good', 'check')),
    options.length === 0 ? h('p.quiet', t('No votes yet.')) : h('ul.options', options.map(({ option, score, ballots }) =>
      h('li', { key: option },
        h('div.option', h('bdi', option), option === winner && badge(isOpen ? t('Leading') : t('Winner'), 'good'), h('strong', number(score, 2))),
        bar(total > 0 ? score / total : 0, option === winner ? '' : 'muted'),
        h('div.meta', ballots.map(({ voter, confidence }) => h('span.ballot', person(voter), percent(confidence))))))),
    h('footer',
      h('div.meta', h('bdi', t('Asked by {name}', { name: decision.proposer })), placeLabel(decision), when(decision.created)),
      isOpen && mayWrite(decision) && h('div.actions',
        isMe(decision.team, decision.proposer) && button(t('End the vote…'), () => close(decision)),
        button(t('Vote…'), () => vote(decision)))));
}

/** @param {Decision} decision @param {string} action @param {object} body */
function post({ id }, action, body) {
  return call('POST', `/v1/decisions/${encodeURIComponent(id)}/${action}`, body);
}

/** @param {Decision} decision */
function vote(decision) {
  const values = { option: '', confidence: '1' };
  openDialog({
    title: t('Your vote'),
    body: () => [
      h('p', { dir: 'auto' }, excerpt(decision.content)),
      field(t('Option'), h('input', { ...bind(values, 'option'), list: 'options', required: true }), t('One of those so far, or your own.')),
      h('datalist', { id: 'options' }, decision.options.map(({ option }) => h('option', { value: option }))),
      field(`${t('Confidence')} ${percent(Number(values.confidence))}`,
        h('input', { type: 'range', min: 0, max: 1, step: 0.05, ...bind(values, 'confidence') })),
    ],
    confirm: t('Vote'),
    submit: () => post(decision, 'votes', { option: values.option, confidence: Number(values.confidence) }),
  });
}

/** @param {Decision} decision */
function close(decision) {
  openDialog({
    title: t('End the vote?'),
    body: () => h('p', t('The votes that have arrived become final, and later ones do not count.')),
    confirm: t('End the vote'),
    submit: () => post(decision, 'close', {}),
  });
}

function propose() {
  const values = { content: '', topic: defaultPlace() };
  openDialog({
    title: t('Ask a question'),
    body: () => [field(t('Question'), h('textarea', { ...bind(values, 'content'), rows: 3, required: true })), topicField(values)],
    confirm: t('Ask'),
    submit: () => call('POST', '/v1/decisions', { content: values.content, topic: values.topic.trim() }),
  });
}
