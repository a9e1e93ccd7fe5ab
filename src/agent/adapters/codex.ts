// The adapter for Codex.
import type { Adapter } from './adapter.js';

export const codex: Adapter = {
  title: 'Codex',
  command: 'codex-acp',
  args: [],
  install: 'npm install --global @agentclientprotocol/codex-acp',
  reportsAs: /codex/i,
  launch: () => ({}),
  projectSettings: [],
  modes: { asking: { mode: 'read-only' } },
  takesImages: true,
  takesSkills: false,
};
