// Tests rolling restarts and upgrades of a fleet.
import { appendFileSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { agentsSetting, ended, nextEvent, open, script } from '../../support/agents.js';
import { ownFleet } from '../../support/fleet.js';
import { makeToken, ownGateway } from '../../support/gateway.js';
import { isRunning } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { Traffic } from '../../support/traffic.js';

it.each(['SIGTERM', 'SIGKILL'])(
  'a rolling restart by %s shows callers no error',
  async (signal) => {
    const fleet = await ownFleet({ a: {}, b: {}, c: {} });
    const token = await makeToken(fleet);
    const gateways = await Promise.all([ownGateway(fleet.nodes.a), ownGateway(fleet.nodes.b)]);
    const gatewayClients = await Promise.all(
      gateways.map(({ url }) => fleet.connect({ nats: undefined, url, token })),
    );
    const traffic = await new Traffic(
      fleet,
      [...gatewayClients, fleet.client],
      ['a', 'b', 'c'],
    ).start();
    await traffic.progress();
    for (const node of Object.values(fleet.nodes)) {
      await node.killSupervisor(signal);
      await node.startSupervisor();
      await traffic.progress();
    }
    for (const gateway of gateways) {
      await gateway.kill(signal);
      await gateway.start(fleet.nodes.a, { HOLDFAST_GATEWAY_PORT: new URL(gateway.url).port });
      await traffic.progress();
    }
    await traffic.finish();
  },
  240_000,
);

it('a newer build adopts the keepers of an older one whose install directory is gone', async () => {
  const fleet = await ownFleet({ other: {} });
  const install = fleet.scratch.path('install');
  for (const path of ['dist', 'node_modules/node-pty', 'node_modules/piscina'])
    cpSync(ROOT + path, `${install}/${path}`, { recursive: true });
  const manifest = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));
  writeFileSync(`${install}/package.json`, JSON.stringify({ ...manifest, version: '0.0.1' }));
  appendFileSync(`${install}/dist/keeper.js`, '// an older build\n');
  const node = await fleet.add('a', {
    cli: `${install}/dist/holdfast.cjs`,
    AGENTS: agentsSetting(),
  });
  const cwd = fleet.scratch.user;
  const shell = await fleet.client.start({ node: 'a', shell: 'bash', profile: 'clean', cwd });
  await shell.exec('kept=yes');
  const agent = await fleet.client.createAgent({
    agentId: 'scripted',
    cwd,
    text: script({ gate: 'upgraded' }),
  });
  await nextEvent(agent, 'agent_started');
  const finished = await fleet.sh('exit 9', { node: 'a', until: { kind: 'exit' } });
  const oldKeeper = node.keeperOf(shell);
  expect((await fleet.listed()).a.version).toBe('0.0.1');

  await node.killSupervisor('SIGTERM');
  rmSync(install, { recursive: true });
  await node.startSupervisor();
  expect((await fleet.listed()).a.version).toBe(manifest.version);
  await shell.resize({ rows: 30, cols: 99 });
  expect(await shell.exec('echo $kept $(stty size); (exit 3)')).toMatchObject({
    output: 'yes 30 99\n',
    exitCode: 3,
  });
  open(agent, 'upgraded');
  await ended(agent, agent.turnId, 'completed');
  expect((await fleet.client.call('session.list', { lifecycle: 'exited' })).sessions).toMatchObject(
    [{ sessionId: finished.id, exitCode: 9 }],
  );
  expect([node.keeperOf(shell), isRunning(oldKeeper)]).toEqual([oldKeeper, true]);
  expect(node.keeperOf(await fleet.sh('cat', { node: 'a' }))).not.toBe(oldKeeper);
  expect((await shell.write({ text: 'exit 6\r', until: { kind: 'exit' } })).outcome.exitCode).toBe(
    6,
  );
});
