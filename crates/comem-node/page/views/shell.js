// What surrounds every view: navigation, the state of the node, and notes.

import { act, dismiss, notes } from '../lib/actions.js';
import { connection, signOut } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { number, place } from '../lib/format.js';
import { language, switchLanguage, t } from '../lib/language.js';
import { status, teams, topics } from '../lib/node.js';
import { go, link, route } from '../lib/router.js';
import { redraw } from '../lib/screen.js';
import { isDark, switchTheme } from '../lib/theme.js';
import { avatar, button, command, empty, iconButton, line, notice } from '../parts/basics.js';
import { dialogView } from '../parts/dialog.js';
import { icon, logo } from '../parts/icons.js';
import { decisionsView } from './decisions.js';
import { healthView } from './health.js';
import { inboxView, waitingCount } from './inbox.js';
import { memoriesView } from './memories.js';
import { tasksView } from './tasks.js';
import { teamView } from './team.js';

/**
 * @typedef {object} View
 * @property {string} name
 * @property {import('../lib/language.js').Phrase} label
 * @property {import('../parts/icons.js').Icon} symbol
 * @property {() => import('../lib/dom.js').Child} show
 */

/** @type {View[]} */
const VIEWS = [
  { name: 'memories', label: 'Memories', symbol: 'memories', show: memoriesView },
  { name: 'needs-you', label: 'Needs you', symbol: 'inbox', show: inboxView },
  { name: 'tasks', label: 'Tasks', symbol: 'board', show: tasksView },
  { name: 'decisions', label: 'Decisions', symbol: 'vote', show: decisionsView },
  { name: 'team', label: 'Team', symbol: 'team', show: teamView },
  { name: 'health', label: 'Health', symbol: 'health', show: healthView },
];
/** The sidebar has a team's largest topics; the filter in Memories has all. */
const TOPICS_SHOWN = 12;

function presentView() {
  const { view } = route();
  return VIEWS.find(({ name }) => name === view);
}

export function title() {
  const view = presentView();
  return view ? `${t(view.label)} · comem` : 'comem';
}

export function shell() {
  const view = presentView();
  // The view comes first, so that its requests are sent first.
  const content = view?.show() ?? h('div.page', h('h1.unseen', { tabindex: -1 }, 'comem'),
    empty('search', t('No such page'), t('This address leads nowhere.'),
      h('a.button', { href: link(['memories']) }, t('Memories'))));
  return [
    h('div.shell',
      h('header.sidebar',
        button(t('Skip to content'), () => document.querySelector('h1')?.focus(), { class: 'skip' }),
        h('a.brand', { href: link(['memories']) }, logo(), 'comem'),
        navigation(view),
        topicList(),
        h('div.account', identity(), h('div.settings', settings(),
          iconButton('leave', t('Sign out'), () => act('sign-out', signOut))))),
      h('main',
        h('div', { role: 'status' }, !connection.isOnline && h('div.offline', h('span.dot.pulsing'),
          h('p', h('strong', t('The node has stopped.')), ' ',
            t('What you have typed is kept, and the page reconnects by itself. To start the node, run'), ' ',
            h('code', 'comem up')))),
        h('div.view', { key: view?.name ?? '' }, content),
        noteList())),
    dialogView(),
  ];
}

/** @param {View | undefined} present */
function navigation(present) {
  const waiting = waitingCount();
  return h('nav.views', { 'aria-label': t('Views') }, VIEWS.map((view) =>
    h('a', { href: link([view.name]), 'aria-current': view === present ? 'page' : null },
      icon(view.symbol),
      h('span.label', t(view.label)),
      view.name === 'needs-you' && waiting > 0 && h('span.count', number(waiting)))));
}

function topicList() {
  const { view, query } = route();
  return h('nav.topics', { 'aria-label': t('Topics') }, teams().map(({ name }) => {
    const shown = topics().filter(({ team, entries }) => team === name && entries > 0)
      .sort((one, other) => other.entries - one.entries).slice(0, TOPICS_SHOWN)
      .sort((one, other) => one.topic.localeCompare(other.topic));
    return shown.length > 0 && h('div', { key: name }, h('p', h('bdi', name)), shown.map((topic) => {
      const isPresent = view === 'memories' && query['topic'] === place(topic);
      const href = link(['memories'], { topic: place(topic) });
      return h('a', { key: topic.topic, href, 'aria-current': isPresent ? 'true' : null },
        icon(name === 'private' ? 'lock' : 'hash'), h('bdi.label', topic.topic), h('span.total', number(topic.entries)));
    }));
  }));
}

function identity() {
  const { data } = status();
  const online = data?.peers.filter((peer) => peer.connected).length ?? 0;
  const state = online > 0 ? t('{n} peer online|{n} peers online', { n: online }) : t('No peer online');
  return data && h('div.identity', avatar(data.agent),
    h('div', h('bdi', data.agent), h('small',
      h('span.dot', { class: connection.isOnline ? online > 0 && 'good' : 'bad' }),
      connection.isOnline ? state : t('Node stopped'))));
}

function settings() {
  const [name, short, lang] = language.isChinese ? ['EN (English)', 'EN', 'en'] : ['中文', '中', 'zh-CN'];
  const onclick = () => {
    switchLanguage();
    redraw();
  };
  return [
    h('button.icon-button.language', { type: 'button', onclick, lang, title: name, 'aria-label': name }, short),
    iconButton(isDark() ? 'sun' : 'moon', isDark() ? t('Light theme') : t('Dark theme'), switchTheme),
  ];
}

function noteList() {
  return h('div.notes', { 'aria-live': 'polite' }, [...notes].map((note) => {
    const { text, isError, undo } = note;
    return h('div.note', { key: text, class: isError && 'bad' }, icon(isError ? 'alert' : 'check'), h('p', line(text)),
      undo && button(t('Undo'), () => {
        dismiss(note);
        return act('undo', undo);
      }),
      iconButton('close', t('Dismiss'), () => dismiss(note)));
  }));
}

/** @param {Error | undefined} error Why the link did not work. */
export function signedOut(error) {
  return h('main.welcome', h('div.settings', settings()),
    h('div.card', logo(),
      h('h1', { tabindex: -1 }, t('Sign in from your terminal')),
      h('p', t('Run this command. The link that it opens signs this browser in.')),
      command('comem ui'),
      error && notice('bad', 'alert', t('That link has expired or was already used.'))),
    noteList());
}

/** `/` searches, `n` adds a memory, and Escape closes the entry. @param {KeyboardEvent} event */
export function onShortcut(event) {
  const isTyping = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !connection.isSignedIn) return;
  const { view, parts, query } = route();
  const filters = view === 'memories' ? query : {};
  if (event.key === '/') {
    go(link(['memories'], filters));
    queueMicrotask(() => document.getElementById('search')?.focus());
  } else if (event.key === 'n') {
    go(link(['memories', 'new'], filters));
  } else if (event.key === 'Escape' && view === 'memories' && parts.length > 0) {
    go(link(['memories'], filters));
    queueMicrotask(() => document.getElementById(`entry-${parts[0]}`)?.focus());
  } else {
    return;
  }
  event.preventDefault();
}
