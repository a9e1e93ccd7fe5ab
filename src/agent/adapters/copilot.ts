// The adapter for GitHub Copilot CLI.
import type { Adapter } from './adapter.js';

export const copilot: Adapter = {
  title: 'GitHub Copilot CLI',
  command: 'copilot',
  args: ['--acp'],
  install: 'npm install --global @github/copilot',
  reportsAs: /copilot/i,
  launch: () => ({}),
  projectSettings: [],
  modes: { asking: { mode: 'https://agentclientprotocol.com/protocol/session-modes#agent' } },
  takesImages: true,
  takesSkills: false,
};
