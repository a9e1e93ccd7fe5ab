// The tasks that an agent starts with Holdfast's own tools, and the calls that the gate rejects.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { SocketTransport } from '../../../src/client/socket-transport.js';
import { METHODS } from '../../../src/protocol/methods.js';
import { taskSuffix } from '../../../src/protocol/own-tools.js';
import {
  agentsSetting,
  asked,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  open,
  own,
  processesOf,
  ran,
  received,
  script,
  shell,
  turn,
} from '../../support/agents.js';
import { ownStack, runProgram, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually, isRunning } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { eventsOf, failsWith } from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';
import { VALID_PARAMS } from '../../support/valid-params.js';

const read = [dirname(dirname(process.execPath)), `${ROOT}test/support`];
const settings = {
  AGENTS: agentsSetting(),
  LIMITS_TASKS: 4,
  SANDBOX_PROFILES: JSON.stringify({ agents: { read } }),
};
const stack = sharedStack({ settings: { ...settings, ...TWO_SHARDS } });
const YOLO = { approvalMode: 'yolo' };
const tasksOf = async (agent) => (await agent.call('task.list', {})).tasks;
const exists = (agent, name) => existsSync(`${agent.facts.cwd}/${name}`);
const server = (session, command = 'echo serving; sleep 600') =>
  own('start', { session, command, until: [{ kind: 'match', pattern: 'serving' }] });

/** An agent in mid-turn, with `raw` to call its socket directly, as any program that it runs could. */
async function withSocket(params, on = stack) {
  const agent = await newAgent(on, {
    text: script({ touch: 'begun' }, { gate: 'end' }),
    ...params,
  });
  await eventually('the turn', () => exists(agent, 'begun'));
  return Object.assign(agent, { raw: socketOf(agent, on) });
}

function socketOf(agent, on = stack) {
  const transport = new SocketTransport(`${on.directoryOf(agent)}/shell/tools.sock`);
  return async (method, params = {}) => {
    const { result, error } = await transport.request('', method, params);
    if (error) throw error;
    return result;
  };
}

describe('a terminal, a monitor and a child agent', () => {
  it('are listed with their output, and each ends when it is cancelled', async () => {
    const parent = await newAgent(stack, { ...YOLO, env: { GREETING: 'hi' } });
    await turn(
      parent,
      script(
        server(
          'web',
          "trap 'exit 0' HUP TERM; echo $GREETING; echo serving; printf half; while :; do sleep 0.1; done",
        ),
        own('monitor', { session: 'web', condition: { kind: 'path_exists', path: 'never' } }),
        own('monitor', { session: 'web', condition: { kind: 'path_exists', path: '.' } }),
        own('start', { session: 'bad', command: 'printf oops; exit 3', until: [{ kind: 'exit' }] }),
        own('agent_start', {
          session: 'helper',
          prompt: script({ report: 'GREETING' }, { gate: 'never' }),
          timeoutMs: 0,
        }),
      ),
    );
    const all = await eventually('the match', async () => {
      const tasks = await tasksOf(parent);
      return tasks[2].state === 'completed' && tasks;
    });
    expect(all.map(({ kind, state, exitCode }) => [kind, state, exitCode])).toEqual([
      ['child_agent', 'running', undefined],
      ['background_shell', 'failed', 3],
      ['monitor', 'completed', undefined],
      ['monitor', 'running', undefined],
      ['background_shell', 'running', undefined],
    ]);
    const [helper, bad, matched, watching, web] = all;
    const first = await parent.call('task.list', { limit: 3 });
    expect([
      ...first.tasks,
      ...(await parent.call('task.list', { page: first.nextPage })).tasks,
    ]).toEqual(all);
    expect(
      (await stack.client.call('session.list', { parentId: parent.id })).sessions.map(
        ({ sessionId }) => sessionId,
      ),
    ).toEqual([helper, bad, web].map(({ taskId }) => taskId));
    const outputOf = async ({ taskId }) => (await parent.call('task.get', { taskId })).output;
    await eventually('the answer', async () => (await outputOf(helper)) === 'hi');
    expect(await outputOf(web)).toBe('hi\nserving\nhalf');

    const historyOf = async ({ taskId }) => {
      const events = [];
      for (let page; !page || page.hasMore; events.push(...page.events))
        page = await parent.call('task.events', { taskId, limit: 1, after: page?.cursor });
      return events.map(({ type, data }) => data.text ?? data.reason ?? type);
    };
    expect([await historyOf(bad), await historyOf(matched)]).toEqual([
      ['created', 'running', 'oops', 'exited'],
      ['matched'],
    ]);

    const { pid } = (await stack.client.session(web.taskId)).facts;
    for (const { taskId } of [watching, helper, web]) {
      const { operationId, task } = await parent.call('task.cancel', { taskId });
      expect([
        task.state,
        (await parent.call('session.operation', { operationId })).operation,
      ]).toEqual(['cancelled', { operationId, type: 'cancel_task', status: 'completed' }]);
    }
    expect([isRunning(pid), processesOf({ id: helper.taskId })]).toEqual([false, []]);
    expect((await parent.call('task.cancel', { taskId: bad.taskId })).task.state).toBe('failed');
    await failsWith(
      parent.call('task.cancel', { taskId: (await stack.sh('cat')).id }),
      'not_found',
    );
  });

  it("outlive the agent's process and close with its session, even across a supervisor crash", async () => {
    const parent = await newAgent(stack, YOLO);
    const stubborn = server(
      'deep',
      "trap 'touch asked' HUP TERM; echo serving; while :; do sleep 0.1; done",
    );
    await turn(
      parent,
      script(
        own('exec', { command: 'sleep 600 &' }),
        own('agent_start', { session: 'child', prompt: script(stubborn) }),
        { exit: 1 },
      ),
      'failed',
    );
    const [child, main] = await tasksOf(parent);
    const [deep] = await tasksOf(await stack.client.agent(child.taskId));
    const family = await Promise.all(
      [child, main, deep].map(({ taskId }) => stack.client.session(taskId)),
    );
    expect(family.map(({ facts }) => facts.lifecycle)).toEqual(['running', 'running', 'running']);

    const closing = parent.close();
    await eventually('the hang-up', () => exists(parent, 'asked'));
    await stack.restartSupervisor();
    await closing;
    for (const session of family) {
      expect(processesOf(session)).toEqual([]);
      expect((await eventsOf(session)).at(-1)).toMatchObject({
        type: 'closed',
        data: { reason: 'parent_closed' },
      });
    }
  });

  it('are closed even if they were starting when the parent closed', async () => {
    const agent = await withSocket(YOLO);
    const starts = [0, 1, 2, 3].map(() =>
      agent.raw('terminal.start', { command: 'sleep 600' }).catch(() => {}),
    );
    await Promise.race(starts);
    await agent.close({ policy: 'force' });
    await Promise.all(starts);
    const { sessions } = await stack.client.call('session.list', { parentId: agent.id });
    expect(new Set(sessions.map(({ lifecycle }) => lifecycle))).toEqual(new Set(['closed']));
  });

  it('run a command once, even if the supervisor is killed during the call', async () => {
    const agent = await newAgent(stack, {
      text: script(
        own('exec', {
          command: 'echo x >> count; until [ -e go ]; do sleep 0.02; done; echo over',
        }),
      ),
    });
    await agent.respond((await asked(agent)).actionId, 'allow');
    await eventually('the command', () => exists(agent, 'count'));
    await stack.restartSupervisor();
    open(agent, 'go');
    expect((await ended(agent, agent.turnId, 'completed')).text).toContain('over\n[exit code 0');
    expect(readFileSync(`${agent.facts.cwd}/count`, 'utf8')).toBe('x\n');
  });

  it('are limited in number, even under concurrency, and in depth', async () => {
    const agent = await withSocket(YOLO);
    const outcomes = await Promise.allSettled(
      Array.from({ length: 10 }, () => agent.raw('terminal.start', { command: 'sleep 600' })),
    );
    expect(outcomes.map(({ reason }) => reason?.code ?? 'ok').sort()).toEqual([
      ...Array(6).fill('capacity_exceeded'),
      ...Array(4).fill('ok'),
    ]);
    await agent.close();

    const startsChild = (prompt) => script(own('agent_start', { session: 'child', prompt }));
    const top = await newAgent(stack, YOLO);
    expect((await turn(top, startsChild(startsChild(startsChild('too deep'))))).text).toContain(
      'Maximum agent nesting depth reached (limits.taskDepth is 2)',
    );
    const child = await stack.client.agent((await tasksOf(top))[0].taskId);
    const last = await stack.client.agent((await tasksOf(child))[0].taskId);
    expect([top, child, last].map(({ facts }) => facts.capabilities.childAgents)).toEqual([
      true,
      true,
      false,
    ]);
    await top.delete();
    expect((await last.refresh()).lifecycle).toBe('closed');
  });
});

describe("an agent's socket", () => {
  it('reaches no session but its own children, by any method', async () => {
    const [agent, other] = await Promise.all([withSocket(YOLO), withSocket(YOLO)]);
    const mine = await stack.sh('echo ready; cat', { name: 'mine', idempotencyKey: 'shared' });
    const { session: othersChild } = await other.raw('terminal.start', {
      command: 'cat',
      idempotencyKey: 'shared',
    });
    for (const [method, { params }] of Object.entries(METHODS)) {
      if (!('sessionId' in params.shape)) continue;
      for (const sessionId of [mine.id, 'mine', othersChild.sessionId, other.id, agent.id])
        await expect(
          agent.raw(method, { ...VALID_PARAMS[method], sessionId }),
          method,
        ).rejects.toMatchObject({
          code: expect.stringMatching(/^(?:session_not_found|forbidden|payload_too_large)$/),
        });
    }
    const passing = ['session.list', 'terminal.start', 'agent.create', 'agent.catalog'];
    for (const [method, { params }] of Object.entries(METHODS))
      if (!('sessionId' in params.shape) && !passing.includes(method))
        await failsWith(agent.raw(method, VALID_PARAMS[method]), 'forbidden');

    const { session } = await agent.raw('terminal.start', {
      command: 'cat',
      idempotencyKey: 'shared',
      labels: { a: 'b' },
    });
    expect((await agent.raw('session.list')).sessions).toMatchObject([
      { sessionId: session.sessionId, parentId: agent.id, labels: {} },
    ]);
    await agent.raw('terminal.write', {
      sessionId: session.sessionId,
      text: 'x',
      caller: { kind: 'human', id: 'me' },
    });
    expect(
      (await nextEvent(await stack.client.session(session.sessionId), 'input')).data.caller,
    ).toEqual({ kind: 'agent', id: agent.id });
    await failsWith(
      agent.raw('terminal.start', { name: 'mine' }),
      'forbidden',
      taskSuffix(agent.id),
    );
    expect(await eventsOf(mine)).toHaveLength(2);
  });

  it('cannot answer approvals, or start a child with more rights than its agent', async () => {
    const agent = await withSocket({
      approvalMode: 'auto-edit',
      permissionRules: { allow: ['mcp__holdfast'] },
    });
    const create = (more) =>
      agent.raw('agent.create', { agentId: 'scripted', text: script(shell('ls')), ...more });
    const child = await stack.client.agent((await create()).session.sessionId);
    const action = await asked(child);
    expect([
      child.facts.approvalMode,
      (await agent.call('agent.actions', {})).actions,
      (await agent.call('agent.actions', { includeChildren: true })).actions,
    ]).toEqual(['auto-edit', [], [action]]);
    expect((await tasksOf(agent))[0].state).toBe('waiting');
    const sessionId = child.id;
    await failsWith(
      agent.raw('agent.respond', { sessionId, actionId: action.actionId, optionId: 'allow' }),
      'forbidden',
    );
    await failsWith(
      agent.raw('agent.setApproval', { sessionId, ...YOLO, expectedRevision: 0 }),
      'forbidden',
    );
    for (const more of [
      YOLO,
      { permissionRules: { allow: ['Bash'] } },
      { env: { A: 'b' } },
      { mcpServers: ['x'] },
      { node: 'x' },
      { worktree: { setup: 'x' } },
    ])
      await failsWith(create(more), 'forbidden');
    symlinkSync('/', `${agent.facts.cwd}/out`);
    for (const cwd of ['..', '/', 'out', '~'])
      await expect(create({ cwd })).rejects.toMatchObject({
        code: cwd === '~' ? 'startup_failed' : 'path_outside_workspace',
      });
    for (const more of [{ argv: ['true'] }, { monitors: [] }, { callerEnv: {} }])
      await failsWith(agent.raw('terminal.start', more), 'forbidden');
    expect(ran(child)).toEqual([]);
  });

  it('cannot bypass a deny rule', async () => {
    const agent = await withSocket({
      ...YOLO,
      permissionRules: {
        deny: ['Bash(rm *)', 'WebFetch(domain:localhost)', 'mcp__holdfast__signal'],
      },
    });
    writeFileSync(`${agent.facts.cwd}/precious`, '');
    const { sessionId } = (await agent.raw('terminal.start')).session;
    const monitor = (condition) => [
      'terminal.monitor',
      { sessionId, action: 'add', definition: { condition } },
    ];
    for (const call of [
      ['terminal.exec', { sessionId, command: 'ls; /bin/rm precious' }],
      ['terminal.start', { command: 'rm precious', env: { A: 'b' } }],
      ['terminal.start', { shell: 'rm', command: undefined }],
      ['terminal.write', { sessionId, text: 'rm precious\n' }],
      ['terminal.signal', { sessionId, signal: 'kill' }],
      monitor({ kind: 'custom_probe', command: 'rm precious' }),
      monitor({ kind: 'http_ready', url: 'http://localhost:1' }),
    ])
      await failsWith(agent.raw(...call), 'forbidden', 'A rule');
    for (const call of [
      ['terminal.write', { sessionId, text: 'r' }],
      ['terminal.write', { sessionId, keys: ['r', 'm'] }],
      ['terminal.exec', { sessionId, command: 'X=rm; $X precious' }],
      ['terminal.start', { command: 'true', env: { BASH_ENV: '$(rm precious)' } }],
      ['terminal.start', { command: 'true; and rm precious', shell: 'fish' }],
    ]) {
      const refused = failsWith(agent.raw(...call), 'forbidden', 'not approved');
      await agent.respond((await asked(agent)).actionId, 'deny');
      await refused;
    }
    expect((await agent.raw('terminal.exec', { sessionId, command: 'ls precious' })).exitCode).toBe(
      0,
    );
  });

  it('can only read and stop tasks in plan mode', async () => {
    const agent = await withSocket(YOLO);
    const { sessionId } = (await agent.raw('terminal.start')).session;
    const child = (await agent.raw('agent.create', { agentId: 'scripted' })).session.sessionId;
    const definition = { condition: { kind: 'custom_probe', command: 'false' } };
    const { monitorId } = await agent.raw('terminal.monitor', {
      sessionId,
      action: 'add',
      definition,
    });
    await agent.call('agent.setApproval', { ...YOLO, planMode: true, expectedRevision: 0 });
    await agent.raw('terminal.monitor', { sessionId, action: 'pause', monitorId });
    for (const call of [
      ['terminal.monitor', { sessionId, action: 'resume', monitorId }],
      ['terminal.exec', { sessionId, command: 'touch x' }],
      ['terminal.write', { sessionId, enter: true }],
      ['terminal.start', { command: 'touch x' }],
      ['agent.create', { agentId: 'scripted', text: 'x' }],
      ['agent.prompt', { sessionId: child, text: 'x' }],
    ])
      await failsWith(agent.raw(...call), 'forbidden', 'plan mode');
    await agent.raw('terminal.read', { sessionId });
    expect((await agent.raw('session.close', { sessionId })).session.lifecycle).toBe('closed');
  });

  it('rejects malformed calls, and closes with the process', async () => {
    const agent = await withSocket();
    await failsWith(agent.raw(7), 'invalid_request');
    await failsWith(agent.raw('terminal.start', { command: 7 }), 'invalid_request', 'command');
    await failsWith(agent.raw('session.get'), 'invalid_request', 'sessionId');
    await agent.close();
    expect(
      await new SocketTransport(`${stack.directoryOf(agent)}/shell/tools.sock`).request(
        '',
        'session.list',
        {},
      ),
    ).toBe('no_responders');
  });
});

describe("an approval for one of Holdfast's own tools", () => {
  const exec = (command, more) => own('exec', { command }, more);

  it('is asked for once, whether or not the agent asks, and allows that one call', async () => {
    const agent = await newAgent(stack, { permissionRules: { allow: ['Bash(echo *)'] } });
    const steps = [
      exec('touch a', { asks: true }),
      exec('touch a'),
      exec('echo free', { asks: true }),
      exec('touch b', { asks: true, really: { command: 'touch c' } }),
      own('list', {}, { asks: true }),
    ];
    const turnId = await agent.prompt(script(...steps));
    for (const [command, answer] of [
      ['touch a', 'allow'],
      ['touch a', 'allow'],
      ['touch b', 'allow'],
      ['touch c', 'deny'],
    ]) {
      const action = await asked(agent, turnId);
      expect([action.toolName, JSON.parse(action.inputPreview.text).command]).toEqual([
        'mcp__holdfast__exec',
        command,
      ]);
      await agent.respond(action.actionId, answer);
    }
    expect((await ended(agent, turnId, 'completed')).text).toMatch(/free.*not approved.*main: /s);
    expect(['a', 'b', 'c'].map((name) => exists(agent, name))).toEqual([true, false, false]);
  });

  it('covers no other directory, session, sandbox or mode than was shown', async () => {
    const agent = await newAgent(stack, { ...YOLO, permissionRules: { ask: ['mcp__holdfast'] } });
    mkdirSync(`${agent.facts.cwd}/sub`);
    const swapped = [
      ['start', { session: 'a', command: 'true', cwd: 'sub' }, { cwd: '.' }],
      ['start', { session: 'a', command: 'true', sandbox: 'offline' }, { sandbox: undefined }],
      ['agent_start', { session: 'a', prompt: 'x', planMode: true }, { planMode: false }],
      [
        'agent_start',
        { session: 'a', prompt: 'x', approvalMode: 'default' },
        { approvalMode: undefined },
      ],
    ];
    const turnId = await agent.prompt(
      script(
        ...swapped.map(([tool, input, other]) =>
          own(tool, input, { asks: true, really: { ...input, ...other } }),
        ),
      ),
    );
    for (const answer of swapped.flatMap(() => ['allow', 'deny']))
      await agent.respond((await asked(agent, turnId)).actionId, answer);
    await ended(agent, turnId, 'completed');
    expect(await tasksOf(agent)).toEqual([]);
  });

  it('is not skipped by a tool with a similar name, and stores no secret', async () => {
    const agent = await withSocket({ permissionRules: { allow: ['Bash(cat)'] } });
    const { sessionId } = (await agent.raw('terminal.start', { command: 'cat' })).session;
    const refused = failsWith(
      agent.raw('terminal.write', { sessionId, text: 'hunter2', secret: true }),
      'forbidden',
    );
    await agent.respond((await asked(agent)).actionId, 'deny');
    await refused;
    expect(
      (await runProgram('grep', ['-rl', 'hunter2', stack.scratch.layout.sessions])).stdout,
    ).toBe('');
    await failsWith(
      agent.raw('terminal.write', { sessionId, text: 'rm x', secret: true, force: true }),
      'forbidden',
      'force',
    );
    open(agent, 'end');
    await ended(agent, agent.turnId);
    await asked(agent, await agent.prompt(script({ ...shell('rm x'), tool: 'holdfast_list' })));
  });

  it('lets a command run, which a cancel of the turn interrupts', async () => {
    const agent = await newAgent(stack, {
      text: script(exec('sh -c "touch begun; exec sleep 6013"; touch late')),
    });
    await agent.respond((await asked(agent)).actionId, 'allow');
    await eventually('the command', () => exists(agent, 'begun'));
    await agent.cancel(agent.turnId);
    // The scripted agent waits for its tool, so it ends in time only if the command does.
    expect([(await ended(agent, agent.turnId, 'cancelled')).code, exists(agent, 'late')]).toEqual([
      undefined,
      false,
    ]);
  });

  it('survives a crash, ends with its turn, and is not requested between turns', async () => {
    const fragile = await ownStack({ settings: { ...settings, ...TWO_SHARDS } });
    const agent = await newAgent(fragile, { text: script(exec('touch a'), exec('touch b')) });
    const action = await asked(agent);
    await fragile.breakShards();
    await agent.respond(action.actionId, 'allow');
    expect((await asked(agent)).inputPreview.text).toContain('touch b');
    await agent.cancel(agent.turnId);
    await ended(agent, agent.turnId, 'cancelled');
    await failsWith(
      socketOf(agent, fragile)('terminal.start', { command: 'touch b' }),
      'forbidden',
      'only during a turn',
    );
    expect([exists(agent, 'a'), exists(agent, 'b')]).toEqual([true, false]);
  });
});

it('lets a child do only what all its ancestors currently allow', async () => {
  const parent = await newAgent(stack, {
    permissionRules: { allow: ['mcp__holdfast__agent_start', 'Bash(ls)'], deny: ['Bash(rm *)'] },
  });
  await turn(parent, script(own('agent_start', { session: 'child', prompt: script(shell('ls')) })));
  const child = await stack.client.agent((await tasksOf(parent))[0].taskId);
  await failsWith(
    child.call('agent.setApproval', { approvalMode: 'auto', expectedRevision: 0 }),
    'forbidden',
  );
  await child.call('agent.setApproval', { ...YOLO, permissionRules: {}, expectedRevision: 0 });
  const turnId = await child.prompt(script(shell('rm x'), shell('make')));
  await asked(child, turnId);
  await parent.call('agent.setApproval', {
    approvalMode: 'default',
    planMode: true,
    expectedRevision: 0,
  });
  await ended(child, turnId, 'completed');
  expect((await dataIn(child, turnId, 'tool_completed')).map(({ deniedBy }) => deniedBy)).toEqual([
    'rule',
    'mode',
  ]);
  expect(ran(child).map(({ command }) => command)).toEqual(['ls']);
});

it('works when the state directory is too long for a socket path, and offers no tools if limits.tasks is 0', async () => {
  const [long, none] = await Promise.all([
    ownStack({ settings, homeName: `a state ${'x'.repeat(100)}` }),
    ownStack({ settings: { ...settings, LIMITS_TASKS: 0 } }),
  ]);
  const prompt = script(own('exec', { command: 'echo $((6 * 7))' }));
  expect((await turn(await newAgent(long, YOLO), prompt)).text).toContain('42');
  const agent = await newAgent(none, YOLO);
  await turn(agent, prompt);
  expect([
    received(agent, 'session/new')[0].params.mcpServers,
    agent.facts.capabilities.childAgents,
  ]).toEqual([[], false]);
});

describeWith(['bwrap'], 'a sandboxed agent', () => {
  it('has the tools without network or access to Holdfast, and its tasks share its sandbox', async () => {
    const agent = await newAgent(stack, { ...YOLO, sandbox: 'agents', env: { GREETING: 'hi' } });
    mkdirSync(`${agent.facts.cwd}/sub`);
    const command = `echo $GREETING > ../made; ls ${stack.scratch.home}; cat /proc/net/dev | grep -c :`;
    const { text } = await turn(
      agent,
      script(
        own('start', { session: 'a', command, cwd: 'sub', until: [{ kind: 'exit' }] }),
        own('start', { session: 'b', sandbox: 'online' }),
        own('agent_start', { session: 'c', prompt: script({ read: stack.scratch.home }) }),
      ),
    );
    expect(text).toMatch(/No such file or directory\n1\n.*its own sandbox.*unseen/s);
    expect(readFileSync(`${agent.facts.cwd}/made`, 'utf8')).toBe('hi\n');
    await agent.close();
  });
});
