// Light or dark: as the system has it, until the user chooses the other.

import { redraw } from './screen.js';
import { keep, recall } from './storage.js';

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
systemIsDark.addEventListener('change', redraw);

export function isDark() {
  const chosen = recall('theme');
  return chosen ? chosen === 'dark' : systemIsDark.matches;
}

export function applyTheme() {
  document.documentElement.dataset['theme'] = recall('theme') ?? 'system';
}

export function switchTheme() {
  const wantsDark = !isDark();
  keep('theme', wantsDark === systemIsDark.matches ? null : wantsDark ? 'dark' : 'light');
  applyTheme();
  redraw();
}
