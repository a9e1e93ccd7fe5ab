// Tests node name ownership, and recovery when JetStream loses its data.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { eventually } from '../../support/processes.js';
import { collect, EXIT, failsWith, match, textOf } from '../../support/sessions.js';
import { newWorkspace } from '../../support/workspaces.js';

describe("a node's name", () => {
  it.each([true, false])('is refused to a second supervisor (JetStream: %s)', async (jetStream) => {
    const fleet = await ownFleet({ a: {} });
    const session = await fleet.sh('cat');
    await fleet.nats.kill();
    await fleet.nats.start({ jetStream });
    await session.refresh();
    await expect(fleet.add('a', {}, 'second')).rejects.toThrow(/named a is already.*--node/);
    expect((await session.write({ text: 'x', until: match('x') })).outcome.kind).toBe(
      'condition_met',
    );
  });

  it('goes to one of three that start at once', async () => {
    const fleet = await ownFleet({ a: {} });
    await Promise.allSettled(['x', 'y', 'z'].map((key) => fleet.add('same', {}, key)));
    const left = () =>
      ['x', 'y', 'z'].filter((key) => fleet.nodes[key].supervisor.exitCode === null);
    await eventually('two supervisors to exit', () => left().length < 2);
    expect((await fleet.sh('true', { node: 'same' })).facts.node).toBe('same');
    expect(left()).toHaveLength(1);
  });

  it("stays reserved for an unreachable node's sessions, unless the new node is set to replace it", async () => {
    const fleet = await ownFleet({ a: {} });
    const session = await fleet.sh('echo ready; cat');
    await fleet.copied(session);
    await fleet.killMachine('a');
    await expect(fleet.add('a', {}, 'second')).rejects.toThrow(
      /1 unfinished session.*node forget a/,
    );
    await fleet.add('a', { FLEET_REPLACE: true }, 'third');
    expect(await session.refresh()).toMatchObject({ lifecycle: 'lost', lostReason: 'node_gone' });
    await fleet.nodes.third.killSupervisor();
    await fleet.add('a', {}, 'fourth');
    expect(await textOf(session)).toBe('ready\n');
  });

  it('can change, and losing node.json loses no session', async () => {
    const fleet = await ownFleet({ a: {}, b: {} });
    const { b } = fleet.nodes;
    const session = await fleet.sh('cat', { node: 'b', name: 'kept' });
    await fleet.copied(session);
    b.scratch.env.HOLDFAST_NODE = 'renamed';
    await b.restartSupervisor();
    await fleet.until('b', undefined);
    await b.killSupervisor('SIGTERM');
    writeFileSync(b.scratch.layout.nodeFile, '{');
    await expect(b.startSupervisor()).rejects.toThrow(/node.json can't be read.*Remove it/);
    rmSync(b.scratch.layout.nodeFile);
    await b.startSupervisor();
    for (let round = 0; round < 12; round++) {
      const { result } = await fleet.request('session.get', {
        sessionId: round % 2 ? 'kept' : session.id,
      });
      expect(result.session).toMatchObject({
        node: 'renamed',
        lifecycle: 'running',
        reachable: true,
      });
    }
    await failsWith(fleet.sh('cat', { node: 'a', name: 'kept' }), 'name_taken');
  });
});

describe("JetStream's session data", () => {
  const STREAMS = ['EVENTS', 'OUTPUT'].map((name) => `HOLDFAST_${name}`);
  const BUCKETS = ['SESSIONS', 'NAMES', 'KEYS', 'NODES'].map((name) => `KV_HOLDFAST_${name}`);

  it.each(['delete', 'purge'])('is restored after a %s, including claims', async (how) => {
    const fleet = await ownFleet({ a: {}, b: {}, c: {} }, { settings: QUICK });
    const keyed = { pty: false, idempotencyKey: 'k' };
    const running = await fleet.sh('echo ready; cat', { ...keyed, name: 'kept' });
    const { node } = running.facts;
    const finished = await fleet.sh('echo over', { node, until: EXIT });
    for (const each of [running, finished]) await fleet.copied(each);
    await fleet.nodes[node].killSupervisor('SIGTERM');
    await fleet.nodes[node].startSupervisor();
    const { streams } = await fleet.raw.jetstreamManager();
    for (const stream of [...STREAMS, ...BUCKETS]) await streams[how](stream);

    const others = ['a', 'b', 'c'].filter((each) => each !== node);
    await Promise.all(
      others.map((other) =>
        failsWith(fleet.sh('cat', { name: 'kept', node: other }), 'name_taken'),
      ),
    );
    for (let round = 0; round < 6; round++)
      expect((await fleet.sh('echo ready; cat', { ...keyed, name: 'kept' })).id).toBe(running.id);
    await fleet.copied(running);
    await eventually(
      'all output to be replicated',
      async () => (await streams.info('HOLDFAST_OUTPUT')).state.messages === 2,
    );
    await fleet.copied(finished);
    await fleet.killMachine(node);
    await fleet.until(node, 'unreachable');
    expect([await textOf(running), await textOf(finished)]).toEqual(['ready\n', 'over\n']);
    expect(await collect(fleet.client.list())).toHaveLength(2);
  });

  it.each(['delete', 'purge'])(
    'keeps starts idempotent after a %s of only the idempotency keys',
    async (how) => {
      const fleet = await ownFleet({ a: {}, b: {}, c: {} });
      const start = () => fleet.sh('cat', { idempotencyKey: 'k' });
      const { id } = await start();
      await (await fleet.raw.jetstreamManager()).streams[how]('KV_HOLDFAST_KEYS');
      for (const again of await Promise.all(Array.from({ length: 12 }, start)))
        expect(again.id).toBe(id);
    },
  );

  it('is not needed for a starting node to know that a peer is missing', async () => {
    const fleet = await ownFleet({ a: {}, b: {} });
    const { id: sessionId } = await fleet.sh('cat', { node: 'b' });
    await fleet.sh('true', { node: 'a', name: 'job', until: EXIT });
    await fleet.sh('cat', { node: 'b', name: 'job' });
    const { workspaceId } = await newWorkspace(fleet, {}, { node: 'b' });
    const { nodeFile } = fleet.nodes.a.scratch.layout;
    await eventually(
      'node a to record node b',
      () => JSON.parse(readFileSync(nodeFile, 'utf8')).peers,
    );
    await fleet.nodes.b.killSupervisor();
    await fleet.nats.kill();
    await fleet.nats.start({ jetStream: false });
    await fleet.nodes.a.restartSupervisor();
    await fleet.reopen();
    for (const call of [
      ['session.get', { sessionId }],
      ['session.get', { sessionId: 'job' }],
      ['workspace.files', { workspaceId }],
      ['workspace.create', { displayName: 'on b', path: '/only/on/b' }],
      ['terminal.start', { node: 'b' }],
      ['agent.create', { agentId: 'only-on-b' }],
    ]) {
      expect((await fleet.request(...call)).error).toMatchObject({
        code: 'unavailable',
        details: { node: 'b' },
      });
    }
    for (const action of ['drain', 'forget']) {
      const reply = await fleet.raw.request(`holdfast.admin.node.${action}`, '{"node":"b"}');
      expect(reply.json().error).toMatchObject({ code: 'unavailable', details: { node: 'b' } });
    }
    for (const method of ['session.list', 'workspace.list', 'agent.actions'])
      expect((await fleet.request(method, {})).result.incomplete).toBe(true);
  });

  it('is not needed to reach, list or start sessions on any node', async () => {
    const fleet = await ownFleet({ a: {}, b: {}, c: {} });
    const sessions = await Promise.all(
      ['a', 'b', 'c'].map((node) => fleet.sh('cat', { node, name: node, pty: false })),
    );
    await fleet.nats.kill();
    await fleet.nats.start({ jetStream: false });
    await fleet.nodes.c.restartSupervisor();
    await fleet.reopen();
    await eventually(
      'the nodes',
      async () => Object.values(await fleet.listed()).filter(({ silent }) => !silent).length === 3,
    );
    for (const { id, facts } of sessions) {
      for (const sessionId of [id, facts.name, id, facts.name]) {
        const { result } = await fleet.request('terminal.write', {
          sessionId,
          text: 'x',
          until: match('x'),
        });
        expect(result).toMatchObject({
          outcome: { kind: 'condition_met' },
          session: { sessionId: id },
        });
      }
    }
    expect((await fleet.request('terminal.start', { argv: ['true'], node: 'b' })).ok).toBe(true);
    expect(await collect(fleet.client.list())).toHaveLength(4);
    await failsWith(fleet.client.session('nobody'), 'session_not_found');
  });
});
