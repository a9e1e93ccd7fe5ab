// Tests agent turns across supervisor crashes. Each test runs its cases concurrently, so they share
// the crashes.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { segmentStarts } from '../../../src/store/segments.js';
import { sendSignal } from '../../../src/system/process-identity.js';
import {
  agentsSetting,
  allEvents,
  asked,
  ended,
  form,
  newAgent,
  nextEvent,
  open,
  processesOf,
  ran,
  received,
  script,
  settledOperation,
  shell,
  turn,
} from '../../support/agents.js';
import { ownStack } from '../../support/fixtures.js';
import { eventually, keepersOf } from '../../support/processes.js';
import { collect, numbers } from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';

const ENDINGS = ['completed', 'failed', 'cancelled'];
const settings = { AGENTS: agentsSetting(), AGENT_CANCEL_GRACE: '60s' };
const promptsOf = (agent) =>
  received(agent, 'session/prompt').map(({ params }) => params.prompt[0].text);

it('a turn completes correctly after a crash in any active phase', async () => {
  const stack = await ownStack({ settings });
  const text = script(
    { count: 3 },
    { deaf: true },
    { gate: 'think' },
    { count: 500 },
    shell('make', { hold: 'tool' }),
    { say: 'end' },
  );
  const phases = [
    'admitted',
    'runtime_starting',
    'agent_running',
    'waiting_runtime',
    'tool_running',
    'cancelling',
  ];
  const cases = await Promise.all(
    phases.map(async (phase) => {
      const agent = await newAgent(stack, {
        quirks: phase === 'runtime_starting' ? 'slow' : undefined,
      });
      if (phase === 'admitted') {
        await turn(agent, 'first');
        await agent.call('agent.compress', { expectedCompactionRevision: 0 });
      }
      const followed = collect(agent.events());
      const turnId = await agent.prompt(text);
      if (phases.indexOf(phase) > 1) await nextEvent(agent, 'assistant_delta');
      if (phase === 'waiting_runtime' || phase === 'tool_running') open(agent, 'think');
      const action =
        phase === 'waiting_runtime' || phase === 'tool_running' ? await asked(agent) : undefined;
      if (phase === 'tool_running') await agent.respond(action.actionId, 'allow');
      if (phase === 'cancelling') await agent.cancel(turnId);
      return { phase, agent, turnId, followed, action };
    }),
  );
  const currentPhases = () =>
    Promise.all(cases.map(async ({ agent }) => (await agent.refresh()).phase));
  await stack.restartSupervisor();
  expect(await currentPhases()).toEqual(phases);
  await stack.breakShards();
  expect(await currentPhases()).toEqual(phases);
  // The agents keep running while the supervisor is down.
  await stack.killSupervisor();
  for (const { agent } of cases)
    for (const gate of ['open', 'compact', 'think', 'tool']) open(agent, gate);
  await stack.startSupervisor();

  for (const { phase, agent, turnId, followed, action } of cases) {
    const cancelled = phase === 'cancelling';
    if (phase !== 'tool_running' && !cancelled)
      await agent.respond((action ?? (await asked(agent))).actionId, 'allow');
    const { text: said } = await ended(agent, turnId, cancelled ? 'cancelled' : 'completed');
    expect(said, phase).toBe(`${numbers(3, ' ')}${numbers(500, ' ')}\n\nend`);
    expect(
      [
        promptsOf(agent).filter((each) => each === text).length,
        received(agent, 'initialize').length,
        ran(agent).length,
      ],
      phase,
    ).toEqual([1, 1, cancelled ? 0 : 1]);
    await agent.close();
    const events = await allEvents(agent);
    expect(await followed).toEqual(events);
    const once = events
      .filter(
        (event) =>
          event.turnId === turnId && !/^(?:assistant_delta|action_updated)$/.test(event.type),
      )
      .map(({ type }) => type);
    expect(once, phase).toEqual([...new Set(once)]);
  }
});

it('an open question and an agent-initiated turn survive crashes', async () => {
  const stack = await ownStack({ settings });
  const question = form({ name: { type: 'string' } }, ['name']);
  const own = [{ gate: 'wake' }, shell('make'), question, { say: 'end' }];
  const [prompted, early, late] = await Promise.all(
    [question, { after: own }, { after: own }].map((step) =>
      newAgent(stack, { text: script(step) }),
    ),
  );
  const crash = async () => {
    await stack.restartSupervisor();
    await stack.breakShards();
  };
  const actionOf = async (agent) => {
    await eventually('an action', async () => (await agent.refresh()).openActions > 0);
    return asked(agent);
  };
  for (const agent of [early, late]) await ended(agent, agent.turnId, 'completed');
  const before = await asked(prompted);
  open(early, 'wake');
  await actionOf(early);
  // This agent begins its turn while the supervisor is down.
  await stack.killSupervisor();
  open(late, 'wake');
  await stack.startSupervisor();
  const approvals = [await actionOf(early), await actionOf(late)];
  await crash();
  await early.respond(approvals[0].actionId, 'allow');
  await late.respond(approvals[1].actionId, 'allow');
  const all = [prompted, early, late];
  const questions = await Promise.all(all.map(actionOf));
  expect(questions.map(({ turnId }) => turnId)).toEqual(
    [before, ...approvals].map(({ turnId }) => turnId),
  );
  await crash();
  expect(await Promise.all(all.map(actionOf))).toEqual([before, ...questions.slice(1)]);

  for (const [index, agent] of all.entries()) {
    const { actionId, turnId } = questions[index];
    await agent.call('agent.respond', { actionId, optionId: 'allow', answers: { name: 'Ada' } });
    await stack.restartSupervisor();
    const answer = '{"action":"accept","content":{"name":"Ada"}}';
    expect((await ended(agent, turnId, 'completed')).text).toBe(index ? `${answer}end` : answer);
    const starts = (await allEvents(agent)).filter(({ type }) => type === 'agent_started');
    expect([
      starts.map(({ data }) => data.unprompted),
      received(agent).length,
      ran(agent).length,
    ]).toEqual(index ? [[undefined, true], 2, 1] : [[undefined], 1, 0]);
  }
});

it('a prompt and an approval sent to a stopped keeper reach the agent exactly once', async () => {
  const stack = await ownStack({ settings });
  const [idle, asking] = [
    await newAgent(stack),
    await newAgent(stack, { text: script(shell('make')) }),
  ];
  await turn(idle, 'first');
  const { actionId } = await asked(asking);
  const keepers = keepersOf(stack.scratch.home);
  for (const pid of keepers) sendSignal(pid, 'SIGSTOP');
  // This exceeds the socket buffer, so the keeper receives only the first part.
  const turnId = await idle.prompt({
    text: 'second',
    input: [{ type: 'input_text', text: 'x'.repeat(4 << 20) }],
  });
  await asking.respond(actionId, 'allow');
  await stack.restartSupervisor();
  expect(await idle.call('agent.recovery', {})).toMatchObject({
    state: 'awaiting_evidence',
    nextTurnAllowed: false,
  });
  for (const pid of keepers) sendSignal(pid, 'SIGCONT');
  await ended(idle, turnId, 'completed');
  await ended(asking, asking.turnId, 'completed');
  expect([promptsOf(idle), received(asking).length]).toEqual([['first', 'second'], 1]);
});

it('an agent that exceeds the output limit while the supervisor is down is paused, and loses nothing', async () => {
  const stack = await ownStack({ settings });
  const agent = await newAgent(stack, {
    text: script({ say: 'a' }, { gate: 'go' }, { pad: 100 }, { say: 'z' }),
  });
  await nextEvent(agent, 'assistant_delta');
  await stack.killSupervisor();
  open(agent, 'go');
  await eventually(
    'the output',
    () => segmentStarts(`${stack.directoryOf(agent)}/runs/1`, 'stdout').at(-1) >= 36 << 20,
  );
  await stack.startSupervisor();
  expect((await ended(agent, agent.turnId, 'completed')).text).toBe(`a${numbers(100, ' ')}z`);
});

it('a long turn that finished before its deadline while the supervisor was down does not time out', async () => {
  const stack = await ownStack({ settings });
  const agent = await newAgent(stack, { turnTimeoutMs: 10_000 });
  await agent.call('agent.models', {});
  const turnId = await agent.prompt(
    script({ say: '0 ' }, { gate: 'go' }, { count: 50_000 }, { touch: 'done' }),
  );
  const deadline = agent.facts.admittedAt + 10_000;
  await nextEvent(agent, 'assistant_delta');
  await stack.killSupervisor();
  open(agent, 'go');
  await eventually(
    'the deadline',
    () => existsSync(`${agent.facts.cwd}/done`) && Date.now() > deadline,
    60_000,
  );
  await stack.startSupervisor();
  // The next supervisor finds many events that were never replicated.
  await eventually('a backlog', async () => (await agent.refresh()).lastSeq > 25_000, 60_000);
  await stack.restartSupervisor();
  expect((await ended(agent, turnId, 'completed')).text).toMatch(/ 49999 50000 $/);
  expect(stack.log).not.toMatch(/a child ended/);
});

const command = fc.oneof(
  {
    arbitrary: fc.record({
      prompt: fc.array(fc.constantFrom('git log', 'rm x', 'make', 'make', 'edit'), {
        maxLength: 3,
      }),
      queued: fc.boolean(),
    }),
    weight: 6,
  },
  { arbitrary: fc.record({ answer: fc.constantFrom('allow', 'allow', 'deny') }), weight: 6 },
  { arbitrary: fc.record({ cancel: fc.nat(1) }), weight: 2 },
  { arbitrary: fc.record({ pause: fc.constantFrom(1, 20, 100, 400) }), weight: 5 },
  fc.record({ mode: fc.constantFrom('default', 'default', 'auto-edit', 'yolo') }),
  fc.constantFrom({ kill: true }, { compress: true }),
);

/** Runs the commands and returns what was acknowledged. Rejections that a race can cause are ignored. */
async function play(stack, commands, crashed) {
  const permissionRules = { allow: ['Bash(git *)'], deny: ['Bash(rm *)'] };
  const agent = await newAgent(stack, { permissionRules, approvalTimeoutMs: 300 });
  open(agent, 'compact');
  const acknowledged = {
    agent,
    turns: [],
    messages: [],
    allowed: new Set(),
    modes: [{ mode: 'default', from: 0 }],
  };
  const act = async ({ prompt, queued, answer, cancel, pause, mode, kill, compress }, index) => {
    if (prompt) {
      const tools = prompt.map((line) =>
        shell(line, line === 'edit' && { kind: 'edit', input: { command: line, path: 'file' } }),
      );
      const text = script({ say: `${index}` }, ...tools, { count: 20 });
      if (!queued) return acknowledged.turns.push(await agent.prompt(text));
      acknowledged.messages.push(
        (await agent.call('agent.queue', { action: 'submit', text })).messageId,
      );
      return agent.call('agent.queue', { action: 'resume' });
    }
    if (answer) {
      const [action] = (await agent.wait({ timeoutMs: 500 })).outcome.actions ?? [];
      if (action) await agent.respond(action.actionId, answer);
      return answer === 'allow' && acknowledged.allowed.add(action?.functionCallId);
    }
    if (pause) return sleep(pause);
    const { approvalRevision, compactionRevision, pid, lastSeq } = await agent.refresh();
    if (mode) {
      const { session } = await agent.call('agent.setApproval', {
        approvalMode: mode,
        expectedRevision: approvalRevision,
      });
      acknowledged.modes.at(-1).to = session.lastSeq;
      return acknowledged.modes.push({ mode, from: lastSeq });
    }
    if (kill) return pid && processesOf(agent).length > 0 && sendSignal(pid, 'SIGKILL');
    if (compress)
      return settledOperation(
        agent,
        await agent.call('agent.compress', { expectedCompactionRevision: compactionRevision }),
      );
    return acknowledged.turns.length > cancel && agent.cancel(acknowledged.turns.at(-1 - cancel));
  };
  for (const [index, each] of commands.entries()) {
    await act(each, index).catch((error) =>
      expect(error.code, error.message).toMatch(/^(?:turn_active|already_settled|unsupported)$/),
    );
    await crashed(index / commands.length);
  }
  await eventually(
    'the last turn',
    async () => {
      const { messages, session } = await agent.call('agent.queue', { action: 'resume' });
      return messages.length === 0 && !session.activeTurnId;
    },
    60_000,
  );
  await agent.close();
  return acknowledged;
}

async function check({ agent, turns, messages, allowed, modes }) {
  const events = await allEvents(agent);
  const ofType = (...types) => events.filter(({ type }) => types.includes(type));
  const accepted = ofType('accepted');
  // Each turn ends once, before the next begins, and ends as cancelled if and only if it was cancelled.
  expect(
    ofType('accepted', ...ENDINGS).map(({ type, turnId }) => [type === 'accepted', turnId]),
  ).toEqual(
    accepted.flatMap(({ turnId }) => [
      [true, turnId],
      [false, turnId],
    ]),
  );
  expect(ofType('cancelled').map(({ turnId }) => turnId)).toEqual(
    ofType('cancelling').map(({ turnId }) => turnId),
  );
  expect(accepted.filter(({ data }) => !data.messageId).map(({ turnId }) => turnId)).toEqual(turns);
  expect(accepted.flatMap(({ data }) => data.messageId ?? [])).toEqual(messages);
  const prompts = promptsOf(agent).filter((text) => text !== '/compact');
  expect(prompts).toEqual([...new Set(prompts)]);
  for (const { turnId } of ofType('completed'))
    expect(prompts).toContain(accepted.find((each) => each.turnId === turnId).data.prompt);
  expect(
    ofType('tool_completed')
      .map(({ data }) => data.itemId)
      .sort(),
  ).toEqual(
    ofType('tool_requested')
      .map(({ data }) => data.itemId)
      .sort(),
  );
  for (const { toolCallId, command: line } of ran(agent)) {
    const { seq } = ofType('tool_started').find(({ data }) => data.toolCallId === toolCallId);
    const possible = modes
      .filter(({ from, to = Infinity }) => from < seq && seq <= to)
      .map(({ mode }) => mode);
    const byMode = possible.includes('yolo') || (line === 'edit' && possible.includes('auto-edit'));
    expect(
      line !== 'rm x' && (line === 'git log' || byMode || allowed.has(toolCallId)),
      `${line} ran`,
    ).toBe(true);
  }
  expect(processesOf(agent)).toEqual([]);
  return events;
}

it(
  'each turn ends once and no tool runs without permission, however calls, expiries and crashes interleave',
  async () => {
    const stack = await ownStack({ settings: { ...settings, ...TWO_SHARDS } });
    const seen = new Set();
    for (const plans of fc.sample(
      fc.array(fc.array(command, { minLength: 60, maxLength: 60 }), { minLength: 8, maxLength: 8 }),
      Number(process.env.AGENT_ROUNDS ?? 1),
    )) {
      // The first plan's progress triggers the crashes, so they hit the other plans at arbitrary points.
      const crashes = [0.1, 0.3, 0.5, 0.7, 0.9];
      const crash = (done) =>
        done >= (crashes[0] ?? Infinity) &&
        crashes.shift() &&
        (crashes.length % 2 ? stack.breakShards() : stack.restartSupervisor());
      for (const acknowledged of await Promise.all(
        plans.map((plan, index) => play(stack, plan, index === 0 ? crash : () => {})),
      ))
        for (const { type, data } of await check(acknowledged))
          seen.add(data.state ?? data.allowedBy ?? type);
    }
    expect([...seen]).toEqual(
      expect.arrayContaining(['completed', 'decided', 'expired', 'rule', 'answer']),
    );
  },
  90_000 * Number(process.env.AGENT_ROUNDS ?? 2),
);
