// A forgotten node that returns after its sessions' replicas have expired.
import { existsSync } from 'node:fs';
import { it } from 'vitest';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { eventually } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';

it('a forgotten node erases a deleted session, even if it returns after the retention time', async () => {
  const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
  const session = await fleet.sh('echo ready; cat', { node: 'b' });
  await fleet.copied(session);
  await fleet.killMachine('b');
  await fleet.until('b', 'unreachable');
  await fleet.client.call('node.forget', { node: 'b' });
  await session.delete();
  const { a, b } = fleet.nodes;
  a.scratch.env.HOLDFAST_LIMITS_RETENTION = '1s';
  await a.restartSupervisor();
  const { streams } = await fleet.raw.jetstreamManager();
  const query = { last_by_subj: '$KV.HOLDFAST_NODES.forgotten.*' };
  await eventually(
    'the replicas to expire',
    async () => (await streams.getMessage('KV_HOLDFAST_NODES', query)).json().cleared,
  );
  await b.startSupervisor();
  await eventually('the files to be erased', () => !existsSync(b.directoryOf(session)));
  await failsWith(session.refresh(), 'session_not_found');
});
