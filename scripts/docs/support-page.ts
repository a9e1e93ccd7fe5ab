// docs/agent-support.md, from what the suite of real agents runs.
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

\`npm run test:agents\` runs one suite against these six programs, and this page is made from that suite: every cell but a "no" stands for tests that it runs. **No real model was used.** Each program talks to a scripted model server, with loopback as its only network. Other versions have not been tested.

${table(['Id', 'Agent', 'Tested with', 'Install'], versions)}

${table(['', ...agents.map(({ agentId }) => code(agentId))], cells)}

${details.join('\n\n')}
`;
}
