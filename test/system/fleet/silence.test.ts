// Nodes that are cut off, killed, forgotten, and come back.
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
const story = (events) => events.map(({ seq, type }) => `${seq} ${type}`);
const storyOf = async (session) => story(await allEvents(session));

/** Prints, waits for a file to appear, and goes on. */
function gated(fleet, before, after) {
  const gate = fleet.scratch.path(`gate${Math.random()}`);
  const command = `${before}; echo ready; until [ -e ${gate} ]; do sleep 0.05; done; ${after}`;
  return { command, open: () => writeFileSync(gate, '') };
}

describe('a node that is cut off', () => {
  it.each(['cut', 'stall'])(
    'is read from its copies, and goes on when it returns (%s)',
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
      const heard = await fleet.overhear();

      proxy[how]();
      open();
      await fleet.until('b', 'unreachable');
      const away = { incomplete: true, session: { lifecycle: 'running', reachable: false } };
      const { client } = fleet;
      const sessionId = 'far';
      const [got, told, read, listed] = await Promise.all([
        client.call('session.get', { sessionId }),
        client.call('session.events', { sessionId }),
        client.call('terminal.read', { sessionId, tailLines: 2 }),
        client.call('session.list'),
      ]);
      expect([got, told, read]).toMatchObject([away, away, { ...away, text: '20000\nready\n' }]);
      expect(got.session.nextActions).toEqual(['session.get', 'session.events', 'terminal.read']);
      expect(story(told.events)).toEqual(['1 created', '2 running']);
      expect(listed).toMatchObject({ incomplete: true, sessions: [away.session] });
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

      proxy.mend();
      await fleet.until('b', 'up');
      expect(await client.call('session.get', { sessionId })).toEqual({
        session: expect.objectContaining({ reachable: true, pid: session.facts.pid }),
      });
      await session.write('\n');
      expect(await waiting).toEqual({ kind: 'exited', exitCode: 7 });
      expectSameBytes(await output, `${numbers(20_000)}ready\nmeanwhile\n`);
      await session.close();
      expect(story(await events)).toEqual(await storyOf(session));
      expect(heard.filter(({ type }) => type === 'lost')).toEqual([]);
    },
  );

  it.each(['commands', 'bulk'])(
    "says so, and drops no reply, while its shard's %s connection is not yet back",
    async (use) => {
      const fleet = await ownFleet({ a: {}, b: { proxied: true } }, { settings: QUICK });
      const { proxy } = fleet.nodes.b;
      const session = await fleet.sh('seq 20000; echo ready; cat', { node: 'b', pty: false });
      proxy.cut();
      await fleet.until('b', 'unreachable');
      proxy.refused = new RegExp(`shard 0 ${use}`);
      proxy.mend();
      await fleet.until('b', 'up');
      expect((await fleet.request('terminal.read', { sessionId: session.id })).error).toMatchObject(
        { code: 'unavailable', details: { node: 'b' } },
      );
      proxy.refused = undefined;
      expect((await session.read()).text).toBe(`${numbers(20_000)}ready\n`);
    },
  );

  it('holds its own absence against nobody', async () => {
    const settings = { ...QUICK, FLEET_FORGET_AFTER: '1s' };
    const fleet = await ownFleet({ a: { proxied: true, ...settings }, b: QUICK });
    const session = await fleet.sh('cat', { node: 'b' });
    fleet.nodes.a.proxy.cut();
    await fleet.until('a', 'unreachable');
    fleet.nodes.a.proxy.mend();
    await fleet.until('a', 'up');
    expect((await session.refresh()).lifecycle).toBe('running');
    expect(fleet.nodes.a.log).not.toMatch(/unreachable|forgotten/);
  });

  it("gives a follower no gap for what only the node's disk has", async () => {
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
    // Its time runs out before the node is unreachable.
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
    fleet.nodes.b.proxy.mend();
    for (const output of outputs) expectSameBytes(await output, all);
  });
});

describe('a node that is killed with its keepers', () => {
  it('keeps its sessions running until it is forgotten, and then they are lost, once', async () => {
    const fleet = await ownFleet(
      { a: {}, b: { AGENTS: agentsSetting() }, c: {} },
      { settings: QUICK },
    );
    const { client } = fleet;
    const heard = await fleet.overhear();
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
    const forgettings = Array.from({ length: 6 }, () => client.call('node.forget', { node: 'b' }));
    expect(await Promise.all(forgettings)).toEqual(Array(6).fill({ lost: 2 }));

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
    expect(await storyOf(session)).toEqual(['1 created', '2 running', '3 lost']);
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
    expect(story(await collect(session.events({ after: 2 })))).toEqual(['3 lost', '4 closed']);
    await session.delete();
    await failsWith(session.refresh(), 'session_not_found');
    await failsWith(fleet.sh(command, params), 'session_not_found');
    expect(await collect(client.list())).toHaveLength(3);
    const lost = heard.filter(({ type }) => type === 'lost').map(({ sessionId }) => sessionId);
    expect(lost.sort()).toEqual([agent.id, session.id]);
  });

  it('is forgotten by itself after the time that is set, and its copies expire', async () => {
    const settings = { ...QUICK, FLEET_FORGET_AFTER: '500ms' };
    const fleet = await ownFleet({ a: { LIMITS_RETENTION: '3s' }, b: {} }, { settings });
    const session = await fleet.sh('echo ready; cat', { node: 'b' });
    await fleet.copied(session);
    const heard = await fleet.overhear();
    await fleet.killMachine('b');
    await eventually('the event', () => heard.some(({ type }) => type === 'lost'));
    const { streams } = await fleet.raw.jetstreamManager();
    const held = async (stream) => (await streams.info(stream)).state.messages;
    await eventually(
      'the copies to go',
      async () => (await held('HOLDFAST_EVENTS')) + (await held('HOLDFAST_OUTPUT')) === 0,
    );
    await eventually(
      'the record to go',
      async () => (await collect(fleet.client.list())).length === 0,
    );
    await failsWith(session.refresh(), 'session_not_found');
  });

  it('may have a session that the copies lack, until it is forgotten', async () => {
    const fleet = await ownFleet({ a: {}, b: {} }, { settings: QUICK });
    await fleet.killMachine('b');
    await fleet.until('b', 'unreachable');
    const get = async () =>
      (await fleet.request('session.get', { sessionId: `term_${'0'.repeat(32)}` })).error;
    expect(await get()).toMatchObject({ code: 'unavailable', details: { node: 'b' } });
    await fleet.client.call('node.forget', { node: 'b' });
    expect((await get()).code).toBe('session_not_found');
  });

  it('tells the truth itself if it returns before it is forgotten', async () => {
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

describe('a follower that has had events which were never copied', () => {
  it('still hears that the session is lost', async () => {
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
  it('takes out of the feed what it had sent into a stalled connection', async () => {
    const fleet = await ownFleet({ a: {}, b: { proxied: true } }, { settings: QUICK });
    const { command, open } = gated(fleet, 'true', 'true');
    const session = await fleet.sh(command, { node: 'b', pty: false });
    await fleet.copied(session);
    const heard = await fleet.overhear();
    fleet.nodes.b.proxy.stall();
    open();
    await fleet.until('b', 'unreachable');
    await fleet.client.call('node.forget', { node: 'b' });
    fleet.nodes.b.proxy.mend();
    await eventually('its close', () => heard.some(({ type }) => type === 'closed'));
    await fleet.copied(session);
    expect(story((await fleet.client.call('session.feed')).events)).toEqual([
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
    expect(story(await collect(session.events()))).toEqual([
      '1 created',
      '2 running',
      '3 lost',
      '4 closed',
    ]);
    expect(isRunning(session.facts.pid)).toBe(false);
  });

  const WAYS = {
    'from behind a cut': [({ proxy }) => proxy.cut(), ({ proxy }) => proxy.mend()],
    'from a stalled connection': [({ proxy }) => proxy.stall(), ({ proxy }) => proxy.mend()],
    'with a restart': [(node) => node.killSupervisor(), (node) => node.startSupervisor()],
  };

  it.each(Object.keys(WAYS))('%s ends its sessions, and contradicts nothing', async (way) => {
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
    const heard = await fleet.overhear();

    await leave(nodes.b);
    await fleet.until('b', 'unreachable');
    open();
    await eventually('the exit', () => !isRunning(exiting.facts.pid));
    expect(await client.call('node.forget', { node: 'b' })).toEqual({ lost: 5 });
    await Promise.all([closed.close(), deleted.delete()]);
    expect(isRunning(running.facts.pid)).toBe(true);
    const agentsStory = await storyOf(agent);

    await comeBack(nodes.b);
    const lost = [running, exiting, closed, agent];
    for (const session of lost) {
      await eventually('its close', async () => {
        const { reachable, lifecycle } = await session.refresh();
        return reachable && lifecycle === 'closed';
      });
      expect(session.facts.lostReason).toBe('node_gone');
    }
    await eventually(
      'the processes to end',
      () => [...lost, deleted].flatMap(processesOf).length === 0,
    );
    await eventually('the directory to go', () => !existsSync(nodes.b.directoryOf(deleted)));
    for (const restart of [false, true]) {
      if (restart) await nodes.b.restartSupervisor();
      for (const session of [running, exiting, closed])
        expect(await storyOf(session)).toEqual(['1 created', '2 running', '3 lost', '4 closed']);
      expect(await storyOf(agent)).toEqual([...agentsStory, `${agentsStory.length + 1} closed`]);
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
      expect(story(heard.filter(({ sessionId }) => sessionId === id))).toEqual([
        '3 lost',
        '4 closed',
      ]);
    expect((await fleet.sh('exit 1', { node: 'b', until: EXIT })).outcome.exitCode).toBe(1);
  });
});
