// Tests a cluster of three NATS servers, three supervisors and two gateways.
import { expect, it } from 'vitest';
import { holdfast } from '../../support/fixtures.js';
import { ownFleet } from '../../support/fleet.js';
import { makeToken, ownGateway } from '../../support/gateway.js';
import { eventually } from '../../support/processes.js';
import { collect, EXIT } from '../../support/sessions.js';
import { Traffic } from '../../support/traffic.js';

async function metaLeaderOf(fleet) {
  return eventually(
    'a leader of JetStream',
    async () => {
      const response = await fetch(`http://127.0.0.1:${fleet.servers[0].monitorPort}/jsz`);
      return (await response.json()).meta_cluster?.leader;
    },
    60_000,
  );
}

it('survives the loss of any one NATS server, and reaches every session through either gateway', async () => {
  const fleet = await ownFleet({ a: {}, b: {}, c: {} }, { cluster: true });
  await fleet.leaders();
  const { stdout } = await holdfast(fleet.scratch, ['doctor', '--nats', fleet.servers[0].url]);
  const old = fleet.raw.info.version.localeCompare('2.15.1', 'en', { numeric: true }) < 0;
  expect(stdout).toMatch(old ? /warning +nats .*may not catch up with its cluster/ : /ok +nats /);
  const token = await makeToken(fleet);
  const gateways = await Promise.all([ownGateway(fleet.nodes.a), ownGateway(fleet.nodes.b)]);
  const gatewayClients = await Promise.all(
    gateways.map(({ url }) => fleet.connect({ nats: undefined, url, token })),
  );
  // This client is given one server, and must discover the others from it.
  const direct = await fleet.connect({ nats: fleet.servers[0].url });
  const services = await collect(await fleet.raw.services.client().ping('holdfast-gateway'));
  expect(services.map(({ metadata }) => metadata.url).sort()).toEqual(
    gateways.map(({ url }) => url).sort(),
  );
  const traffic = await new Traffic(fleet, [...gatewayClients, direct], ['a', 'b', 'c']).start();

  const killed = new Set();
  async function lose(name) {
    const server = fleet.servers[Number(name.slice(1))];
    killed.add(name);
    await server.kill();
    await traffic.progress();
    await server.start();
    await fleet.leaders();
  }
  await traffic.progress();
  await lose(await metaLeaderOf(fleet));
  await lose((await fleet.leaders())[0]);
  for (const name of ['n0', 'n1', 'n2']) if (!killed.has(name)) await lose(name);
  await traffic.finish();

  // The replicas are complete too: a session can be read from them after its node is gone.
  const [session] = traffic.sessions;
  await fleet.copied(session);
  const text = (await session.read({ format: 'raw' })).data;
  await fleet.nodes.a.killSupervisor('SIGTERM');
  await fleet.client.call('node.forget', { node: 'a' });
  expect(await session.read({ format: 'raw' })).toMatchObject({ incomplete: true, data: text });
  expect((await fleet.sh('exit 4', { until: EXIT })).outcome.exitCode).toBe(4);
}, 300_000);

it('raises the replica count of streams that were created with fewer', async () => {
  const fleet = await ownFleet({ a: { NATS_REPLICAS: 1 } }, { cluster: true });
  expect(fleet.nodes.a.log).toContain('nats.replicas is 1');
  const session = await fleet.sh('echo ready; cat');
  await fleet.add('b');
  await fleet.leaders();
  await fleet.copied(session);
}, 180_000);
