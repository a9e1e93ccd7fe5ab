// Runs an entry against an inbox, a bucket and a receiver that are all in memory, on a fake clock.
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { answerToken, checkAnswerToken } from '../../../src/bus/answer-tokens.js';
import { NotificationStore } from '../../../src/bus/notification-store.js';
import { entryIdOf } from '../../../src/config/notify-entry.js';
import { EntryRunner } from '../../../src/notify/entry-runner.js';
import { sendNtfy } from '../../../src/notify/receivers/ntfy.js';
import { Notifier } from '../../../src/system/timers.js';

vi.mock('../../../src/notify/receivers/ntfy.js');
vi.mock('../../../src/system/clock.js', () => ({ steadyNow: () => Date.now() }));

const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000];
const ENTRY = { owner: 'me', ntfy: 'http://host/topic', delay: 5000, afterTyping: 30_000 };

/** The part of JetStream that the store uses. */
class MemoryBucket {
  records = new Map();
  seq = 0;

  async get(_, key) {
    const { json, seq = 0 } = this.records.get(key) ?? {};
    return { value: json && JSON.parse(json), revision: seq };
  }

  async put(_, key, value, revision) {
    if (revision !== undefined && revision !== (this.records.get(key)?.seq ?? 0)) return 0;
    this.records.delete(key);
    this.records.set(key, { json: JSON.stringify(value), seq: ++this.seq });
    return this.seq;
  }

  async next(_, filter, from) {
    const prefix = filter.split('.').slice(2, -1).join('.');
    for (const [key, { json, seq }] of this.records)
      if (key.startsWith(prefix) && seq >= from)
        return { seq, data: json, json: () => JSON.parse(json) };
  }
}

let world;

class World {
  bucket = new MemoryBucket();
  store = new NotificationStore(this.bucket);
  items = [];
  attempts = [];
  listings = 0;
  pageSize = 1000;
  running = new Set();
  listeners = new Set();
  reply = () => undefined;

  get sent() {
    return this.attempts.filter(({ failure }) => !failure).map(({ data }) => data.itemId);
  }

  emit(event) {
    for (const listener of this.listeners) listener(event);
  }

  add(itemId, { kind = 'failure', labels = {}, ...more } = {}) {
    const session = { sessionId: itemId, kind: 'terminal', title: 'a title', labels };
    this.items.push({
      itemId,
      kind,
      at: Date.now(),
      summary: 'Exited 1',
      node: 'a',
      session,
      ...more,
    });
    this.emit({ type: 'exited' });
  }

  type(sessionId, kind, type = 'input') {
    this.emit({ type, sessionId, data: { caller: { kind } } });
  }

  /** Starts a node's runner for the entry. */
  async run(entry = {}, node = 'a') {
    const log = { child: () => log, debug() {}, info() {}, warn: vi.fn() };
    const list = async (_, kinds) => {
      this.listings++;
      const items = this.items.filter(({ kind }) => kinds?.includes(kind) ?? true);
      const counts = Object.fromEntries(items.map(({ kind }) => [kind, 1]));
      return { items: items.slice(0, this.pageSize), total: items.length, counts };
    };
    const watchEvents = (_, __, listener) => {
      this.listeners.add(listener);
      return () => this.listeners.delete(listener);
    };
    const runner = new EntryRunner({ ...ENTRY, ...entry }, 0, {
      ...{ self: { node, instance: node }, settings: {}, store: this.store, log },
      inbox: { list, watchEvents, nodesChanged: new Notifier(), outageOf: async () => 'outage' },
      prepareStore: async () => {},
      isRunning: (holder) => this.running.has(holder.node),
      findGatewayUrl: async () => (this.noGateway ? undefined : 'http://gateway'),
    });
    const stopping = new AbortController();
    const ended = runner.run(stopping.signal);
    this.running.add(node);
    const stop = () => (stopping.abort(), this.running.delete(node), ended);
    onTestFinished(stop);
    await pass(0);
    return { runner, stop, log };
  }
}

const pass = (ms) => vi.advanceTimersByTimeAsync(ms);

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  world = new World();
  sendNtfy.mockImplementation(async (_, { data }) => {
    const failure = world.reply(data);
    world.attempts.push({ data, failure, at: Date.now() });
    return failure;
  });
});
afterEach(() => vi.useRealTimers());

const DOWN = { kind: 'unavailable', error: 'down' };

describe('what is sent', () => {
  it('is an item that outlasts the delay, once, and not one that is answered in time', async () => {
    await world.run();
    world.add('answered');
    world.add('left');
    await pass(4900);
    expect(world.sent).toEqual([]);
    world.items.shift();
    await pass(2 * SECOND);
    expect(world.sent).toEqual(['left']);
    await pass(10 * MINUTE);
    expect(world.sent).toEqual(['left']);
  });

  it("waits while a person types or prompts, but not for an agent's writes", async () => {
    await world.run();
    for (const id of ['typed', 'prompted', 'written']) world.add(id);
    for (let round = 0; round < 6; round++) {
      world.type('typed', 'human');
      world.type('prompted', 'human', 'accepted');
      world.type('written', 'agent');
      await pass(20 * SECOND);
    }
    expect(world.sent).toEqual(['written']);
    await pass(12 * SECOND);
    expect(world.sent).toEqual(['written', 'typed', 'prompted']);
  });

  it('matches the events and all the labels, which do not hide a lost node', async () => {
    await world.run({ events: ['failure', 'node'], labels: { a: '1', b: '2' } });
    world.add('chosen', { labels: { a: '1', b: '2', c: '3' } });
    world.add('one label', { labels: { a: '1' } });
    world.add('other kind', { kind: 'finished', labels: { a: '1', b: '2' } });
    world.add('node.b', { kind: 'node', session: undefined });
    await pass(MINUTE);
    expect(world.sent).toEqual(['node.b', 'chosen']);
  });

  it('is nothing from before the entry existed', async () => {
    world.add('old', { at: performance.timeOrigin - 1000 });
    world.add('new');
    await world.run();
    await pass(MINUTE);
    expect(world.sent).toEqual(['new']);
  });

  it('is neither lost nor repeated by an edit, which brings back nothing that was left out', async () => {
    const { stop } = await world.run({ events: ['failure'] });
    world.add('sent');
    world.add('left out', { kind: 'finished' });
    await pass(10 * SECOND);
    world.add('within its delay');
    await pass(2 * SECOND);
    await stop();
    await world.run({ token: 'new' });
    await pass(MINUTE);
    expect(world.sent).toEqual(['sent', 'within its delay']);
  });

  it('is found behind a full page of another kind', async () => {
    world.pageSize = 2;
    await world.run({ events: ['finished'] });
    for (const id of ['a', 'b', 'c']) world.add(id);
    world.add('hidden', { kind: 'finished' });
    await pass(MINUTE);
    expect(world.sent).toEqual(['hidden']);
  });

  it('costs one listing a second, however many events come', async () => {
    await world.run();
    for (let count = 0; count < 1000; count++) {
      world.emit({ type: 'command_finished' });
      await pass(10);
    }
    expect(world.listings).toBeLessThanOrEqual(11);
  });
});

describe('a receiver that is down', () => {
  it('is retried with backoff, and then gets everything in order, even what has left the inbox', async () => {
    const { runner, log } = await world.run({ delay: 0 });
    world.reply = () => DOWN;
    world.add('first');
    await pass(2 * SECOND);
    world.add('second');
    await pass(2 * SECOND);
    world.items = [];
    await pass(4 * MINUTE);
    const waits = world.attempts.slice(1).map(({ at }, index) => at - world.attempts[index].at);
    expect(waits.map((ms) => ms / SECOND)).toEqual([1, 2, 4, 8, 16, 32, 60, 60, 60]);
    expect(runner.status).toMatchObject({ state: 'failing', error: 'down', failedAttempts: 10 });
    expect(log.warn).toHaveBeenCalledTimes(1);
    world.reply = () => undefined;
    await pass(MINUTE);
    expect(world.sent).toEqual(['first', 'second']);
    expect(new Set(world.attempts.map(({ data }) => data.id)).size).toBe(2);
    expect(runner.status).toMatchObject({ state: 'delivering', delivered: 2 });
  });

  it('is left alone for as long as it asks', async () => {
    await world.run({ delay: 0 });
    world.reply = () => ({ ...DOWN, retryAfterMs: 10 * MINUTE });
    world.add('first');
    await pass(10 * MINUTE);
    expect(world.attempts).toHaveLength(1);
    await pass(2 * SECOND);
    expect(world.attempts).toHaveLength(2);
  });

  it('loses a notification after three days, and says so', async () => {
    const { runner } = await world.run({ delay: 0 });
    world.reply = () => DOWN;
    world.add('first', { at: Date.now() });
    await pass(MINUTE);
    vi.setSystemTime(Date.now() + 3 * DAY);
    await pass(2 * MINUTE);
    expect(runner.status).toMatchObject({ state: 'delivering', dropped: 1 });
  });
});

describe('a message that the receiver refuses', () => {
  it('holds up no other, and is given up after ten rejections', async () => {
    const { runner } = await world.run({ delay: 0 });
    world.reply = ({ itemId }) =>
      itemId === 'poison' ? { kind: 'invalid', error: '400' } : undefined;
    world.add('poison');
    await pass(MINUTE);
    world.add('next');
    await pass(SECOND);
    expect(world.sent).toEqual(['next']);
    await pass(30 * MINUTE);
    expect(world.attempts).toHaveLength(11);
    expect(runner.status).toMatchObject({ state: 'delivering', dropped: 1 });
  });

  it('is kept, across a restart, while the fault may lie with the receiver', async () => {
    const { stop } = await world.run({ delay: 0 });
    world.reply = () => ({ kind: 'refused', error: '401' });
    for (const id of ['a', 'b', 'c']) world.add(id);
    await pass(120 * MINUTE);
    await stop();
    world.reply = ({ itemId }) => (itemId === 'a' ? { kind: 'refused', error: '500' } : undefined);
    await world.run();
    await pass(10 * SECOND);
    expect(world.sent.sort()).toEqual(['b', 'c']);
  });
});

describe('several nodes', () => {
  it('deliver from one, and another continues from its position', async () => {
    const [a, b] = [await world.run({}, 'a'), await world.run({}, 'b')];
    world.add('first');
    await pass(10 * SECOND);
    expect([a, b].map(({ runner }) => runner.status.state)).toEqual(['delivering', 'standby']);
    world.reply = () => DOWN;
    world.add('second');
    await pass(10 * SECOND);
    await a.stop();
    world.reply = () => undefined;
    await pass(MINUTE);
    expect(world.sent).toEqual(['first', 'second']);
  });

  it('fence off a node that was taken for dead', async () => {
    const a = await world.run({}, 'a');
    world.running.delete('a');
    await world.run({}, 'b');
    world.add('once');
    await pass(MINUTE);
    expect(world.sent).toEqual(['once']);
    expect(a.runner.status).toMatchObject({ state: 'standby', delivered: 0 });
  });
});

describe('a message', () => {
  const options = ['allow', 'deny', 'always'].map((id) => ({ id }));
  const approval = (action, more) => ({
    ...{ kind: 'approval', summary: 'Asks to use shell', detail: 'rm -r build', ...more },
    action: {
      ...{ actionId: 'act', toolName: 'shell', options, inputRevision: 1 },
      ...{ requestedAt: Date.now(), expiresAt: Date.now() + 7 * DAY, ...action },
    },
  });

  async function messageOf(entry, item) {
    await world.run({ delay: 0, ...entry });
    world.add('item', item);
    await pass(2 * SECOND);
    return world.attempts.at(-1).data;
  }

  it('stores and says nothing from a program by default, even through a tool named after its input', async () => {
    const item = approval(
      { toolName: 'reboot', command: 'reboot' },
      { summary: 'Asks to use reboot' },
    );
    const data = await messageOf({}, item);
    expect(JSON.stringify([data, [...world.bucket.records]])).not.toMatch(
      /reboot|rm -r|a title|hfa_/,
    );
  });

  it('shows that a command is cut short, and keeps control characters out', async () => {
    const detail = '\x1b[2J\u202e\0'.padEnd(500, 'x');
    const data = await messageOf({ details: true }, approval({}, { detail, summary: 'a\r\nb' }));
    expect(data.detail).toMatch(/^\ufffd\[2J\ufffd\ufffdx+ \[truncated\]$/);
    expect(data.title).toBe('a title: a b');
  });

  it('has no Approve button if the approval carries a warning', async () => {
    const data = await messageOf({ buttons: true }, approval({ warning: 'It is permanent.' }));
    expect(data.buttons.map(({ label }) => label)).toEqual(['Deny']);
  });

  it('drops its details and buttons if they are turned off while it waits, and keeps its link', async () => {
    world.reply = () => DOWN;
    const { stop } = await world.run({ delay: 0, details: true, buttons: true });
    world.add('item', approval());
    await pass(2 * SECOND);
    await stop();
    world.noGateway = true;
    await world.run();
    const [before, after] = [world.attempts[0].data, world.attempts.at(-1).data];
    expect(before).toMatchObject({ detail: 'rm -r build', buttons: [{}, {}] });
    expect(JSON.stringify(after)).not.toMatch(/rm -r|a title|hfa_/);
    expect(after.link).toBe('http://gateway/#/sessions/item');
  });

  it("has tokens that can't be turned into another answer, and expire after a day", async () => {
    const { id, buttons } = await messageOf({ buttons: true }, approval());
    const [allow, deny] = buttons.map(({ body }) => JSON.parse(body).token);
    const check = (token) => checkAnswerToken(world.store, token);
    expect(await check(deny)).toEqual({
      ...{ owner: 'me', sessionId: 'item', actionId: 'act', inputRevision: 1, optionId: 'deny' },
    });
    expect(await check(deny.replace('.deny.', '.allow.'))).toBeUndefined();
    const stored = await world.store.find(entryIdOf(ENTRY), id);
    expect(answerToken(entryIdOf(ENTRY), stored, 'always')).toBeUndefined();
    expect(await check(allow)).toMatchObject({ optionId: 'allow' });
    vi.setSystemTime(Date.now() + DAY);
    expect(await check(allow)).toBeUndefined();
  });
});
