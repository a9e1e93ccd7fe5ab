// Renaming and selecting sessions across nodes, with crashes and an unreachable node.
import { expect, it } from 'vitest';
import { ClaimStore } from '../../../src/bus/claims.js';
import { JetStream } from '../../../src/bus/jetstream.js';
import { holdfast } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { EXIT, failsWith } from '../../support/sessions.js';
import { OWNER } from '../../support/stack.js';

async function twoNodes(settings) {
  const fleet = await ownFleet({ a: {}, b: {} }, { settings });
  await Promise.all(['a', 'b'].map((name) => fleet.until(name, 'up')));
  return {
    fleet,
    on: (node, name, params) => fleet.sh('echo ready; sleep 600', { node, name, ...params }),
    idOf: async (name) => (await fleet.client.session(name)).id,
  };
}

/** Leaves what a crash in a rename leaves: a claim on a name that the session does not have. */
async function leaveClaim(fleet, { facts }, from, to) {
  const claims = new ClaimStore(new JetStream(fleet.raw));
  const target = (value) => ({ kind: 'name', owner: OWNER, value });
  const claim = await claims.holder(target(from));
  expect(claim.sessionId).toBe(facts.sessionId);
  await claims.restore(target(to), claim);
}

it('keeps names unique across nodes, whenever a rename is interrupted', async () => {
  const { fleet, on, idOf } = await twoNodes();
  const [left, right] = [await on('a', 'left'), await on('b', 'right')];
  await failsWith(left.rename('right'), 'name_taken');
  for (const name of ['x', 'y', 'z']) {
    const results = await Promise.allSettled([
      left.rename(name),
      right.rename(name),
      on('b', name),
    ]);
    expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  }
  await left.rename('port');
  await on('b', 'left');

  await leaveClaim(fleet, left, 'port', 'stale');
  await failsWith(idOf('stale'), 'session_not_found');
  await right.rename('stale');

  const { a } = fleet.nodes;
  for (const [round, fault] of [() => a.breakShards(), () => a.restartSupervisor()].entries()) {
    let [count, faulting] = [0, true];
    const renaming = (async () => {
      while (faulting) await left.rename(`r${round}-${++count}`);
    })();
    await expect.poll(() => count).toBeGreaterThan(2);
    await fault();
    faulting = false;
    await renaming;
    expect(await idOf(`r${round}-${count}`)).toBe(left.id);
    await failsWith(right.rename(`r${round}-${count}`), 'name_taken');
    for (let earlier = count - 1; earlier > Math.max(0, count - 8); earlier--)
      await right.rename(`r${round}-${earlier}`);
  }
  // The fleet fails its test for any other end of a shard.
  a.log = a.log.replace(/.*an injected fault.*\n/g, '');
});

it("reports an unreachable node's sessions, acts on the rest, and knows them by their new names", async () => {
  const { fleet, on, idOf } = await twoNodes(QUICK);
  const labels = { team: 'x' };
  const [, far] = [await on('a', 'near', { labels }), await on('b', 'away', { labels })];
  const ended = await fleet.sh('true', { node: 'b', name: 'ended', until: EXIT });
  await far.rename('faraway');
  await leaveClaim(fleet, far, 'faraway', 'away');
  await Promise.all([fleet.copied(far), fleet.copied(ended)]);
  await fleet.killSupervisor('b');
  await fleet.until('b', 'unreachable');

  expect(await idOf('faraway')).toBe(far.id);
  await failsWith(idOf('away'), 'session_not_found');
  const cli = (line) => holdfast(fleet.nodes.a.scratch, [...line.split(' '), '--nats', fleet.url]);
  expect((await cli('logs -t fara')).stdout).toMatch(/^- +ready\n$/);
  expect(await cli('prune')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('ended is on the node b, which is unreachable.'),
  });
  expect(await cli('rm -l team=x')).toMatchObject({
    status: 1,
    stdout: 'Deleted near\n',
    stderr: expect.stringContaining('faraway is on the node b, which is unreachable.'),
  });
});
