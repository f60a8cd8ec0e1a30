// What several views need to know of the node.

import { levelOf } from './rights.js';
import { get } from './store.js';

/** Peers, rights and alerts change without any entry changing, so they are asked for this often. */
export const POLL_MS = 3000;

/** @returns {import('./store.js').Answer<Status>} */
export function status() {
  return get('status', '/v1/status', { every: POLL_MS, about: [] });
}

/** @returns {Topic[]} */
export function topics() {
  /** @type {import('./store.js').Answer<Topic[]>} */
  const answer = get('topics', '/v1/topics', { every: 5 * POLL_MS });
  return answer.data ?? [];
}

/** @returns {import('./store.js').Answer<Member[]>} */
export function members() {
  return get('members', '/v1/members', { every: POLL_MS, about: [] });
}

/** The teams that this agent is still in. */
export function teams() {
  return status().data?.teams.filter((team) => !team.removed) ?? [];
}

/** @param {Entry} entry */
export function mayWrite(entry) {
  return topics().find(({ team, topic }) => team === entry.team && topic === entry.topic)?.writable ?? true;
}

/** @param {Team | undefined} team */
export function isAdmin(team) {
  return team?.rank === 'owner' || team?.rank === 'admin';
}

/** Where to offer to write: `general` in the default team, or else a topic there that this agent may write. */
export function defaultPlace() {
  const team = teams().find((candidate) => candidate.default);
  const other = team && levelOf(team, 'general') !== 'write' ? team.write.find((topic) => !topic.endsWith('*')) : undefined;
  return `${team?.name ?? 'personal'}/${other ?? 'general'}`;
}

/** Whether a name in a team is this agent's. @param {string} team @param {string | null} name */
export function isMe(team, name) {
  const key = status().data?.key;
  return members().data?.some((member) => member.team === team && member.key === key && member.name === name)
    || team === 'private';
}
