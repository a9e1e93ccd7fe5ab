// `session.feed`, and the recovery of JetStream's replicas after a wipe or an outage.
import { rmSync } from 'node:fs';
import pLimit from 'p-limit';
import { describe, expect, it } from 'vitest';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { EXIT, failsWith, match } from '../../support/sessions.js';

/** Reads the feed until it has returned `count` events. */
async function feedOf(client, count, params) {
  const seen = { events: [] };
  for await (const { events, position, gap } of client.feed(params, {
    signal: AbortSignal.timeout(30_000),
  })) {
    Object.assign(seen, { position, gap: seen.gap ?? gap });
    if (seen.events.push(...events) >= count) return seen;
  }
}

const summary = (events, { id }) =>
  events.filter(({ sessionId }) => sessionId === id).map(({ seq, type }) => `${seq} ${type}`);

describe('session.feed', () => {
  const stack = sharedStack();

  /** Each test has its own owner, and so its own feed. */
  async function connectAs(owner) {
    const client = await stack.connect({ owner });
    const sh = (script, params) => client.start({ argv: ['sh', '-c', script], ...params });
    return { client, sh };
  }

  // Thousands at once could keep a shard busy for long enough to look hung on a loaded machine.
  const renameRepeatedly = (session, times) =>
    pLimit(32).map(Array(times).keys(), () => session.call('session.rename', { title: 'x' }));

  it("returns one owner's events from a position, filtered, and waits for more", async () => {
    const { client, sh } = await connectAs('reader');
    await stack.client.start({ argv: ['true'], until: EXIT });
    const first = await sh('true', { until: EXIT, labels: { team: 'a' } });
    const { events, position, gap } = await feedOf(client, 3, { limit: 2 });
    expect([events.length, summary(events, first), gap]).toEqual([
      3,
      ['1 created', '2 running', '3 exited'],
      undefined,
    ]);
    const waiting = client.call('session.feed', { position, types: ['exited'], waitMs: 60_000 });
    const second = await sh('exit 2');
    expect((await waiting).events).toMatchObject([{ sessionId: second.id, type: 'exited' }]);
    const labelled = await client.call('session.feed', { labels: { team: 'a' } });
    expect(labelled.events.map(({ sessionId }) => sessionId)).toEqual(Array(3).fill(first.id));
  });

  it('filtered by types returns the matching events in order, and can start from now', async () => {
    const { client, sh } = await connectAs('types');
    const work = async () => {
      const session = await sh('read x');
      await renameRepeatedly(session, 30);
      await session.close();
    };
    await work();
    await feedOf(client, 1, { types: ['closed'] });
    const { events: none, position } = await client.call('session.feed', { position: 'now' });
    const types = ['closed', 'created', 'running', 'created', 'no.such *'];
    const following = feedOf(client, 15, { position, types, limit: 4 });
    await Promise.all(Array.from({ length: 5 }, work));
    const { events: followed } = await following;
    const { events: all } = await client.call('session.feed', { position, limit: 1000 });
    const picked = all.filter(({ type }) => types.includes(type));
    expect([none, picked.length, followed]).toEqual([[], 15, picked]);
    expect((await client.call('session.feed', { position, types })).events).toEqual(picked);
  });

  it('returns an empty page with a later position instead of scanning without limit', async () => {
    const { client, sh } = await connectAs('scanner');
    const noisy = await sh('read x');
    // One page examines at most 2000 events.
    await renameRepeatedly(noisy, 2050);
    await noisy.close();
    const { position: afterNoise } = await feedOf(client, 1, { types: ['closed'] });
    const labels = { team: 'late' };
    await sh('sleep 600', { labels });
    await feedOf(client, 2, { labels, position: afterNoise });
    const { events, position } = await client.call('session.feed', { labels });
    expect(events).toEqual([]);
    expect((await client.call('session.feed', { labels, position })).events).toHaveLength(2);
  });
});

describe("JetStream's replicas", () => {
  it('are rebuilt after a wipe, for finished sessions too, and the feed reports the gap', async () => {
    const stack = await ownStack();
    const finished = await stack.sh('true', { until: EXIT });
    const running = await stack.sh('sleep 600', { name: 'kept', idempotencyKey: 'k' });
    const { position } = await feedOf(stack.client, 5);
    await stack.restartSupervisor();
    await stack.nats.kill();
    rmSync(`${stack.nats.directory}/jetstream`, { recursive: true });
    await stack.startNats();
    const { events, gap } = await feedOf(stack.client, 5, { position });
    expect([gap, summary(events, finished).length, summary(events, running).length]).toEqual([
      true,
      3,
      2,
    ]);
    const registry = await stack.raw.jetstream().views.kv('HOLDFAST_SESSIONS');
    const entry = await eventually('the session record', () => registry.get(`me.${finished.id}`));
    expect(entry.json()).toMatchObject({ lifecycle: 'exited', node: finished.facts.node });
    expect((await stack.sh('sleep 600', { name: 'kept', idempotencyKey: 'k' })).id).toBe(
      running.id,
    );
    await failsWith(stack.sh('sleep 600', { name: 'kept' }), 'name_taken');
  });

  it('are not needed by running sessions, and catch up in order when JetStream returns', async () => {
    const stack = await ownStack();
    const [session, deleted] = [await stack.sh('cat', { pty: false }), await stack.sh('sleep 600')];
    await feedOf(stack.client, 4);
    await stack.nats.kill();
    await stack.startNats({ jetStream: false });
    await stack.restartSupervisor();
    expect((await session.write({ text: 'alive', until: match('alive') })).outcome.kind).toBe(
      'condition_met',
    );
    const live = stack.raw.subscribe(`holdfast.evt.me.${session.id}.renamed`, { max: 1 });
    await stack.raw.flush();
    await session.call('session.rename', { title: 'meanwhile' });
    for await (const event of live) expect(event.json().seq).toBe(4);
    await deleted.delete();
    expect(
      (await stack.request('terminal.start', { argv: ['true'], name: 'n' })).error,
    ).toMatchObject({ code: 'unavailable', message: expect.stringContaining('JetStream') });
    await stack.nats.kill();
    await stack.startNats();
    await session.close();
    const { streams } = await stack.raw.jetstreamManager();
    await eventually(
      'the purge',
      async () => (await streams.info('HOLDFAST_EVENTS')).state.messages === 6,
    );
    const { events } = await feedOf(stack.client, 6);
    expect(summary(events, session)).toEqual([
      '1 created',
      '2 running',
      '3 input',
      '4 renamed',
      '5 exited',
      '6 closed',
    ]);
  });
});
