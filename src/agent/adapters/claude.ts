// The adapter for Claude.
import type { Adapter } from './adapter.js';

export const claude: Adapter = {
  title: 'Claude',
  command: 'claude-agent-acp',
  args: [],
  install: 'npm install --global @agentclientprotocol/claude-agent-acp',
  reportsAs: /claude/i,
  launch: () => ({}),
  projectSettings: [],
  modes: { asking: { mode: 'default' }, plan: { mode: 'plan' } },
  takesImages: true,
  takesSkills: false,
};
