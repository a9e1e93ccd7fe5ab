// Tests nodes that are partitioned, killed or forgotten, and that then return.
import { existsSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { agentsSetting, allEvents, nextEvent, processesOf, script } from '../../support/agents.js';
import { holdfast } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { makeToken, ownGateway } from '../../support/gateway.js';
import { eventually, isRunning } from '../../support/processes.js';
import {
  collect,
  EXIT,
  expectSameBytes,
  failsWith,
  match,
  numbers,
  outputOf,
  textOf,
} from '../../support/sessions.js';

const FOREVER = { timeoutMs: Infinity };
const summarise = (events) => events.map(({ seq, type }) => `${seq} ${type}`);
const eventSummaryOf = async (session) => summarise(await allEvents(session));

/** Prints, waits for a file to appear, and goes on. */
function gated(fleet, before, after) {
  const gate = fleet.scratch.path(`gate${Math.random()}`);
  const command = `${before}; echo ready; until [ -e ${gate} ]; do sleep 0.05; done; ${after}`;
  return { command, open: () => writeFileSync(gate, '') };
}

describe('a partitioned node', () => {
  it.each(['cut', 'stall'])(
    'is read from its replicas, and resumes when it returns (%s)',
    async (how) => {
      const fleet = await ownFleet({ a: {}, b: { proxied: true } }, { settings: QUICK });
      const { proxy } = fleet.nodes.b;
      const { command, open } = gated(fleet, 'seq 20000', 'echo meanwhile; read x; exit 7');
      const session = await fleet.sh(command, { node: 'b', name: 'far', pty: false });
      await fleet.copied(session);
      const impatient = await fleet.connect(how === 'cut' ? { retryForMs: 1000 } : {});
      const follower = await impatient.session('far');
      const waiting = follower.wait(EXIT, FOREVER);
      const [output, events] = [outputOf(follower), collect(follower.events())];
      const published = await fleet.recordMessages();

      proxy[how]();
      open();
      await fleet.until('b', 'unreachable');
      const unreachable = { incomplete: true, session: { lifecycle: 'running', reachable: false } };
      const { client } = fleet;
      const sessionId = 'far';
      const [got, eventPage, read, listed] = await Promise.all([
        client.call('session.get', { sessionId }),
        client.call('session.events', { sessionId }),
        client.call('terminal.read', { sessionId, tailLines: 2 }),
        client.call('session.list'),
      ]);
      expect([got, eventPage, read]).toMatchObject([
        unreachable,
        unreachable,
        { ...unreachable, text: '20000\nready\n' },
      ]);
      expect(got.session.nextActions).toEqual(['session.get', 'session.events', 'terminal.read']);
      expect(summarise(eventPage.events)).toEqual(['1 created', '2 running']);
      expect(listed).toMatchObject({ incomplete: true, sessions: [unreachable.session] });
      if (how === 'cut') {
        const { error } = await fleet.request('terminal.write', { sessionId, text: 'x' });
        expect(error).toMatchObject({
          code: 'unavailable',
          retryable: true,
          details: { node: 'b' },
        });
      }
      await failsWith(fleet.sh('cat', { name: 'far' }), 'name_taken');
      expect((await fleet.sh('true')).facts.node).toBe('a');

      proxy.restore();
      await fleet.until('b', 'up');
      expect(await client.call('session.get', { sessionId })).toEqual({
        session: expect.objectContaining({ reachable: true, pid: session.facts.pid }),
      });
      await session.write('\n');
      expect(await waiting).toEqual({ kind: 'exited', exitCode: 7 });
      expectSameBytes(await output, `${numbers(20_000)}ready\nmeanwhile\n`);
      await session.close();
      expect(summarise(await events)).toEqual(await eventSummaryOf(session));
      expect(published.filter(({ type }) => type === 'lost')).toEqual([]);
    },
  );

  it.each(['commands', 'bulk'])(
    "reports unavailable, and drops no reply, until its shard's %s connection is restored",
    async (use) => {
      const fleet = await ownFleet({ a: {}, b: { proxied: true } }, { settings: QUICK });
      const { proxy } = fleet.nodes.b;
      const session = await fleet.sh('seq 20000; echo ready; cat', { node: 'b', pty: false });
      proxy.cut();
      await fleet.until('b', 'unreachable');
      proxy.refused = new RegExp(`shard 0 ${use}`);
      proxy.restore();
      await fleet.until('b', 'up');
      expect((await fleet.request('terminal.read', { sessionId: session.id })).error).toMatchObject(
        { code: 'unavailable', details: { node: 'b' } },
      );
      proxy.refused = undefined;
      expect((await session.read()).text).toBe(`${numbers(20_000)}ready\n`);
    },
  );

  it('does not mark its peers unreachable because of its own partition', async () => {
    const settings = { ...QUICK, FLEET_FORGET_AFTER: '1s' };
    const fleet = await ownFleet({ a: { proxied: true, ...settings }, b: QUICK });
    const session = await fleet.sh('cat', { node: 'b' });
    fleet.nodes.a.proxy.cut();
    await fleet.until('a', 'unreachable');
    fleet.nodes.a.proxy.restore();
    await fleet.until('a', 'up');
    expect((await session.refresh()).lifecycle).toBe('running');
    expect(fleet.nodes.a.log).not.toMatch(/unreachable|forgotten/);
  });

  it("shows a subscriber no gap for output that is only on the node's disk", async () => {
    const fleet = await ownFleet(
      { a: {}, b: { proxied: true, NATS_OUTPUT_COPY: '64KiB' } },
      { settings: QUICK },
    );
    const gateway = await ownGateway(fleet.nodes.a);
    const token = await makeToken(fleet);
    const session = await fleet.sh('seq 100000', { node: 'b', pty: false, until: EXIT });
    await fleet.copied(session);
    const far = await (
      await fleet.connect({ nats: undefined, url: gateway.url, token })
    ).session(session.id);
    fleet.nodes.b.proxy.cut();
    // This read times out before the node is marked unreachable.
    const early = session.read({ format: 'raw', waitMs: 200 });
    await fleet.until('b', 'unreachable');
    expect(await early).toMatchObject({ incomplete: true, range: { start: 0, end: 0 } });
    const raw = gateway
      .fetch(`/v1/sessions/${session.id}/output?follow=1`, token)
      .then((answer) => answer.text());
    const outputs = [outputOf(session), outputOf(far), outputOf(far, { stream: 'both' }), raw];
    const all = numbers(100_000);
    const { gap, data } = await session.read({ format: 'raw' });
    expect(data.length).toBeGreaterThanOrEqual(64 << 10);
    expect(gap).toEqual({ start: 0, end: all.length - data.length });
    expectSameBytes(data, all.slice(gap.end));
    expect(await session.read({ stream: 'both', tailLines: 1 })).toMatchObject({
      text: '100000\n',
      parts: [{ stream: 'stdout', bytes: 7 }],
      incomplete: true,
    });
    const logs = await holdfast(fleet.scratch, [
      'logs',
      session.id,
      '-n',
      '1',
      '--nats',
      fleet.url,
      '--owner',
      'me',
    ]);
    expect(logs).toMatchObject({
      stdout: '100000\n',
      stderr: expect.stringContaining('b is unreachable'),
    });
    fleet.nodes.b.proxy.restore();
    for (const output of outputs) expectSameBytes(await output, all);
  });
});

describe('a node that is killed with its keepers', () => {
  it('has its sessions reported as running until it is forgotten, and then as lost exactly once', async () => {
    const fleet = await ownFleet(
      { a: {}, b: { AGENTS: agentsSetting() }, c: {} },
      { settings: QUICK },
    );
    const { client } = fleet;
    const published = await fleet.recordMessages();
    const params = { node: 'b', name: 'doomed', pty: false, idempotencyKey: 'k' };
    const command = 'seq 30000; echo oops >&2; echo ready; cat';
    const session = await fleet.sh(command, params);
    const ended = await fleet.sh('echo done; exit 3', { node: 'b', until: EXIT });
    const text = script({ gate: 'never' });
    const agent = await client.createAgent({ agentId: 'scripted', cwd: fleet.scratch.user, text });
    await nextEvent(agent, 'agent_started');
    for (const each of [session, ended, agent]) await fleet.copied(each);
    const [waiting, turn, output] = [
      session.wait(match('never'), FOREVER),
      agent.wait(FOREVER),
      outputOf(session),
    ];

    await failsWith(
      client.call('node.forget', { node: 'b' }),
      'invalid_lifecycle',
      'is still running',
    );
    await fleet.killMachine('b');
    await fleet.until('b', 'unreachable');
    expect(await session.refresh()).toMatchObject({ lifecycle: 'running', reachable: false });
    const forgetCalls = Array.from({ length: 6 }, () => client.call('node.forget', { node: 'b' }));
    expect(await Promise.all(forgetCalls)).toEqual(Array(6).fill({ lost: 2 }));

    expect(await waiting).toEqual({ kind: 'lost' });
    expect((await turn).outcome).toMatchObject({
      kind: 'settled',
      turnId: agent.turnId,
      phase: 'failed',
      code: 'agent_lost',
    });
    expectSameBytes(await output, `${numbers(30_000)}ready\n`);
    expect(await textOf(session, { stream: 'stderr' })).toBe('oops\n');
    expect(session.facts).toMatchObject({ lifecycle: 'lost', lostReason: 'node_gone' });
    expect(await eventSummaryOf(session)).toEqual(['1 created', '2 running', '3 lost']);
    expect((await allEvents(agent)).slice(-2)).toMatchObject([
      { type: 'failed' },
      { type: 'lost' },
    ]);
    expect([await ended.wait(EXIT), await textOf(ended)]).toEqual([
      { kind: 'exited', exitCode: 3 },
      'done\n',
    ]);
    expect(Object.keys(await fleet.listed())).toEqual(['a', 'c']);
    const { sessions, incomplete } = await client.call('session.list');
    expect([sessions.map(({ lifecycle }) => lifecycle), incomplete]).toEqual([
      ['lost', 'exited', 'lost'],
      undefined,
    ]);
    await failsWith(session.write('x'), 'invalid_lifecycle', 'was forgotten');

    expect(await fleet.sh(command, params)).toMatchObject({
      id: session.id,
      outcome: { kind: 'lost' },
    });
    expect((await client.session('doomed')).id).toBe(session.id);
    await fleet.sh('cat', { name: 'doomed' });
    expect((await session.close()).lifecycle).toBe('closed');
    expect(summarise(await collect(session.events({ after: 2 })))).toEqual(['3 lost', '4 closed']);
    await session.delete();
    await failsWith(session.refresh(), 'session_not_found');
    await failsWith(fleet.sh(command, params), 'session_not_found');
    expect(await collect(client.list())).toHaveLength(3);
    const lost = published.filter(({ type }) => type === 'lost').map(({ sessionId }) => sessionId);
    expect(lost.sort()).toEqual([agent.id, session.id]);
  });

  it('is forgotten automatically after the configured time, and its replicas expire', async () => {
    const settings = { ...QUICK, FLEET_FORGET_AFTER: '500ms' };
    const fleet = await ownFleet({ a: { LIMITS_RETENTION: '3s' }, b: {} }, { settings });
    const session = await fleet.sh('echo ready; cat', { node: 'b' });
    await fleet.copied(session);
    const published = await fleet.recordMessages();
    await fleet.killMachine('b');
    await eventually('the event', () => published.some(({ type }) => type === 'lost'));
    const { streams } = await fleet.raw.jetstreamManager();
    const held = async (stream) => (await streams.info(stream)).state.messages;
    await eventually(
      'the replicas to expire',
      async () => (await held('HOLDFAST_EVENTS')) + (await held('HOLDFAST_OUTPUT')) === 0,
    );
    await eventually(
      'the record to expire',
      async () => (await collect(fleet.client.list())).length === 0,
    );
    await failsWith(session.refresh(), 'session_not_found');
  });

  it('makes an unknown session unavailable, rather than not found, until it is forgotten', async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    await fleet.killMachine('b');
    await fleet.until('b', 'unreachable');
    const get = async () =>
      (await fleet.request('session.get', { sessionId: `term_${'0'.repeat(32)}` })).error;
    expect(await get()).toMatchObject({ code: 'unavailable', details: { node: 'b' } });
    await fleet.client.call('node.forget', { node: 'b' });
    expect((await get()).code).toBe('session_not_found');
  });

  it('reports the real cause itself if it returns before it is forgotten', async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    const session = await fleet.sh('echo ready; cat', { node: 'b' });
    const waiting = session.wait(EXIT, FOREVER);
    await fleet.killMachine('b');
    await fleet.until('b', 'unreachable');
    await fleet.nodes.a.restartSupervisor();
    expect((await fleet.listed()).b.state).toBe('unreachable');
    await fleet.nodes.b.startSupervisor();
    expect(await waiting).toEqual({ kind: 'lost' });
    expect(await session.refresh()).toMatchObject({ lostReason: 'keeper_died', reachable: true });
  });
});

describe('a subscriber that received events which were never replicated', () => {
  it('is still notified that the session is lost', async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    const session = await fleet.sh('sleep 600', { node: 'b', pty: false });
    await fleet.copied(session);
    await fleet.nats.kill();
    await fleet.nats.start({ jetStream: false });
    for (const title of 'xyz') await session.call('session.rename', { title });
    const events = session.events();
    for (let seq = 1; seq <= session.facts.lastSeq; seq++)
      expect((await events.next()).value.seq).toBe(seq);
    const next = events.next();
    await fleet.killMachine('b');
    await fleet.nats.kill();
    await fleet.nats.start();
    await fleet.until('b', 'unreachable');
    await fleet.client.call('node.forget', { node: 'b' });
    expect((await next).value).toMatchObject({ seq: 3, type: 'lost' });
  });
});

describe('a forgotten node that returns', () => {
  it('removes from the feed the events that it sent over a stalled connection', async () => {
    const fleet = await ownFleet({ a: {}, b: { proxied: true } }, { settings: QUICK });
    const { command, open } = gated(fleet, 'true', 'true');
    const session = await fleet.sh(command, { node: 'b', pty: false });
    await fleet.copied(session);
    const published = await fleet.recordMessages();
    fleet.nodes.b.proxy.stall();
    open();
    await fleet.until('b', 'unreachable');
    await fleet.client.call('node.forget', { node: 'b' });
    fleet.nodes.b.proxy.restore();
    await eventually('the session to close', () => published.some(({ type }) => type === 'closed'));
    await fleet.copied(session);
    expect(summarise((await fleet.client.call('session.feed')).events)).toEqual([
      '1 created',
      '2 running',
      '3 lost',
      '4 closed',
    ]);
  });

  it('under another name still ends its sessions', async () => {
    const fleet = await ownFleet({ a: {}, b: {} });
    const { b } = fleet.nodes;
    const session = await fleet.sh('cat', { node: 'b' });
    await b.killSupervisor('SIGTERM');
    expect(await fleet.client.call('node.forget', { node: 'b' })).toEqual({ lost: 1 });
    b.scratch.env.HOLDFAST_NODE = 'renamed';
    await b.startSupervisor();
    expect(summarise(await collect(session.events()))).toEqual([
      '1 created',
      '2 running',
      '3 lost',
      '4 closed',
    ]);
    expect(isRunning(session.facts.pid)).toBe(false);
  });

  const WAYS = {
    'after a partition': [({ proxy }) => proxy.cut(), ({ proxy }) => proxy.restore()],
    'after a stalled connection': [({ proxy }) => proxy.stall(), ({ proxy }) => proxy.restore()],
    'after a restart': [(node) => node.killSupervisor(), (node) => node.startSupervisor()],
  };

  it.each(Object.keys(WAYS))(
    '%s ends its sessions, consistently with the published events',
    async (way) => {
      const fleet = await ownFleet(
        { a: {}, b: { proxied: true, AGENTS: agentsSetting() } },
        { settings: QUICK },
      );
      const { client, nodes } = fleet;
      const [leave, comeBack] = WAYS[way];
      const { command, open } = gated(fleet, 'true', 'echo unseen');
      const start = (text) => fleet.sh(text, { node: 'b', pty: false });
      const [running, exiting, closed, deleted] = await Promise.all(
        ['cat', command, 'cat', 'cat'].map(start),
      );
      const finished = await fleet.sh('exit 5', { node: 'b', until: EXIT });
      const agent = await client.createAgent({
        agentId: 'scripted',
        cwd: fleet.scratch.user,
        text: script({ gate: 'never' }),
      });
      await nextEvent(agent, 'agent_started');
      for (const each of [running, exiting, closed, deleted, finished, agent])
        await fleet.copied(each);
      const published = await fleet.recordMessages();

      await leave(nodes.b);
      await fleet.until('b', 'unreachable');
      open();
      await eventually('the exit', () => !isRunning(exiting.facts.pid));
      expect(await client.call('node.forget', { node: 'b' })).toEqual({ lost: 5 });
      await Promise.all([closed.close(), deleted.delete()]);
      expect(isRunning(running.facts.pid)).toBe(true);
      const agentEvents = await eventSummaryOf(agent);

      await comeBack(nodes.b);
      const lost = [running, exiting, closed, agent];
      for (const session of lost) {
        await eventually('the session to close', async () => {
          const { reachable, lifecycle } = await session.refresh();
          return reachable && lifecycle === 'closed';
        });
        expect(session.facts.lostReason).toBe('node_gone');
      }
      await eventually(
        'the processes to end',
        () => [...lost, deleted].flatMap(processesOf).length === 0,
      );
      await eventually(
        'the directory to be removed',
        () => !existsSync(nodes.b.directoryOf(deleted)),
      );
      for (const restart of [false, true]) {
        if (restart) await nodes.b.restartSupervisor();
        for (const session of [running, exiting, closed])
          expect(await eventSummaryOf(session)).toEqual([
            '1 created',
            '2 running',
            '3 lost',
            '4 closed',
          ]);
        expect(await eventSummaryOf(agent)).toEqual([
          ...agentEvents,
          `${agentEvents.length + 1} closed`,
        ]);
        expect(await textOf(exiting)).toBe('ready\nunseen\n');
        expect(await finished.refresh()).toMatchObject({
          lifecycle: 'exited',
          exitCode: 5,
          reachable: true,
        });
        await failsWith(deleted.refresh(), 'session_not_found');
        expect(await collect(client.list())).toHaveLength(5);
      }
      expect((await agent.wait()).outcome).toMatchObject({ kind: 'settled', turnId: agent.turnId });
      expect((await agent.call('agent.export')).items.length).toBeGreaterThan(0);
      for (const { id } of [running, exiting, closed])
        expect(summarise(published.filter(({ sessionId }) => sessionId === id))).toEqual([
          '3 lost',
          '4 closed',
        ]);
      expect((await fleet.sh('exit 1', { node: 'b', until: EXIT })).outcome.exitCode).toBe(1);
    },
  );
});
