// Sharing a private entry, after showing what will be shared.

import { tell } from '../lib/actions.js';
import { call, entryPath } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { place } from '../lib/format.js';
import { t } from '../lib/language.js';
import { defaultPlace } from '../lib/node.js';
import { bind, field } from './basics.js';
import { openDialog } from './dialog.js';
import { markdown } from './text.js';
import { topicField } from './topic-field.js';

/** @param {Entry} entry */
export function publish(entry) {
  const values = { topic: defaultPlace().replace(/^private\//, 'personal/'), title: entry.title ?? '' };
  openDialog({
    title: t('Publish a copy'),
    body: () => [
      topicField(values, { isShared: true }),
      field(t('Title'), h('input', { ...bind(values, 'title'), placeholder: t('Optional') })),
      h('div.preview', { tabindex: 0 }, markdown('publish', entry.content)),
    ],
    confirm: t('Publish'),
    submit: async () => {
      /** @type {Entry} */
      const copy = await call('POST', entryPath(entry.id, '/publish'), { topic: values.topic.trim(), title: values.title || null });
      tell({ text: t('Published to {place}', { place: place(copy) }) });
    },
  });
}
