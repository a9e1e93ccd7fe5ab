// Tests session placement, routing and draining across several nodes.
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { agentsSetting, asked, ended, received, script, shell } from '../../support/agents.js';
import { holdfast } from '../../support/fixtures.js';
import { Fleet, ownFleet } from '../../support/fleet.js';
import { eventually } from '../../support/processes.js';
import { collect, EXIT, failsWith, match } from '../../support/sessions.js';

const nodesOf = (sessions) =>
  sessions
    .map(({ facts }) => facts.node)
    .sort()
    .join('');
const times = (count, make) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

describe('three nodes', () => {
  const fleet = new Fleet();
  const missing = { absent: { command: 'no-such-agent' } };
  beforeAll(async () => {
    await fleet.start(
      {
        a: { LABELS: 'zone=x', AGENTS: JSON.stringify({ ...missing, scripted: missing.absent }) },
        b: { LABELS: 'zone=x,gpu=yes' },
        c: { LABELS: 'zone=y', AGENTS: agentsSetting() },
      },
      { settings: { LIMITS_SESSIONS: 4 } },
    );
  });
  afterEach(async () => {
    for (const { sessionId } of await collect(fleet.client.list({ archiveState: 'all' })))
      await fleet.client.call('session.delete', { sessionId });
  });
  afterAll(() => fleet.stop());

  /** Sends 24 requests, which are spread over the nodes. They miss a node about once in 5,000 runs. */
  const everywhere = (method, params) => times(24, () => fleet.request(method, params));

  it('each return the same node list, with loads', async () => {
    await fleet.sh('cat', { node: 'b' });
    for (const { result } of await everywhere('node.list')) {
      expect(result.nodes).toMatchObject([
        { node: 'a', state: 'up', sessions: 0, capacity: 4, labels: { zone: 'x' }, agents: [] },
        { node: 'b', sessions: 1 },
        { node: 'c', sessions: 0, agents: ['scripted'] },
      ]);
    }
  });

  it('place a session on the least loaded node', async () => {
    const heartbeats = await fleet.recordMessages('holdfast.presence');
    await Promise.all(['a', 'a', 'a', 'c', 'c', 'c'].map((node) => fleet.sh('cat', { node })));
    const reportedLoad = (node) =>
      heartbeats.findLast(({ report }) => report?.node === node)?.report.sessions;
    await eventually(
      'the heartbeats',
      () => reportedLoad('a') === 3 && reportedLoad('b') === 0 && reportedLoad('c') === 3,
    );
    expect(nodesOf([await fleet.sh('cat'), await fleet.sh('cat')])).toBe('bb');
  });

  it('honour node and nodeLabels', async () => {
    expect(nodesOf(await times(3, () => fleet.sh('cat', { nodeLabels: { gpu: 'yes' } })))).toBe(
      'bbb',
    );
    expect(nodesOf(await times(5, () => fleet.sh('cat', { nodeLabels: { zone: 'x' } })))).toBe(
      'aaaab',
    );
    await failsWith(fleet.sh('cat', { nodeLabels: { zone: 'x' } }), 'capacity_exceeded');
    await failsWith(
      fleet.sh('cat', { node: 'c', nodeLabels: { zone: 'x' } }),
      'not_found',
      'node.list',
    );
    await failsWith(fleet.sh('cat', { node: 'd' }), 'not_found');
  });

  it('fill exactly their capacity in a burst, and still replay a retried start', async () => {
    const start = (index) =>
      fleet.request('terminal.start', { argv: ['cat'], idempotencyKey: `burst${index}` });
    const replies = await times(20, start);
    expect(
      replies
        .flatMap(({ result }) => result?.session.node ?? [])
        .sort()
        .join(''),
    ).toBe('aaaabbbbcccc');
    expect(replies.flatMap(({ error }) => error?.code ?? [])).toEqual(
      Array(8).fill('capacity_exceeded'),
    );
    const index = replies.findIndex(({ ok }) => ok);
    const { sessionId } = replies[index].result.session;
    for (const { result } of await times(24, () => start(index)))
      expect(result).toMatchObject({ replayed: true, session: { sessionId } });
  });

  it('create one session for an idempotency key that reaches all three at once', async () => {
    const taken = async () => {
      const stats = await collect(await fleet.raw.services.client().stats('holdfast'));
      return Object.fromEntries(
        stats.map(({ metadata, endpoints }) => [metadata.node, endpoints[0].num_requests]),
      );
    };
    const before = await taken();
    const params = { argv: ['cat'], idempotencyKey: 'once', name: 'once' };
    const replies = await times(48, () => fleet.request('terminal.start', params));
    const after = await taken();
    expect(['a', 'b', 'c'].filter((node) => after[node] > before[node])).toHaveLength(3);
    expect(replies.filter(({ result }) => !result.replayed)).toHaveLength(1);
    expect(await collect(fleet.client.list())).toHaveLength(1);
    for (const { error } of await everywhere('terminal.start', { ...params, argv: ['true'] }))
      expect(error.code).toBe('idempotency_conflict');
  });

  it('create one session per name, and resolve the name to the newest session from any node', async () => {
    const start = (node) => fleet.request('terminal.start', { argv: ['cat'], name: 'one', node });
    for (let round = 0; round < 5; round++) {
      const [winner, ...losers] = (await Promise.all(['a', 'b', 'c'].map(start))).sort(
        (x, y) => y.ok - x.ok,
      );
      const { sessionId } = winner.result.session;
      expect(losers).toMatchObject(
        Array(2).fill({ error: { code: 'name_taken', details: { sessionId } } }),
      );
      await fleet.client.call('session.close', { sessionId: 'one' });
      for (const { result } of await everywhere('session.get', { sessionId: 'one' }))
        expect(result.session).toMatchObject({ sessionId, lifecycle: 'closed' });
    }
  });

  it('replay a retried start whose name now belongs to a later session', async () => {
    const params = { argv: ['true'], name: 'reused', idempotencyKey: 'first', until: EXIT };
    const { session } = (await fleet.request('terminal.start', params)).result;
    const [holder, other] = ['a', 'b', 'c'].filter((node) => node !== session.node);
    await fleet.sh('cat', { name: 'reused', node: holder });
    await Promise.all(
      [other, other, session.node, session.node].map((node) => fleet.sh('cat', { node })),
    );
    for (const { result } of await everywhere('terminal.start', params))
      expect(result).toMatchObject({ replayed: true, session: { sessionId: session.sessionId } });
  });

  it('do not apply a retried delete to a later session of the same name on another node', async () => {
    const params = { sessionId: 'twice', idempotencyKey: 'delete' };
    await fleet.sh('cat', { name: 'twice', node: 'a' });
    await fleet.client.call('session.delete', params);
    const later = await fleet.sh('cat', { name: 'twice', node: 'b' });
    for (const { result } of await everywhere('session.delete', params))
      expect(result.replayed).toBe(true);
    expect((await later.refresh()).lifecycle).toBe('running');
  });

  it("hide one owner's sessions from another owner on every node", async () => {
    const { id } = await fleet.sh('cat', { name: 'mine' });
    for (const sessionId of [id, 'mine']) {
      const replies = await times(12, () =>
        fleet.request('session.get', { sessionId }, { owner: 'other' }),
      );
      expect(new Set(replies.map(({ error }) => error?.code))).toEqual(
        new Set(['session_not_found']),
      );
    }
  });

  it('merge their lists, newest first, page by page', async () => {
    const ids = [];
    for (const [index, node] of [...'abccbaaabc'].entries()) {
      const labels = { odd: String(index % 2) };
      ids.unshift((await fleet.sh('true', { node, labels, until: EXIT })).id);
    }
    const listed = async (filter) =>
      (await collect(fleet.client.list(filter))).map(({ sessionId }) => sessionId);
    for (const limit of [1, 3, 100]) expect(await listed({ limit })).toEqual(ids);
    expect(await listed({ limit: 2, labels: { odd: '1' } })).toEqual(
      ids.filter((_, index) => index % 2 === 0),
    );
  });

  it('cancel a wait on one node when the abort reaches another', async () => {
    const session = await fleet.sh('cat', { node: 'a' });
    for (let round = 0; round < 6; round++) {
      const waiting = fleet.request('terminal.wait', {
        sessionId: session.id,
        until: match('x'),
        requestId: 'r',
      });
      await eventually(
        'the wait',
        async () => (await session.refresh()).attention === 'agent_wait',
      );
      expect((await fleet.request('session.abort', { requestId: 'r' })).result.aborted).toBe(true);
      expect((await waiting).result.outcome.kind).toBe('cancelled');
    }
  });

  it('run an agent where it is installed, with a prompt that was sent in chunks', async () => {
    const { agents } = await fleet.client.call('agent.catalog');
    expect(agents.toSorted((x, y) => y.installed - x.installed)).toMatchObject([
      { agentId: 'scripted', nodes: ['c'], installed: true },
      { agentId: 'absent', nodes: ['a'], installed: false },
    ]);
    const text = 'long '.repeat(200_000);
    const agent = await fleet.client.createAgent({
      agentId: 'scripted',
      cwd: fleet.scratch.user,
      text,
    });
    expect(agent.facts.node).toBe('c');
    await ended(agent, agent.turnId, 'completed');
    expect(received(agent, 'session/prompt')[0].params.prompt[0].text === text).toBe(true);
    const { actionId } = await asked(agent, await agent.prompt(script(shell('x'))));
    for (const { result } of await everywhere('agent.actions'))
      expect(result.actions).toMatchObject([{ actionId }]);
    await failsWith(
      fleet.client.createAgent({ agentId: 'scripted', node: 'b' }),
      'not_found',
      'agent.catalog',
    );
  });

  it('respond to service discovery', async () => {
    const services = await collect(await fleet.raw.services.client().info('holdfast'));
    expect(services.map(({ metadata }) => metadata.node).sort()).toEqual(['a', 'b', 'c']);
    expect(services[0].endpoints[0]).toEqual({
      name: 'commands',
      subject: 'holdfast.cmd.*.any.>',
      queue_group: 'holdfast',
    });
    const { id } = services[1];
    expect(await collect(await fleet.raw.services.client().ping('holdfast', id))).toMatchObject([
      { id },
    ]);
  });
});

describe('a draining node', () => {
  it('sends new sessions elsewhere, keeps its own, and stays draining across a restart', async () => {
    const fleet = await ownFleet({ a: {}, b: {} });
    const cli = (...args) =>
      holdfast(fleet.scratch, [...args, '--nats', fleet.url, '--owner', 'me']);
    const own = await fleet.sh('cat', { node: 'a', idempotencyKey: 'k' });
    const draining = cli('node', 'drain', 'a', '--wait');
    await fleet.until('a', 'draining');
    await fleet.nodes.a.restartSupervisor();
    expect((await cli('node', 'ls')).stdout).toMatch(/^a +draining +1\/2048 .*\nb +up +0\/2048 /m);
    expect(nodesOf(await times(8, () => fleet.sh('cat')))).toBe('bbbbbbbb');
    expect((await fleet.request('terminal.start', { node: 'a' })).error).toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('a is draining'),
    });
    expect((await fleet.sh('cat', { node: 'a', idempotencyKey: 'k' })).id).toBe(own.id);
    expect(draining.child.exitCode).toBe(null);
    await own.write({ eof: true });
    expect(await draining).toMatchObject({
      status: 0,
      stdout: 'a is draining, with 0 sessions.\n',
    });
    await cli('node', 'resume', 'a');
    expect((await cli('start', '--node', 'a', '--name', 'back')).status).toBe(0);
    expect((await cli('ls')).stdout).toMatch(/NODE.*\n\w+ +back +a +running/);
    expect(await cli('node', 'drain', 'z')).toMatchObject({
      stderr: expect.stringContaining('no node "z"'),
    });
  });
});
