// A request that is delayed in transit must not take effect after its caller has given up.
import { setTimeout as sleep } from 'node:timers/promises';
import { headers } from 'nats';
import { describe, expect, it, onTestFinished } from 'vitest';
import { DEADLINE_MS } from '../../../src/protocol/defaults.js';
import { sharedStack } from '../../support/fixtures.js';
import { ownFleet } from '../../support/fleet.js';
import { collect, match, textOf } from '../../support/sessions.js';
import { TcpProxy } from '../../support/tcp-proxy.js';

const CAT = ['echo ready; cat', { pty: false }];

/** Suspends a process, and returns the function that resumes it. */
function freeze(child) {
  child.kill('SIGSTOP');
  onTestFinished(() => void child.kill('SIGCONT'));
  return () => child.kill('SIGCONT');
}

/** Makes one call of each kind, and returns once all are aborted and past their deadlines. */
async function giveUpOnEach(client, session, params = {}) {
  const calls = [
    ['terminal.write', { sessionId: session.id, text: 'late\n' }],
    ['session.rename', { sessionId: session.facts.name, title: 'late' }],
    ['session.delete', { sessionId: session.id }],
    ['terminal.start', { argv: ['true'], ...params }],
    ['workspace.create', { displayName: 'late', ...params }],
    ['node.drain', { node: session.facts.node }],
  ];
  const outcomes = await Promise.allSettled(
    calls.map(([method, each]) => client.call(method, each, { signal: AbortSignal.timeout(200) })),
  );
  expect(outcomes.map(({ reason }) => reason?.name)).toEqual(calls.map(() => 'TimeoutError'));
  await sleep(DEADLINE_MS);
}

/** `client` is the one that gave up, so that these requests come after its others. */
async function expectUntouched(client, session) {
  const sessionId = session.id;
  await client.call('terminal.write', { sessionId, text: 'next\n', until: match('next\n') });
  expect(await textOf(session)).toBe('ready\nnext\n');
  expect(await collect(client.list())).toMatchObject([{ lifecycle: 'running', title: 'job' }]);
  expect((await client.call('workspace.list')).workspaces).toEqual([]);
  for (const { state } of (await client.call('node.list')).nodes) expect(state).toBe('up');
}

describe('an abandoned call has no effect', () => {
  const stack = sharedStack();

  it.each([
    ['the supervisor was frozen', () => freeze(stack.supervisor)],
    ['NATS was frozen', () => freeze(stack.nats.child)],
    ["the client's link was stalled", (proxy) => (proxy.stall(), () => proxy.restore())],
  ])('after %s, even as the first call of a client', async (_, delayRequests) => {
    const session = await stack.sh(CAT[0], { ...CAT[1], name: 'job' });
    onTestFinished(() => session.delete());
    const proxy = await new TcpProxy().start(stack.nats.port);
    onTestFinished(() => proxy.stop());
    const [fresh, used] = await Promise.all([1, 2].map(() => stack.connect({ nats: proxy.url })));
    await used.session(session.id);
    const release = delayRequests(proxy);
    await Promise.all([fresh, used].map((client) => giveUpOnEach(client, session)));
    release();
    await fresh.session(session.id);
    await expectUntouched(used, session);
  });

  it('after a stall between two nodes', async () => {
    const fleet = await ownFleet({ a: {}, b: { proxied: true } });
    const session = await fleet.sh(CAT[0], { ...CAT[1], name: 'job', node: 'b' });
    await fleet.copied(session);
    const entries = await collect(
      await fleet.raw.requestMany('holdfast.cmd.me.all.entry', '', { strategy: 'timer' }),
    );
    fleet.nodes.b.proxy.stall();
    const targets = entries.map((reply) => reply.json().result.target);
    const reachable = await Promise.any(
      targets.map((target) => fleet.request('agent.catalog', {}, { target }).then(() => target)),
    );
    // This caller sets no deadline. The reachable node reports that the other one is not
    // responding.
    const params = { sessionId: session.id };
    const { error } = await fleet.request('session.delete', params, { target: reachable });
    expect(error).toMatchObject({ code: 'unavailable', details: { node: 'b' } });
    await giveUpOnEach(fleet.client, session, { node: 'b' });
    fleet.nodes.b.proxy.restore();
    await expectUntouched(fleet.client, session);
  });
});

describe('with a plain NATS client', () => {
  const stack = sharedStack();

  async function request(method, params, deadline, target = 'any') {
    const header = headers();
    header.set('Holdfast-Deadline', deadline);
    const subject = `holdfast.cmd.me.${target}.${method}`;
    const options = { headers: header, timeout: 60_000 };
    return (await stack.raw.request(subject, JSON.stringify(params), options)).json();
  }

  const LATE = { ok: false, error: { code: 'unavailable', details: { late: true } } };

  it("a change needs a reading of the node's clock, which every reply includes", async () => {
    const { id: sessionId } = await stack.sh(...CAT);
    const rename = (deadline) => request('session.rename', { sessionId, title: 'new' }, deadline);
    const { clock, ...rejection } = await rename('+60000');
    expect(rejection).toMatchObject(LATE);
    expect(await rename(`${clock}+0`)).toMatchObject(LATE);
    expect(await rename(`other${clock}+60000`)).toMatchObject(LATE);
    expect((await request('session.get', { sessionId }, '+0')).result.session.title).not.toBe(
      'new',
    );
    expect((await rename(`other${clock}+0, ${clock}+60000`)).result.session.title).toBe('new');
    expect((await rename('soon')).error.message).toMatch(/^Holdfast-Deadline must be/);
    expect(await stack.request('node.list')).not.toHaveProperty('clock');
  });

  it.each(['steady', 'wall'])(
    'the deadline has passed when the %s clock says so',
    async (which) => {
      const { id: sessionId } = await stack.sh(...CAT);
      const parts = (await request('node.list', {}, '+0')).clock.split(':');
      const at = which === 'steady' ? 1 : 2;
      parts[at] = (parseInt(parts[at], 36) - 3_600_000).toString(36);
      expect(
        await request('session.close', { sessionId }, `${parts.join(':')}+60000`),
      ).toMatchObject(LATE);
    },
  );

  it.concurrent(
    "time spent in a session's queue counts, and the SDK resends the late call",
    async () => {
      const shell = await stack.shell();
      await shell.exec('true');
      await shell.exec({ command: `sleep ${(2 * DEADLINE_MS) / 1000}`, timeoutMs: 0 });
      const { clock } = await request('node.list', {}, '+0');
      const late = { sessionId: shell.id, command: 'ran+=late', queue: true };
      const [reply] = await Promise.all([
        request('terminal.exec', late, `${clock}+${DEADLINE_MS}`),
        shell.exec({ command: 'ran+=wanted', queue: true }),
      ]);
      expect(reply).toMatchObject(LATE);
      expect((await shell.exec('echo $ran')).output).toBe('wanted\n');
    },
  );

  it.concurrent(
    'a late queued exec keeps its position, even over a slow link',
    async ({ onTestFinished }) => {
      const proxy = await new TcpProxy().start(stack.nats.port);
      onTestFinished(() => proxy.stop());
      const shell = await stack.shell();
      const distant = await (await stack.connect({ nats: proxy.url })).session(shell.id);
      await shell.exec('true');
      await shell.exec({ command: `sleep ${(2 * DEADLINE_MS) / 1000}`, timeoutMs: 0 });
      proxy.delayMs = 200;
      const first = distant.exec({ command: 'ran+=first,', queue: true });
      await sleep(1.5 * DEADLINE_MS);
      await Promise.all([first, shell.exec({ command: 'ran+=second', queue: true })]);
      expect((await shell.exec('echo $ran')).output).toBe('first,second\n');
    },
  );

  it('time spent waiting for a busy shard counts', async () => {
    const session = await stack.sh(...CAT);
    const params = { sessionId: session.id, title: 'late' };
    const pausing = stack.breakShards('pause');
    const replies = [];
    // A request that arrives during the 1.5 s pause passes the main thread in time, and is late
    // only in the shard.
    for (let paused = true; paused; void pausing.then(() => (paused = false))) {
      const { clock } = await request('node.list', {}, '+0');
      replies.push(request('session.rename', params, `${clock}+500`));
      await sleep(100);
    }
    expect((await Promise.all(replies)).some(({ error }) => error?.details?.late)).toBe(true);
  });

  it('a call whose caller still waits when the node resumes is carried out once', async () => {
    const session = await stack.sh(...CAT);
    const resume = freeze(stack.supervisor);
    const written = session.write({ text: 'once\n', until: match('once\n') });
    await sleep(2 * DEADLINE_MS);
    resume();
    await written;
    await session.write({ text: 'next\n', until: match('next\n') });
    expect(await textOf(session)).toBe('ready\nonce\nnext\n');
  });
});

it('deadlines add no extra requests to a series of writes', async () => {
  const fleet = await ownFleet({ a: {}, b: {} });
  const sessions = [];
  for (const node of ['a', 'b']) sessions.push(await fleet.sh(CAT[0], { ...CAT[1], node }));
  let requests = 0;
  fleet.raw.subscribe('holdfast.cmd.me.>', { callback: () => requests++ });
  await fleet.raw.flush();
  for (let round = 0; round < 20; round++) for (const each of sessions) await each.write('x');
  await fleet.raw.flush();
  expect(requests).toBe(40);
});
