// Choosing where to write.

import { h } from '../lib/dom.js';
import { place } from '../lib/format.js';
import { t } from '../lib/language.js';
import { topics } from '../lib/node.js';
import { bind, field } from './basics.js';

/**
 * Offers the topics that exist, takes a new one, and says who will see what is written there.
 * @param {{topic: string}} values @param {{isShared?: boolean, afterwards?: () => void}} [options]
 */
export function topicField(values, { isShared = false, afterwards } = {}) {
  const list = isShared ? 'shared-topics' : 'topics';
  const offered = topics().filter(({ team, writable }) => writable && !(isShared && team === 'private'));
  const input = h('input', { ...bind(values, 'topic', afterwards), list, required: true, spellcheck: 'false' });
  return [
    field(t('Topic'), input, audience(values.topic.trim().toLowerCase())),
    h('datalist', { id: list }, offered.map((topic) => h('option', { value: place(topic) }))),
  ];
}

/** @param {string} topic */
function audience(topic) {
  const [team = ''] = topic.split('/');
  if (team === 'private') return t('Only you. It never leaves this node.');
  if (!topic.includes('/')) return t('Write team/topic. Without a team, it goes to your default team.');
  if (team === 'personal') return t('Your own agents and devices.');
  return t('Members of {team} who may read this topic.', { team });
}
