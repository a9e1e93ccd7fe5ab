// Questions, unusual permission options, denial messages, and the diffs and plans that approvals show.
import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  asked,
  dataIn,
  ended,
  form,
  newAgent,
  open,
  permission,
  ran,
  received,
  script,
  setApproval,
  shell,
  turn,
  update,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const respond = (agent, { actionId }, optionId, more) =>
  agent.call('agent.respond', { actionId, optionId, ...more });
const replySeenBy = async (agent) => JSON.parse((await ended(agent, undefined, 'completed')).text);

describe('a form', () => {
  const fields = {
    colour: {
      type: 'string',
      title: 'Colour',
      description: 'Which colour?',
      oneOf: [
        { const: 'r', title: 'Red' },
        { const: 'g', title: 'Green' },
      ],
    },
    sizes: { type: 'array', items: { type: 'string', enum: ['S', 'M'] }, minItems: 1 },
    name: { type: 'string', maxLength: 3 },
    count: { type: 'integer', minimum: 1 },
    sure: { type: 'boolean' },
  };

  it('is shown to a person even in yolo mode, and accepts only valid answers', async () => {
    const agent = await newAgent(stack, {
      approvalMode: 'yolo',
      text: script(form(fields, ['colour'])),
    });
    const action = await asked(agent);
    expect(action).toMatchObject({
      type: 'question',
      title: 'Tell me.',
      questions: [
        {
          id: 'colour',
          header: 'Colour',
          text: 'Which colour?',
          type: 'choice',
          required: true,
          choices: [
            { value: 'r', label: 'Red' },
            { value: 'g', label: 'Green' },
          ],
        },
        { id: 'sizes', type: 'choices', required: false },
        { type: 'text' },
        { type: 'number' },
        { type: 'boolean' },
      ],
    });
    for (const [answers, problem] of [
      [undefined, '"Which colour?" needs an answer'],
      [{ colour: 'blue' }, 'must be among "r", "g"'],
      [{ colour: 'r', other: 'x' }, 'no question "other"'],
      [{ colour: 'r', sizes: [] }, 'at least 1 choices'],
      [{ colour: 'r', sizes: 'S' }, 'a list'],
      [{ colour: 'r', name: 'long' }, 'at most 3 characters'],
      [{ colour: 'r', count: 1.5 }, 'a whole number'],
      [{ colour: 'r', count: 0 }, 'at least 1'],
      [{ colour: 'r', sure: 'yes' }, 'yes or no'],
    ])
      await failsWith(respond(agent, action, 'allow', { answers }), 'invalid_request', problem);
    const answers = { colour: 'g', sizes: ['S', 'M'], name: '😀😀😀', count: 2, sure: false };
    await respond(agent, action, 'allow', { answers });
    await respond(agent, action, 'allow', { answers });
    await failsWith(
      respond(agent, action, 'allow', { answers: { colour: 'r' } }),
      'already_settled',
    );
    expect(await replySeenBy(agent)).toEqual({ action: 'accept', content: answers });
    expect((await agent.call('agent.export', {})).items).toContainEqual(
      expect.objectContaining({ type: 'question', answers, status: 'completed' }),
    );
    expect(await dataIn(agent, undefined, 'tool_completed')).toMatchObject([{ failed: false }]);
  });

  it('can be declined, and is cancelled with its turn', async () => {
    const agent = await newAgent(stack, { text: script(form(fields)) });
    await respond(agent, await asked(agent), 'deny');
    expect(await replySeenBy(agent)).toEqual({ action: 'decline' });
    const turnId = await agent.prompt(script(form(fields)));
    await asked(agent, turnId);
    await agent.cancel(turnId);
    expect((await ended(agent, turnId, 'cancelled')).text).toBe('{"action":"cancel"}');
  });

  it('that is too large to show in full is rejected, with a notice', async () => {
    const many = Object.fromEntries(
      Array.from({ length: 33 }, (_, at) => [`q${at}`, { type: 'string' }]),
    );
    const agent = await newAgent(stack, { text: script(form(many)) });
    expect(await replySeenBy(agent)).toMatchObject({ code: -32_602 });
    expect(await dataIn(agent, undefined, 'notice')).toMatchObject([
      { text: expect.stringContaining('cannot show') },
    ]);
  });
});

describe("the agent's options", () => {
  const make = { kind: 'execute', title: 'How?', rawInput: { command: 'make' } };
  const onlyAlways = permission(make, ['allow_always', 'reject_once']);

  it('become a question if several of them allow, even in yolo mode', async () => {
    const text = script(permission(make, ['allow_once:fast', 'allow_once:safe', 'reject_once']));
    const agent = await newAgent(stack, { approvalMode: 'yolo', text });
    const action = await asked(agent);
    expect(action.questions).toMatchObject([
      { text: 'How?', choices: [{ label: 'FAST' }, { label: 'SAFE' }] },
    ]);
    await failsWith(respond(agent, action, 'allow'), 'invalid_request', 'needs an answer');
    await respond(agent, action, 'allow', { answers: { [action.questions[0].id]: 'safe' } });
    expect((await replySeenBy(agent)).outcome.optionId).toBe('safe');
  });

  it('that only allow permanently need a person, who is warned, and are never chosen by a rule', async () => {
    const agent = await newAgent(stack, {
      permissionRules: { allow: ['Bash'] },
      text: script(onlyAlways),
    });
    const action = await asked(agent);
    expect(action.warning).toContain('will not ask again');
    await respond(agent, action, 'allow');
    expect((await replySeenBy(agent)).outcome.optionId).toBe('allow_always');
  });

  it.each([
    ['would undo a rule', onlyAlways, 'could not be enforced'],
    ['cannot allow', permission(make, ['reject_once']), 'no way to allow'],
  ])('that %s can only be denied', async (_, step, why) => {
    const permissionRules = { deny: ['Bash(rm *)'] };
    const agent = await newAgent(stack, {
      approvalMode: 'yolo',
      permissionRules,
      text: script(step),
    });
    const action = await asked(agent);
    expect(action).toMatchObject({
      options: [{ id: 'deny' }],
      warning: expect.stringContaining(why),
    });
    await failsWith(respond(agent, action, 'allow'), 'unsupported', why);
    await respond(agent, action, 'deny');
    expect((await replySeenBy(agent)).outcome.optionId).toBe('reject_once');
  });
});

describe('"always allow"', () => {
  it('adds the rules that it showed, which also settle other open actions', async () => {
    const agent = await newAgent(stack, {
      text: script(
        { together: [shell('make'), shell('make')] },
        shell('make'),
        shell('make > log'),
      ),
    });
    const first = await asked(agent);
    expect(first.rules).toEqual(['Bash(make)']);
    await respond(agent, first, 'always');
    const last = await asked(agent);
    // No rule allows a redirection.
    expect([last.command, last.rules, last.options.length]).toEqual(['make > log', undefined, 2]);
    await failsWith(respond(agent, last, 'always'), 'unsupported');
    expect((await agent.call('agent.approval', {})).permissionRules.allow).toEqual(['Bash(make)']);
    // The agent's own "always" is never chosen.
    expect(received(agent).map(({ result }) => result.outcome.optionId)).toEqual(
      Array(3).fill('allow_once!'),
    );
  });

  it('is not offered where an ask rule would win', async () => {
    const agent = await newAgent(stack, {
      permissionRules: { ask: ['Bash(make)'] },
      text: script(shell('make')),
    });
    expect((await asked(agent)).rules).toBeUndefined();
  });
});

describe('a denial', () => {
  it('with a message interrupts the agent, and sends the message in the same turn', async () => {
    const agent = await newAgent(stack, {
      text: script(shell('make'), { gate: 'never' }, shell('unwanted')),
    });
    const action = await asked(agent);
    const message = script({ say: 'As you wish.' });
    await failsWith(respond(agent, action, 'allow', { message }), 'invalid_request');
    await respond(agent, action, 'deny', { message });
    expect((await ended(agent, action.turnId, 'completed')).text).toBe('As you wish.');
    expect([ran(agent), received(agent, 'session/prompt')[1].params.prompt[0].text]).toEqual([
      [],
      `The user denied "A tool", and says:\n\n${message}`,
    ]);
    expect((await agent.call('agent.export', {})).items).toContainEqual(
      expect.objectContaining({ role: 'user', text: message }),
    );
  });

  it.each([
    ['by a person', {}, shell('make')],
    ['by a rule', { deny: ['Bash'] }, shell('make')],
    ['or an answer that is cut off', {}, { stop: 'max_tokens' }],
  ])('%s pauses the follow-ups', async (by, permissionRules, step) => {
    const agent = await newAgent(stack, { permissionRules, text: script({ gate: 'go' }, step) });
    await agent.call('agent.queue', { action: 'submit', text: 'next' });
    open(agent, 'go');
    if (by === 'by a person') await respond(agent, await asked(agent), 'deny');
    await ended(agent, undefined, 'completed');
    expect(await agent.call('agent.queue', { action: 'list' })).toMatchObject({
      paused: true,
      messages: [{ state: 'queued' }],
    });
    await agent.call('agent.queue', { action: 'resume' });
    expect((await ended(agent, undefined, 'completed')).text).toBe('next');
  });

  it('is reported as the stop reason when the agent calls it a cancel', async () => {
    const agent = await newAgent(stack, { permissionRules: { deny: ['Bash'] } });
    expect((await turn(agent, script(shell('make'), { stop: 'cancelled' }))).stopReason).toBe(
      'denied',
    );
  });
});

describe('an approval', () => {
  const changed = ({ diff }) => diff.text.split('\n').filter((line) => /^[-+]\w/.test(line));
  const overwrite = (path) => ({
    kind: 'edit',
    rawInput: { file_path: path, content: 'one\n2\n' },
  });

  it.each([
    ['its input', overwrite('file')],
    [
      'a diff with no old text',
      {
        kind: 'edit',
        content: [{ type: 'diff', path: 'file', oldText: null, newText: 'one\n2\n' }],
      },
    ],
  ])('shows what an overwrite removes, from %s in an earlier message', async (_, call) => {
    const agent = await newAgent(stack);
    writeFileSync(`${agent.facts.cwd}/file`, 'one\ntwo\n');
    await agent.prompt(
      script(update('tool_call', { toolCallId: 'call', ...call }), permission({})),
    );
    const action = await asked(agent);
    expect([action.kind, action.paths, changed(action), action.warning]).toEqual([
      'edit',
      ['file'],
      ['-two', '+2'],
      undefined,
    ]);
    expect((await agent.call('agent.toolDetails', { itemId: action.itemId })).diff).toBe(
      action.diff.text,
    );
  });

  it.each(['.env', '../outside'])(
    'says that %s is overwritten, and does not show what it holds',
    async (path) => {
      const agent = await newAgent(stack);
      writeFileSync(`${agent.facts.cwd}/${path}`, 'secret\n');
      await agent.prompt(script(permission(overwrite(path))));
      const action = await asked(agent);
      expect([changed(action), action.warning]).toEqual([
        ['+one', '+2'],
        expect.stringContaining('overwrites a file'),
      ]);
    },
  );

  it('shows what an overwrite removes, though the agent has reported the call as running', async () => {
    const agent = await newAgent(stack);
    writeFileSync(`${agent.facts.cwd}/file`, 'one\ntwo\n');
    await agent.prompt(
      script(
        update('tool_call', { toolCallId: 'call', status: 'in_progress' }),
        permission(overwrite('file')),
      ),
    );
    expect(changed(await asked(agent))).toEqual(['-two', '+2']);
  });

  it('shows nothing of a file that a rule keeps the agent from reading', async () => {
    const agent = await newAgent(stack, { permissionRules: { deny: ['Read'] } });
    writeFileSync(`${agent.facts.cwd}/file`, 'secret\n');
    await agent.prompt(script(permission(overwrite('file'))));
    expect(changed(await asked(agent))).toEqual(['+one', '+2']);
  });

  it('that follows a denial of the same call is reported as allowed', async () => {
    const agent = await newAgent(stack, {
      permissionRules: { deny: ['Bash(a)'], allow: ['Bash(b)'] },
    });
    const asks = ['a', 'b'].map((command) =>
      permission({ kind: 'execute', rawInput: { command } }),
    );
    const { turnId } = await turn(
      agent,
      script(...asks, update('tool_call_update', { toolCallId: 'call', status: 'completed' })),
    );
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { command: 'b', failed: false },
    ]);
  });

  it('is returned by agent.wait even when the open actions exceed one reply', async () => {
    const agent = await newAgent(stack, {
      text: script({ together: Array(24).fill(shell('漢'.repeat(16_000))) }),
    });
    await eventually('all of them', async () => (await agent.refresh()).openActions === 24);
    expect((await asked(agent)).command).toHaveLength(16_000);
  });

  it('of a long diff shows its start, and the rest can be read', async () => {
    const content = 'line\n'.repeat(50_000);
    const agent = await newAgent(stack, {
      text: script(permission({ kind: 'edit', rawInput: { path: 'new', content } })),
    });
    const { diff, itemId } = await asked(agent);
    const { byteLength } = await agent.call('agent.toolResult', { itemId, part: 'diff' });
    expect([diff.text.slice(0, 14), diff.truncated, diff.byteLength, byteLength > 300_000]).toEqual(
      ['--- /dev/null\n', true, byteLength, true],
    );
  });

  it('of a long diff is exported with a truncation mark', async () => {
    const content = 'line\n'.repeat(50_000);
    const agent = await newAgent(stack, { approvalMode: 'yolo' });
    await turn(agent, script(permission({ kind: 'edit', rawInput: { path: 'new', content } })));
    expect((await agent.call('agent.export', {})).items).toContainEqual(
      expect.objectContaining({ cut: ['input', 'diff'] }),
    );
  });

  it('of a plan shows its Markdown', async () => {
    const leave = { kind: 'switch_mode', rawInput: { plan: '# Plan' } };
    const agent = await newAgent(stack, { planMode: true, text: script(permission(leave)) });
    const action = await asked(agent);
    expect(action).toMatchObject({
      type: 'plan',
      plan: { text: '# Plan' },
      options: [{ id: 'allow' }, { id: 'deny' }],
    });
    await setApproval(agent, 'yolo');
    await respond(agent, action, 'deny');
    await ended(agent, undefined, 'completed');
    expect(agent.facts.planMode).toBe(true);
  });
});
