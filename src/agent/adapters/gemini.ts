// The adapter for Gemini CLI.
import type { Adapter } from './adapter.js';

export const gemini: Adapter = {
  title: 'Gemini CLI',
  command: 'gemini',
  args: ['--acp'],
  install: 'npm install --global @google/gemini-cli',
  reportsAs: /gemini/i,
  launch: () => ({}),
  projectSettings: [],
  modes: { asking: { mode: 'default' }, plan: { mode: 'plan' } },
  takesImages: true,
  takesSkills: false,
};
