// Shared tests for every real agent: conversations.
import { existsSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import {
  allEvents,
  asked,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  processesOf,
  settledOperation,
  turn,
  typesOf,
} from '../../../support/agents.js';
import { eventually, kill } from '../../../support/processes.js';
import { sharedAgent } from '../shared-agent.js';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';

export function testConversation({ agentId, setup, stack, model, feature, setApproval, allowAll }) {
  const { shell } = setup;
  const inDirectory = (name) => `${agent.facts.cwd}/${name}`;
  const lastRequest = () => model.requests.at(-1);
  const sleepers = () => processesOf(agent).filter((line) => line.includes('sleep 6003'));
  const agent = sharedAgent(() => newAgent(stack, { agentId }));

  feature('stream', 'streams a turn', async () => {
    const rest = nextEvent(agent, 'assistant_delta').then(() => ' world.');
    const prompt = `The password is walrus. ${model.script({ thought: 'Let me see.', text: ['Hello,', rest] })}`;
    const { text, turnId, stopReason } = await turn(agent, prompt);
    expect([text, stopReason]).toEqual(['Hello, world.', 'end_turn']);
    const types = (await typesOf(agent, turnId)).filter((type) =>
      /^(?:accepted|a.*_|completed)/.test(type),
    );
    expect([...new Set(types)]).toEqual([
      'accepted',
      'agent_started',
      'assistant_thought',
      'assistant_delta',
      'completed',
    ]);
    expect((await agent.refresh()).modelContext.contextWindowSize).toBeGreaterThan(10_000);
    // The adapter recognises every message that the agent sends.
    const notices = (await dataIn(agent, undefined, 'notice')).map(({ text }) => text);
    expect(notices.filter((text) => text.startsWith('The agent '))).toEqual([]);
  });

  feature('stream', 'is recognised by what it reports', async () => {
    const { agents } = await stack.client.call('agent.catalog', {});
    expect(agents.find((each) => each.agentId === agentId)).toMatchObject({ preset: agentId });
  });

  feature('tokens', 'counts the tokens of each turn and of the session', async () => {
    await setApproval(agent, 'yolo');
    for (const calls of [2, 1]) {
      const before = (await agent.refresh()).usage.outputTokens;
      const { usage } = await turn(
        agent,
        model.script(...(calls === 2 ? [shell('touch counted')] : [])),
      );
      // The model reports 20 for each call.
      expect(usage.outputTokens).toBe(20 * calls);
      expect(usage.inputTokens).toBeGreaterThan(100);
      expect((await agent.refresh()).usage.outputTokens).toBe(before + 20 * calls);
    }
  });

  feature('cost', 'counts the cost of each turn and of the session', async () => {
    const before = (await agent.refresh()).usage.cost.amount;
    const { usage } = await turn(agent, model.script());
    expect(usage.cost).toEqual({
      amount: expect.toSatisfy((amount) => amount > 0),
      currency: 'USD',
    });
    expect((await agent.refresh()).usage.cost.amount).toBeCloseTo(before + usage.cost.amount, 7);
  });

  feature('output', "keeps a command's output", async () => {
    await setApproval(agent, 'yolo');
    // Qwen Code stops reading at a command's exit, and so can miss what was printed just before it.
    const command = 'echo $((6 * 7)); sleep 1';
    const { turnId } = await turn(agent, model.script(shell(command)));
    const [tool] = await dataIn(agent, turnId, 'tool_completed');
    expect(tool).toMatchObject({ kind: 'execute', command, failed: false });
    const { output } = await agent.call('agent.toolDetails', { itemId: tool.itemId });
    expect(output.trim()).toBe('42');
  });

  feature('exitCode', "reports a command's exit code", async () => {
    await setApproval(agent, 'yolo');
    // The pause is for Qwen Code, as above.
    const { turnId } = await turn(agent, model.script(shell('echo oops; sleep 1; sh -c "exit 3"')));
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { failed: true, exitCode: 3, preview: expect.stringContaining('oops') },
    ]);
  });

  feature('todos', 'keeps a to-do list', async () => {
    await setApproval(agent, 'default', { planMode: false });
    const todos = [
      { text: 'Read the code', status: 'completed' },
      { text: 'Fix the bug', status: 'in_progress' },
      { text: 'Run the tests', status: 'pending' },
    ];
    const { turnId } = await turn(agent, model.script(...[setup.todos(todos)].flat()));
    expect((await dataIn(agent, turnId, 'plan_updated')).at(-1).todos).toEqual(todos);
    expect((await agent.refresh()).todos).toEqual(todos);
  });

  feature('maxTokens', 'reports a truncated reply', async () => {
    const cut = { text: ['It goes on and'], cut: true };
    expect((await turn(agent, model.script(...Array(12).fill(cut)))).stopReason).toBe('max_tokens');
  });

  feature('stream', "fails a turn with the model's error", async () => {
    expect((await turn(agent, model.script({ status: 400 }), 'failed')).message).toContain(
      'scripted refusal',
    );
  });

  feature(
    'stream',
    'accepts a file, and treats a prompt that begins with a slash as text',
    async () => {
      const text = `/${setup.command.name} ${model.script({ text: ['As text.'] })}`;
      const input = [
        { type: 'input_file', name: 'attached.txt', mime_type: 'text/plain', text: 'heron' },
      ];
      expect((await turn(agent, { text, input })).text).toBe('As text.');
      expect(lastRequest().all).toContain('heron');
    },
  );

  feature('images', 'passes an image to the model', async () => {
    const input = [
      { type: 'input_image', mime_type: 'image/png', data: Buffer.from(PIXEL, 'base64') },
    ];
    await turn(agent, { text: model.script(), input });
    expect(JSON.stringify(lastRequest().body)).toContain(PIXEL.slice(0, 24));
  });

  feature('commands', 'runs a slash command, and still asks afterwards', async () => {
    await setApproval(agent, 'default', { planMode: false });
    const { name, input, prints } = setup.command;
    expect((await agent.call('agent.commands', {})).commands).toContainEqual(
      expect.objectContaining({ name }),
    );
    const { turnId } = await agent.call('agent.command', { name, input });
    expect((await ended(agent, turnId, 'completed')).text).toMatch(prints);
    const next = await agent.prompt(model.script(shell('touch commanded')));
    await agent.respond((await asked(agent, next)).actionId, 'deny');
    await ended(agent, next, 'completed');
    expect(existsSync(inDirectory('commanded'))).toBe(false);
  });

  const choose = async (choice) =>
    agent.call('agent.setModel', {
      ...choice,
      expectedRevision: (await agent.refresh()).modelSelection.revision,
    });

  feature('model', 'changes its model, and still asks afterwards', async () => {
    await setApproval(agent, 'default', { planMode: false });
    const [first, second] = setup.models;
    await turn(agent, model.script());
    expect(lastRequest().model).toContain(first);
    const { models } = await agent.call('agent.models', {});
    await choose({ modelId: models.find((each) => each.modelId.includes(second)).modelId });
    const turnId = await agent.prompt(model.script(shell('touch remodelled')));
    await agent.respond((await asked(agent, turnId)).actionId, 'allow');
    await ended(agent, turnId, 'completed');
    expect(lastRequest().model).toContain(second);
  });

  feature('effort', 'changes its effort', async () => {
    for (const effort of ['low', 'high']) {
      await choose({ effort });
      await turn(agent, model.script());
      expect(setup.api.effortOf(lastRequest().body)).toBe(effort);
    }
  });

  feature(
    'resume',
    'keeps its history, model and approval mode after being killed during a tool call',
    async () => {
      await setApproval(agent, 'default', { planMode: false });
      await turn(agent, model.script());
      const [oldestPrompt] = lastRequest().all.match(/script-\d+-end/);
      const doomed = await agent.prompt(model.script(shell('touch begun; sh -c "sleep 6003"')));
      await agent.respond((await asked(agent, doomed)).actionId, 'allow');
      await eventually('the tool', () => sleepers().includes('sleep 6003'), 60_000);
      const before = lastRequest().model;
      await kill((await agent.refresh()).pid);
      expect((await ended(agent, doomed, 'failed')).message).toContain('SIGKILL');
      expect(processesOf(agent)).toEqual([]);
      expect(await dataIn(agent, doomed, 'tool_completed')).toMatchObject([
        { unknownOutcome: true },
      ]);

      const turnId = await agent.prompt(model.script(shell('touch again')));
      await agent.respond((await asked(agent, turnId)).actionId, 'allow');
      // Replayed history is not attributed to this turn.
      expect((await ended(agent, turnId, 'completed')).text).toBe('Done.');
      expect(await dataIn(agent, turnId, 'tool_completed')).toHaveLength(1);
      expect(lastRequest()).toMatchObject({
        model: before,
        all: expect.stringContaining(oldestPrompt),
      });
      expect(await dataIn(agent, turnId, 'runtime_ready')).toEqual([{}]);
    },
  );

  feature('compression', 'compresses its history', async () => {
    await turn(agent, model.script({ text: ['filler '.repeat(8000)] }));
    for (let round = 0; round < 3; round++) await turn(agent, model.script());
    const before = (await allEvents(agent)).length;
    const operation = await settledOperation(
      agent,
      await agent.call('agent.compress', { expectedCompactionRevision: 0 }),
    );
    expect(operation).toMatchObject({ status: 'completed', compactionRevision: 1 });
    expect(model.summaries).toHaveLength(1);
    expect(
      (await typesOf(agent))
        .slice(before)
        .filter((type) => type !== 'context_changed' && type !== 'notice'),
    ).toEqual([]);
    await turn(agent, model.script());
    expect(lastRequest().all).toContain('The password is still walrus');
    expect(lastRequest().all).not.toContain('filler filler');
  });

  feature(
    'betweenTurns',
    'records its messages and requests after a background command ends',
    async () => {
      await setApproval(agent, 'default', { planMode: false });
      const marker = model.script(
        setup.background('touch waiting; while [ ! -e go ]; do sleep 0.1; done'),
        { text: ['It runs.'] },
        shell('touch afterwards'),
        { text: ['It has ended.'] },
      );
      const first = await allowAll(agent, await agent.prompt(marker));
      expect(first.text).toBe('It runs.');
      writeFileSync(inDirectory('go'), '');
      await eventually(
        'an agent-initiated turn',
        async () => (await agent.refresh()).openActions > 0,
        60_000,
      );
      const { actionId, turnId, command } = await asked(agent);
      expect([command, await dataIn(agent, turnId, 'agent_started')]).toEqual([
        'touch afterwards',
        [{ unprompted: true }],
      ]);
      await stack.restartSupervisor();
      await agent.respond(actionId, 'allow');
      expect((await ended(agent, turnId, 'completed')).text).toBe('It has ended.');
      expect(existsSync(inDirectory('afterwards'))).toBe(true);
    },
  );

  // Codex is restarted to enter plan mode and again to leave it, so this comes last.
  feature('questions', 'receives an answer across a supervisor crash', async () => {
    await setApproval(agent, 'yolo', { planMode: setup.asksOnlyInPlanMode ?? false });
    for (const [pick, answer] of [
      [1, 'Green'],
      [undefined, 'ultraviolet'],
    ]) {
      const turnId = await agent.prompt(
        model.script(...[setup.ask('Which colour?', ['Red', 'Green'])].flat()),
      );
      const { actionId, type, questions } = await asked(agent, turnId);
      expect([type, questions]).toMatchObject([
        'question',
        [
          {
            text: 'Which colour?',
            type: 'choice',
            freeText: true,
            choices: [{ label: 'Red' }, { label: 'Green' }],
          },
        ],
      ]);
      if (pick) await stack.restartSupervisor();
      const [{ id, choices }] = questions;
      await agent.call('agent.respond', {
        actionId,
        optionId: 'allow',
        answers: { [id]: choices[pick]?.value ?? answer },
      });
      await ended(agent, turnId, 'completed');
      expect(lastRequest().messages.findLast(({ role }) => role === 'tool').text).toContain(answer);
    }
  });

  feature('stream', 'leaves no process when its session is closed', async () => {
    await turn(agent, model.script());
    await agent.close();
    expect([agent.facts.lifecycle, processesOf(agent)]).toEqual(['closed', []]);
  });
}
