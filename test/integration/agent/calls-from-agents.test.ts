// Calls back into Holdfast from inside an agent: through the CLI, and on its tools socket.
import { expect, it, onTestFinished } from 'vitest';
import { SocketTransport } from '../../../src/client/socket-transport.js';
import { taskSuffix } from '../../../src/protocol/own-tools.js';
import { agentsSetting, allEvents, newAgent, script, turn } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { eventually, freeze } from '../../support/processes.js';
import { CLI } from '../../support/scratch.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

async function outputOf(args) {
  const agent = await newAgent(stack);
  await turn(agent, script({ sh: `'${process.execPath}' '${CLI}' ${args}` }));
  return JSON.stringify(await allEvents(agent));
}

it('the CLI reaches the installation that runs the agent', async () => {
  await stack.sh('cat', { name: 'sibling' });
  expect(await outputOf('ls')).toContain('sibling');
});

it.each(['agent attach $HOLDFAST_SESSION', 'events -f $HOLDFAST_SESSION', 'events -f'])(
  'the CLI refuses to follow the agent that it runs in: %s',
  async (args) => expect(await outputOf(args)).toMatch(/runs inside \S+ itself/),
);

it('a tool call that was abandoned while the supervisor was frozen has no effect', async () => {
  const agent = await newAgent(stack, { text: script({ gate: 'end' }), approvalMode: 'yolo' });
  const socket = new SocketTransport(`${stack.directoryOf(agent)}/shell/tools.sock`);
  await eventually('the socket', async () => (await socket.request('', 'session.list', {})).ok);
  const start = (title, signal) => {
    const params = { title, name: title + taskSuffix(agent.id), command: 'sleep 600' };
    return socket.request('', 'terminal.start', params, 0, signal);
  };
  onTestFinished(() => void stack.supervisor.kill('SIGCONT'));
  await freeze(stack.supervisor.pid);
  expect(await start('late', AbortSignal.timeout(500))).toBe('interrupted');
  stack.supervisor.kill('SIGCONT');
  expect(await start('wanted')).toMatchObject({ ok: true });
  const { sessions } = await stack.client.call('session.list', { parentId: agent.id });
  expect(sessions.map(({ title }) => title)).toEqual(['wanted']);
});
