import { expect, it, onTestFinished } from 'vitest';
import { SocketTransport } from '../../../src/client/socket-transport.js';
import { taskSuffix } from '../../../src/protocol/own-tools.js';
import { agentsSetting, newAgent, script } from '../../support/agents.js';
import { ownStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';

it("a tool's call that was given up while the supervisor was frozen has no effect", async () => {
  const stack = await ownStack({ settings: { AGENTS: agentsSetting() } });
  const agent = await newAgent(stack, { text: script({ gate: 'end' }), approvalMode: 'yolo' });
  const socket = new SocketTransport(`${stack.directoryOf(agent)}/shell/tools.sock`);
  await eventually('the socket', async () => (await socket.request('', 'session.list', {})).ok);
  const start = (title, signal) => {
    const params = { title, name: title + taskSuffix(agent.id), command: 'sleep 600' };
    return socket.request('', 'terminal.start', params, 0, signal);
  };
  stack.supervisor.kill('SIGSTOP');
  onTestFinished(() => void stack.supervisor.kill('SIGCONT'));
  expect(await start('late', AbortSignal.timeout(500))).toBe('interrupted');
  stack.supervisor.kill('SIGCONT');
  expect(await start('wanted')).toMatchObject({ ok: true });
  const { sessions } = await stack.client.call('session.list', { parentId: agent.id });
  expect(sessions.map(({ title }) => title)).toEqual(['wanted']);
});
