// The choice of a new session's node, with a real roster and fake peers.
import { expect, it } from 'vitest';
import { HoldfastError } from '../../../src/protocol/errors.js';
import { Placement } from '../../../src/supervisor/cluster/placement.js';
import { NodeUnavailable, Roster } from '../../../src/supervisor/cluster/roster.js';

const reportOf = (node, sessions, fields = {}) => ({
  node,
  nodeId: node,
  instance: node,
  sessions,
  capacity: 10,
  labels: {},
  agents: {},
  serving: true,
  beatMs: 1000,
  ...fields,
});

const FULL = new HoldfastError('capacity_exceeded', 'full');

/**
 * The local node is `a`, with 5 sessions. `errors` has the rejection of each node that declines.
 */
function setUp(peers, errors = {}, storedPeers = []) {
  const roster = new Roster('a', 10_000, storedPeers);
  for (const report of peers) roster.recordHeartbeat(report);
  const offers = [];
  const forward = async ({ report: { node } }) => {
    offers.push(node);
    if (errors[node]) throw errors[node];
  };
  const presence = { report: () => reportOf('a', 5) };
  const placement = new Placement({ roster, peerCalls: { forward }, presence });
  const place = (params = {}) =>
    placement.place(
      { request: {}, call: { method: 'terminal.start', params }, hops: 0 },
      { rejection: () => errors.a, admit: async () => 'local' },
    );
  return { offers, place };
}

it('offers the session to the least loaded nodes first, until one accepts', async () => {
  const { offers, place } = setUp([reportOf('b', 2), reportOf('c', 1), reportOf('d', 9)], {
    b: FULL,
    c: FULL,
  });
  expect(await place()).toEqual({ admitted: 'local' });
  expect(offers).toEqual(['c', 'b']);
});

it('spreads a burst of starts without waiting for heartbeats', async () => {
  const { offers, place } = setUp([reportOf('b', 0), reportOf('c', 0)]);
  await Promise.all([place(), place(), place(), place()]);
  expect(offers.sort()).toEqual(['b', 'b', 'c', 'c']);
});

it('considers only the nodes that have the requested name and labels', async () => {
  const { offers, place } = setUp([reportOf('b', 0), reportOf('c', 9, { labels: { gpu: 'yes' } })]);
  expect(await place({ nodeLabels: { gpu: 'yes' } })).toEqual({ forwarded: true });
  expect(offers).toEqual(['c']);
  expect((await place({ node: 'z' })).rejection.code).toBe('not_found');
});

it('makes no second offer after one whose outcome is unknown', async () => {
  const timeout = new NodeUnavailable('b', 'unresponsive', true);
  const { offers, place } = setUp([reportOf('b', 0), reportOf('c', 1)], { b: timeout });
  await expect(place()).rejects.toBe(timeout);
  expect(offers).toEqual(['b']);
});

it('reports an unresponsive node in preference to a full one', async () => {
  const { offers, place } = setUp([reportOf('b', 0, { serving: false })], { a: FULL });
  expect((await place()).rejection).toMatchObject({ code: 'unavailable', details: { node: 'b' } });
  expect(offers).toEqual([]);
});

it('does not call a node unknown while it has merely not been seen since the start', async () => {
  const { place } = setUp([], {}, ['b']);
  expect((await place({ node: 'b' })).rejection.code).toBe('unavailable');
});
