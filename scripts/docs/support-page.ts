// Generates docs/agent-support.md from the feature list of the real-agent test suite.
import { ADAPTERS } from '../../src/agent/adapters/registry.js';
import { FEATURES } from '../../test/system/real-agents/features.js';
import { PACKAGES } from '../../test/system/real-agents/install.js';
import { SETUPS } from '../../test/system/real-agents/setups/all.js';
import { code, table } from './markdown.js';

export function supportPage(): string {
  const agents = Object.entries(SETUPS).map(([agentId, setup]) => ({
    ...{ agentId, notes: {}, ...setup },
    ...{ title: ADAPTERS[agentId].title, install: ADAPTERS[agentId].install },
  }));
  const versions = agents.map(({ agentId, title, install, package: name }) => [
    code(agentId),
    title,
    PACKAGES[name],
    code(install),
  ]);
  const cells = Object.entries(FEATURES).map(([feature, label]) => [
    label,
    ...agents.map(({ gaps, notes }) =>
      gaps[feature] ? 'no' : notes[feature] ? 'see below' : 'yes',
    ),
  ]);
  const details = agents.map(({ title, gaps, notes }) => {
    const lines = Object.entries(FEATURES).flatMap(([feature, label]) => {
      const text = gaps[feature] ?? notes[feature];
      return text ? `- **${label}${gaps[feature] ? ': no' : ''}.** ${text}` : [];
    });
    return lines.length > 0 ? `## ${title}\n\n${lines.join('\n')}` : '';
  });
  return `# What each agent can do

\`npm run test:agents\` runs the same test suite against these six programs, and this page is generated from that suite. Every cell except a "no" is backed by tests.

**The tests use no real model.** Each program talks to a scripted model server, and has no network except loopback. Other versions of the programs have not been tested.

${table(['Id', 'Agent', 'Tested with', 'Install'], versions)}

${table(['', ...agents.map(({ agentId }) => code(agentId))], cells)}

${details.join('\n\n')}
`;
}
