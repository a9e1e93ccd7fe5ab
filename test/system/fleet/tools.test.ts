// Tests the CLI and MCP tools where a fleet behaves differently from one machine.
import { once } from 'node:events';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, it, onTestFinished } from 'vitest';
import { holdfast } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { CLI } from '../../support/scratch.js';
import { failsWith } from '../../support/sessions.js';

it("down --close closes only its own node's sessions", async () => {
  const fleet = await ownFleet({ a: {}, b: {} });
  const [own, other] = await Promise.all(['a', 'b'].map((node) => fleet.sh('cat', { node })));
  const { stderr } = await holdfast(fleet.nodes.a.scratch, [
    'down',
    '--close',
    '--nats',
    fleet.url,
  ]);
  expect(stderr).toContain('Sessions closed: 1.');
  expect([(await own.refresh()).lifecycle, (await other.refresh()).lifecycle]).toEqual([
    'closed',
    'running',
  ]);
});

it('a node that has only just stopped responding cannot be forgotten', async () => {
  const fleet = await ownFleet({ a: {}, b: {} }, { settings: { FLEET_UNREACHABLE_AFTER: '10m' } });
  await fleet.nodes.b.killSupervisor();
  await failsWith(
    fleet.client.call('node.forget', { node: 'b' }),
    'invalid_lifecycle',
    'may be restarting',
  );
});

it('doctor, run and the MCP tools report an unreachable node, and their waits end when it is forgotten', async () => {
  const fleet = await ownFleet({ b: {} }, { settings: QUICK });
  const { user: cwd, env } = fleet.scratch;
  const login = ['--nats', fleet.url, '--owner', 'me'];
  const mcp = new Client({ name: 'test', version: '1' });
  await mcp.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, 'mcp', ...login],
      cwd,
      env,
      stderr: 'ignore',
    }),
  );
  onTestFinished(() => mcp.close());
  const tool = async (name, args) =>
    JSON.stringify((await mcp.callTool({ name, arguments: args })).structuredContent);
  await tool('exec', { command: 'sleep 600', timeoutMs: 200 });
  const running = holdfast(fleet.scratch, [
    'run',
    ...login,
    '--name',
    'job',
    '--',
    'sh',
    '-c',
    'echo going; sleep 600',
  ]);
  await once(running.child.stdout, 'data');
  for await (const { sessionId } of fleet.client.list())
    await fleet.copied(await fleet.client.session(sessionId));
  await fleet.add('a');

  await fleet.killMachine('b');
  await fleet.until('b', 'unreachable');
  expect(await holdfast(fleet.scratch, ['doctor', ...login])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/problem +nodes +Not responding: b/),
  });
  for (const name of ['list', 'read'])
    expect(await tool(name, {})).toMatch(/unreachable on the node b.*do not start it again/);
  const waiting = tool('wait', {});
  await fleet.client.call('node.forget', { node: 'b' });
  expect(await waiting).toContain('lost (node_gone)');
  const { status, stderr } = await running;
  expect(status).toBe(125);
  expect(stderr).toContain('The node b is');
  expect(stderr).not.toContain('responding again');
});
