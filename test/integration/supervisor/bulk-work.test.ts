// Work on many sessions at once. These tests count requests and threads, and measure no times.
import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { shortId } from '../../../src/cli/resolve-session.js';
import { unpack } from '../../../src/protocol/msgpack.js';
import { manySessions } from '../../support/crowds.js';
import { holdfast, ownStack, sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { collect, failsWith } from '../../support/sessions.js';

const SHARDS = 3;
const shared = sharedStack({ settings: { SUPERVISOR_SHARDS: SHARDS } });

/** Counts JetStream's purge requests, and the peak number in flight. */
async function watchPurges({ raw }) {
  const open = new Set();
  const seen = { requests: 0, peak: 0 };
  const replied = new Set();
  raw.subscribe('_INBOX.>', {
    callback: (_, { subject }) => open.delete(subject) || replied.add(subject),
  });
  raw.subscribe('$JS.API.STREAM.PURGE.>', {
    callback(_, { reply }) {
      seen.requests++;
      // A reply can overtake this listener's copy of its request.
      if (!replied.has(reply)) seen.peak = Math.max(seen.peak, open.add(reply).size);
    },
  });
  await raw.flush();
  return seen;
}

it('rm of many short ids lists only those sessions, once, and purges a few at a time', async () => {
  const ids = (await manySessions(shared.client, 45)).map(({ id }) => id);
  const removed = ids.slice(0, 40);
  const lists = [];
  shared.raw.subscribe('holdfast.cmd.me.any.session.list', {
    callback: (_, { data }) => lists.push(unpack(data)),
  });
  const purges = await watchPurges(shared);
  const targets = [...removed.map(shortId), removed[0], removed[1].slice(5, 17), 'term_0000000000'];
  const { status, stderr } = await holdfast(shared.scratch, [
    'rm',
    '--nats',
    shared.nats.url,
    ...targets,
  ]);
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/^[^\n]*no session "term_0+"[^\n]*\n$/),
  ]);
  expect(lists.map(({ idPrefixes }) => idPrefixes.length)).toEqual([42]);
  const left = await collect(shared.client.list());
  expect(left.map(({ sessionId }) => sessionId).sort()).toEqual(ids.slice(40).sort());
  expect(purges.requests).toBeGreaterThanOrEqual(40);
  expect(purges.peak).toBeLessThanOrEqual(8);
});

it('session.list filters by id prefixes, with or without the kind', async () => {
  const client = await shared.connect({ owner: 'prefixes' });
  const [a, b] = (await manySessions(client, 3)).map(({ id }) => id);
  const list = async (idPrefixes) =>
    (await collect(client.list({ idPrefixes }))).map(({ sessionId }) => sessionId).sort();
  expect(await list([shortId(a), b.slice(5, 15), `agent_${a.slice(5)}`])).toEqual([a, b].sort());
  expect(await list([a.slice(6, 20)])).toEqual([]);
  await failsWith(list(['term_']), 'invalid_request', 'idPrefixes');
});

it('sessions that expire together are erased a few at a time', async () => {
  const stack = await ownStack();
  await manySessions(stack.client, 30);
  await stack.killSupervisor('SIGTERM');
  const purges = await watchPurges(stack);
  stack.scratch.env.HOLDFAST_LIMITS_RETENTION = '1s';
  await stack.startSupervisor();
  const { streams } = await stack.raw.jetstreamManager();
  await eventually(
    'the replicas to be purged',
    async () => (await streams.info('HOLDFAST_EVENTS')).state.messages === 0,
    60_000,
  );
  expect(readdirSync(stack.scratch.layout.sessions)).toEqual([]);
  // Two sessions at a time, plus the purges left over from before JetStream was ready.
  expect(purges.peak).toBeLessThanOrEqual(6);
});

it('all shards share at most 16 job threads', async () => {
  const sessions = await manySessions(await shared.connect({ owner: 'searcher' }), 36);
  const searches = sessions.map((session) => collect(session.search({ pattern: 'x' })));
  expect((await Promise.all(searches)).flat()).toEqual([]);
  // Each of the supervisor's threads leaves a socket in this directory.
  const threads = readdirSync(shared.faults).length - SHARDS;
  expect(threads).toBeGreaterThan(0);
  expect(threads).toBeLessThanOrEqual(16);
});
