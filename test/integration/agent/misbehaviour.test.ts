// Agents that crash, hang, flood or break the protocol, and the deadlines that contain them.
import { readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  allEvents,
  asked,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  open,
  processesOf,
  received,
  script,
  SCRIPTED,
  shell,
  turn,
  typesOf,
} from '../../support/agents.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually, kill, keepersOf } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';

const STDERR_NOISE = { complain: `${'noise '.repeat(5000)}\x1b[31mthe last words\x1b[0m\n` };

describe('an agent', () => {
  const stack = sharedStack({
    settings: {
      AGENTS: agentsSetting({ later: { command: '~/later', args: [SCRIPTED] } }),
      LIMITS_AGENT_LINE: '1MiB',
    },
  });

  it('that is missing fails the turn, and runs once it is installed', async () => {
    const agent = await newAgent(stack, { agentId: 'later' });
    expect(await turn(agent, 'x', 'failed')).toMatchObject({
      code: 'agent_missing',
      message: expect.stringMatching(/later" is not an executable/),
    });
    await failsWith(agent.call('agent.models', {}), 'startup_failed', 'not an executable');
    symlinkSync(process.execPath, `${stack.scratch.user}/later`);
    await turn(agent, 'y');
  });

  it.each([
    ['logged-out', 'auth_required', 'not logged in: Authentication required', 'login'],
    ['crash', 'agent_exited', 'exited with code 3', 'fixed'],
    ['future', 'protocol_error', 'version 2', 'fixed'],
  ])(
    'that starts with the quirk %s fails the turn with the cause, and accepts the next',
    async (quirks, code, cause, fixFile) => {
      const agent = await newAgent(stack, { quirks });
      const { message, turnId } = await turn(agent, 'x', 'failed');
      expect(message).toContain(cause);
      expect(message).toMatch(/a word from the agent$/);
      expect(agent.facts).toMatchObject({
        lifecycle: 'running',
        runtimeState: 'failed',
        failure: { code, message },
      });
      expect([(await typesOf(agent)).slice(-2), processesOf(agent)]).toEqual([
        ['runtime_failed', 'failed'],
        [],
      ]);
      expect(await agent.call('agent.recheck', { turnId })).toMatchObject({
        state: 'ready',
        reasonCode: code,
        turnId,
        nextTurnAllowed: true,
      });
      open(agent, fixFile);
      await turn(agent, 'y');
      expect(agent.facts.failure).toBeUndefined();
    },
  );

  const deep = `{"jsonrpc":"2.0","method":"session/request_permission","id":1,"params":{"options":[],"toolCall":{"toolCallId":"t","rawInput":${'['.repeat(50_000)}${']'.repeat(50_000)}}}}\n`;

  it.each([
    ['sends a huge line', { flood: 3 << 20 }, 'protocol_error', 'over 1048576 bytes'],
    ['nests a message too deeply', { print: deep }, 'protocol_error', 'could not be handled'],
    ['dies', { exit: 9 }, 'agent_exited', 'code 9'],
    ['gets a real-time signal', { kill: 40 }, 'agent_exited', 'killed by SIG40'],
  ])(
    'that %s fails the turn and has its tools killed, and the next turn keeps the history',
    async (_, step, code, cause) => {
      const agent = await newAgent(stack, { approvalMode: 'yolo' });
      await turn(agent, 'first');
      const failed = await turn(
        agent,
        script(shell('x', { spawns: '6005' }), { say: 'before' }, STDERR_NOISE, step, {
          gate: 'never',
        }),
        'failed',
      );
      expect(failed).toMatchObject({
        code,
        text: 'before',
        message: expect.stringContaining(cause),
      });
      expect(failed.message).toMatch(/^.{0,2300}noise the last words$/s);
      expect(processesOf(agent)).toEqual([]);
      expect((await turn(agent, script({ recall: true }))).text).toBe('first;');
      expect(readdirSync(`${stack.directoryOf(agent)}/runs`)).toEqual(['2']);
    },
  );

  it('that replies with an error fails the turn, and keeps running', async () => {
    const agent = await newAgent(stack);
    expect(await turn(agent, script({ fail: 'Out of credit' }), 'failed')).toMatchObject({
      code: 'agent_error',
      message: expect.stringContaining('Out of credit'),
    });
    expect((await turn(agent, script({ stop: 'max_tokens' }))).stopReason).toBe('max_tokens');
    expect(received(agent, 'initialize')).toHaveLength(1);
  });

  it('that sends unexpected but harmless messages completes its turn', async () => {
    const odd = [
      { id: 99, result: {} },
      { method: 'vendor/news' },
      { method: 'session/update', params: { update: { sessionUpdate: 'novel' } } },
      { id: 'p', method: 'session/request_permission' },
    ];
    const agent = await newAgent(stack);
    const print = `\n${odd.map((each) => JSON.stringify({ jsonrpc: '2.0', ...each })).join('\r\n')}\n`;
    expect((await turn(agent, script({ print }, { say: 'fine' }))).text).toBe('fine');
  });

  it('that is killed during an approval has the approval cancelled', async () => {
    const agent = await newAgent(stack, { text: script(shell('x')) });
    const { actionId } = await asked(agent);
    await kill(agent.facts.pid);
    await nextEvent(agent, 'failed');
    await failsWith(agent.respond(actionId, 'allow'), 'already_settled');
  });

  it('that supports only session/load has its replayed history ignored', async () => {
    const agent = await newAgent(stack, { quirks: 'load' });
    await turn(agent, 'first');
    await kill(agent.facts.pid);
    await nextEvent(agent, 'runtime_failed');
    expect((await turn(agent, script({ recall: true }))).text).toBe('first;');
  });

  it('that crashes twice while resuming starts without its history', async () => {
    const agent = await newAgent(stack, { quirks: 'haunted' });
    for (const text of [script({ exit: 1 }), 'second', 'third']) await turn(agent, text, 'failed');
    expect(await dataIn(agent, (await turn(agent, 'fourth')).turnId, 'runtime_ready')).toEqual([
      { historyLost: true },
    ]);
  });

  it('that is slow to start does not block calls behind one that waits for its models', async () => {
    const agent = await newAgent(stack, { quirks: 'slow' });
    const choosing = agent.call('agent.setModel', { modelId: 'unheard-of', expectedRevision: 0 });
    expect((await agent.refresh()).runtimeState).toBe('starting');
    open(agent, 'open');
    await failsWith(choosing, 'not_found');
  });

  it('that fails twice to resume starts without its history, and reports that', async () => {
    const agent = await newAgent(stack, { quirks: 'amnesia' });
    await turn(agent, 'first');
    await kill(agent.facts.pid);
    await nextEvent(agent, 'runtime_failed');
    expect((await turn(agent, 'second', 'failed')).message).toContain('could not resume');
    expect(await dataIn(agent, (await turn(agent, 'third')).turnId, 'runtime_ready')).toEqual([
      { historyLost: true },
    ]);
  });
});

describe('past a deadline', () => {
  it('an agent that hangs at its start is killed', async () => {
    const stack = await ownStack({
      settings: { AGENTS: agentsSetting(), AGENT_START_TIMEOUT: '5s' },
    });
    const agent = await newAgent(stack, { quirks: 'hang' });
    expect(await turn(agent, 'x', 'failed')).toMatchObject({
      code: 'start_timeout',
      message: expect.stringMatching(/within 5 s.*a word from the agent$/s),
    });
    expect(processesOf(agent)).toEqual([]);
    open(agent, 'fixed');
    await turn(agent, 'y');
  });

  const stack = sharedStack({
    settings: {
      AGENTS: agentsSetting(),
      AGENT_CANCEL_GRACE: '200ms',
      AGENT_IDLE_TIMEOUT: '300ms',
      LIMITS_SESSION_OUTPUT: '512KiB',
    },
  });

  it('an agent that ignores a cancel is killed, with its tools', async () => {
    const agent = await newAgent(stack, {
      approvalMode: 'yolo',
      text: script({ deaf: true }, STDERR_NOISE, shell('x', { spawns: '6006', hold: 'never' })),
    });
    await eventually('the tool', () => processesOf(agent).includes('sleep 6006'));
    await agent.cancel(agent.turnId);
    expect(await ended(agent, agent.turnId, 'cancelled')).toMatchObject({
      code: 'cancel_ignored',
      message: expect.stringMatching(/ignored the cancel.*the last words$/s),
    });
    expect(processesOf(agent)).toEqual([]);
    expect(await dataIn(agent, agent.turnId, 'tool_completed')).toMatchObject([
      { cancelled: true, unknownOutcome: true },
    ]);
    await turn(agent, 'next');
  });

  it('an agent that does not stop for a denial message is killed', async () => {
    const agent = await newAgent(stack, {
      text: script({ deaf: true }, shell('make'), { gate: 'never' }),
    });
    const { actionId } = await asked(agent);
    await agent.call('agent.respond', { actionId, optionId: 'deny', message: 'No.' });
    expect(await ended(agent, undefined, 'failed')).toMatchObject({
      code: 'cancel_ignored',
      message: expect.stringContaining("denial's message"),
    });
  });

  it('an idle agent is released and later resumed with its model and mode, unless it cannot resume', async () => {
    const [agent, unresumable] = [
      await newAgent(stack, { modelId: 'large' }),
      await newAgent(stack, { quirks: 'bare' }),
    ];
    await turn(unresumable, 'first');
    await turn(agent, 'first');
    await nextEvent(agent, 'runtime_released');
    expect([
      (await agent.refresh()).runtimeState,
      processesOf(agent),
      (await unresumable.refresh()).runtimeState,
    ]).toEqual(['unknown', [], 'ready']);
    expect(
      (await turn(agent, script({ recall: true }, { report: 'model' }, { report: 'mode' }))).text,
    ).toBe('first;largedefault');
  });

  it('or past the output limit, old events are evicted and a subscriber sees the gap', async () => {
    const agent = await newAgent(stack, { approvalMode: 'yolo' });
    const { turnId } = await turn(
      agent,
      script(shell('old'), shell('new', { output: 300_000 }), { count: 10_000 }),
    );
    const { value: gap } = await agent.events().next();
    expect(gap).toMatchObject({ type: 'stream_gap' });
    expect(await agent.call('agent.transcript', {})).toMatchObject({ gapThrough: gap.seq });
    expect(await agent.wait({ turnId })).toMatchObject({
      truncated: true,
      text: expect.stringMatching(/ 10000 $/),
    });
    await failsWith(agent.call('agent.toolDetails', { itemId: 'item_2' }), 'not_found', 'evicted');
    await turn(agent, script(...Array(8).fill({ long: 200_000 })));
    const directory = stack.directoryOf(agent);
    const sizes = readdirSync(directory).map((name) =>
      name.startsWith('journal') ? statSync(`${directory}/${name}`).size : 0,
    );
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(1 << 20);
  });
});

it("fails a turn whose keeper dies, marks its tool's outcome as unknown, and runs nothing again", async () => {
  const stack = await ownStack({ settings: { AGENTS: agentsSetting() } });
  const agent = await newAgent(stack, { approvalMode: 'yolo' });
  await turn(agent, 'first');
  const turnId = await agent.prompt(script(shell('x', { spawns: '6007', hold: 'never' })));
  await eventually('the tool', () => processesOf(agent).includes('sleep 6007'));
  await kill(keepersOf(stack.scratch.home)[0]);
  expect(await ended(agent, turnId, 'failed')).toMatchObject({ code: 'agent_lost' });
  expect([agent.facts.lifecycle, processesOf(agent)]).toEqual(['running', []]);
  expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ unknownOutcome: true }]);
  expect((await turn(agent, script({ recall: true }))).text).toBe('first;');
  expect(received(agent, 'session/prompt')).toHaveLength(3);

  // Damage makes the session lost, and a close still ends its agent.
  await allEvents(agent);
  await stack.killSupervisor();
  writeFileSync(`${stack.directoryOf(agent)}/journal.1.1`, 'damage');
  await stack.startSupervisor();
  expect(await agent.refresh()).toMatchObject({
    kind: 'agent',
    lifecycle: 'lost',
    lostReason: 'state_corrupt',
  });
  await failsWith(agent.prompt('x'), 'invalid_lifecycle');
  await agent.delete();
  expect(processesOf(agent)).toEqual([]);
});

describeWith(['bwrap'], 'a sandbox that is mandatory', () => {
  it('also confines an agent', async () => {
    // Some builds of Node keep libraries beside the program.
    const read = [SCRIPTED, `${process.execPath}/../..`, `${SCRIPTED}/../../../package.json`];
    const stack = await ownStack({
      settings: {
        AGENTS: agentsSetting(),
        SANDBOX_REQUIRED: 'agents',
        SANDBOX_PROFILES: JSON.stringify({ agents: { read } }),
      },
    });
    const agent = await newAgent(stack, { callerEnv: { AMBIENT: 'leaked' } });
    expect(
      (await turn(agent, script({ read: stack.scratch.home }, { report: 'AMBIENT' }))).text,
    ).toBe('unseennothing');
    await agent.close();
    expect([agent.facts.sandbox, processesOf(agent)]).toEqual(['agents', []]);
  });
});

it('closes a quarantined agent session, and ends its process', async () => {
  const stack = await ownStack({ settings: { AGENTS: agentsSetting() } });
  const agent = await newAgent(stack);
  await turn(agent, 'first');
  stack.poison(agent.id);
  await agent.prompt('The answer to this is read, and ends the shard.');
  await eventually('the quarantine', async () => !(await agent.refresh()).reachable, 60_000);
  await failsWith(agent.prompt('x'), 'invalid_lifecycle', 'quarantined');
  expect([(await agent.close()).lifecycle, processesOf(agent)]).toEqual(['closed', []]);
});
