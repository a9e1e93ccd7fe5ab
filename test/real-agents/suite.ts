// What each real agent must do. Its file runs this, so that the two agents run side by side.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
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
} from '../support/agents.js';
import { eventually, kill } from '../support/processes.js';
import { realStack } from './real-stack.js';
import { SETUPS } from './setups.js';

export function testAgent(agentId) {
  const { shell, write, read } = SETUPS[agentId];
  const { stack, model } = realStack(agentId);
  const inFolder = (name) => `${agent.facts.cwd}/${name}`;
  const lastRequest = () => model.requests.at(-1);
  const setApproval = async (approvalMode, more) =>
    agent.call('agent.setApproval', {
      approvalMode,
      expectedRevision: (await agent.refresh()).approvalRevision,
      ...more,
    });
  let agent;

  beforeAll(async () => {
    agent = await newAgent(stack, { agentId });
  });

  it('streams a turn', async () => {
    const rest = nextEvent(agent, 'assistant_delta').then(() => ' world.');
    const prompt = `The password is walrus. ${model.script({ thought: 'Let me see.', text: ['Hello,', rest] })}`;
    const { text, turnId, stopReason } = await turn(agent, prompt);
    expect([text, stopReason]).toEqual(['Hello, world.', 'end_turn']);
    expect([...new Set(await typesOf(agent, turnId))]).toEqual([
      ...['accepted', 'runtime_starting', 'runtime_ready', 'agent_started'],
      ...['assistant_thought', 'assistant_delta', 'context_changed', 'completed'],
    ]);
    expect((await agent.refresh()).modelContext).toMatchObject({ contextWindowSize: 200_000 });
  });

  it('runs a shell tool once it is allowed, and not before, across a crash of the supervisor', async () => {
    const turnId = await agent.prompt(model.script(shell('echo $((6 * 7)) | tee allowed')));
    const action = await asked(agent, turnId);
    expect(action.inputPreview.text).toContain('tee allowed');
    await stack.restartSupervisor();
    expect([(await agent.refresh()).phase, existsSync(inFolder('allowed'))]).toEqual([
      'waiting_runtime',
      false,
    ]);
    expect(await typesOf(agent, turnId)).not.toContain('tool_started');
    await agent.respond(action.actionId, 'allow');
    await ended(agent, turnId, 'completed');
    expect(readFileSync(inFolder('allowed'), 'utf8')).toBe('42\n');
    expect(await dataIn(agent, turnId, 'tool_started')).toMatchObject([
      { toolName: shell().tool, allowedBy: 'answer' },
    ]);
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { failed: false, cancelled: false },
    ]);
    expect((await agent.call('agent.toolDetails', { itemId: action.itemId })).output).toContain(
      '42',
    );
  });

  it('does not run one that is denied', async () => {
    const turnId = await agent.prompt(model.script(shell('touch denied')));
    await agent.respond((await asked(agent, turnId)).actionId, 'deny');
    await ended(agent, turnId, 'completed');
    expect(existsSync(inFolder('denied'))).toBe(false);
    expect(await typesOf(agent, turnId)).not.toContain('tool_started');
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { failed: true, deniedBy: 'answer' },
    ]);
  });

  it('is held to shell rules, and tells of a command that fails', async () => {
    await setApproval('default', {
      permissionRules: { allow: ['Bash(touch *)'], deny: ['Bash(rm *)'] },
    });
    const steps = ['touch kept', 'touch missing/file', 'touch other; rm kept'];
    const { turnId } = await turn(agent, model.script(...steps.map(shell)));
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { failed: false },
      { failed: true },
      { deniedBy: 'rule' },
    ]);
    expect(['kept', 'other'].map((name) => existsSync(inFolder(name)))).toEqual([true, false]);
  });

  it('reads and edits a file unasked in auto-edit, and asks for one outside its folder', async () => {
    await setApproval('auto-edit', { permissionRules: {} });
    writeFileSync(inFolder('notes.txt'), 'old text\n');
    const outside = `${mkdtempSync(stack.scratch.path('outside-'))}/file`;
    const turnId = await agent.prompt(
      model.script(
        read(inFolder('notes.txt')),
        write(inFolder('notes.txt'), 'new text\n'),
        write(outside, 'x'),
      ),
    );
    const action = await asked(agent, turnId);
    expect(action.inputPreview.text).toContain(outside);
    await agent.respond(action.actionId, 'deny');
    await ended(agent, turnId, 'completed');
    expect([readFileSync(inFolder('notes.txt'), 'utf8'), existsSync(outside)]).toEqual([
      'new text\n',
      false,
    ]);
    expect(lastRequest().all).toContain('old text');
    expect((await dataIn(agent, turnId, 'tool_started')).at(-1)).toMatchObject({
      toolName: write().tool,
      allowedBy: 'mode',
    });
  });

  it('changes nothing in plan mode, even in yolo', async () => {
    await setApproval('yolo', { planMode: true });
    await turn(agent, model.script(shell('touch planned')));
    await setApproval('yolo', { planMode: false });
    await turn(agent, model.script(shell('touch unplanned')));
    expect(['planned', 'unplanned'].map((name) => existsSync(inFolder(name)))).toEqual([
      false,
      true,
    ]);
  });

  const sleepers = () => processesOf(agent).filter((line) => line.includes('sleep 6003'));

  it('leaves no process of a tool that is cancelled', async () => {
    const turnId = await agent.prompt(
      model.script(shell('touch begun; sh -c "sleep 6003"; touch late')),
    );
    await eventually('the tool', () => sleepers().includes('sleep 6003'), 60_000);
    expect((await agent.refresh()).phase).toBe('tool_running');
    await agent.cancel(turnId);
    expect((await ended(agent, turnId, 'cancelled')).code).toBeUndefined();
    await eventually('the tool to end', () => sleepers().length === 0);
    expect(existsSync(inFolder('late'))).toBe(false);
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ cancelled: true }]);
  });

  it('ends a turn that is cancelled at an approval, or at once', async () => {
    await setApproval('default');
    const asking = await agent.prompt(model.script(shell('touch never')));
    await asked(agent, asking);
    await agent.cancel(asking);
    expect((await ended(agent, asking, 'cancelled')).code).toBeUndefined();
    const hasty = await agent.prompt(model.script({ text: [new Promise(() => {})] }));
    await agent.cancel(hasty);
    expect((await ended(agent, hasty, 'cancelled')).code).toBeUndefined();
    expect(existsSync(inFolder('never'))).toBe(false);
  });

  if (agentId === 'qwen')
    it('leaves plan mode when a person lets it', async () => {
      for (let round = 0; round < 4; round++) {
        await setApproval('default', { planMode: true });
        const turnId = await agent.prompt(
          model.script({ tool: 'exit_plan_mode', input: { plan: 'Do it.' } }),
        );
        await agent.respond((await asked(agent, turnId)).actionId, 'allow');
        await ended(agent, turnId, 'completed');
        expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ failed: false }]);
        expect([
          agent.facts.planMode,
          JSON.stringify(lastRequest().messages.findLast(({ role }) => role === 'tool')),
        ]).toEqual([false, expect.stringContaining('User approved')]);
      }
    });

  if (agentId === 'qwen')
    it("asks for a sub-agent's command, and keeps its words out of the answer", async () => {
      const prompt = model.script(shell('touch delegated'), { text: ['Inner.'] });
      const input = {
        description: 'Help',
        subagent_type: 'general-purpose',
        prompt,
        run_in_background: false,
      };
      const turnId = await agent.prompt(model.script({ tool: 'agent', input }));
      for (let waited; (waited = await agent.wait({ turnId })).outcome.kind !== 'settled';)
        for (const { actionId } of waited.outcome.actions ?? [])
          await agent.respond(actionId, 'allow');
      expect([
        (await ended(agent, turnId, 'completed')).text,
        existsSync(inFolder('delegated')),
      ]).toEqual(['Done.', true]);
    });

  if (agentId === 'opencode')
    it('has no sub-agent, whose requests would go unseen, and has a person asked about .env', async () => {
      const input = {
        description: 'Help',
        subagent_type: 'general',
        prompt: model.script(shell('touch delegated')),
      };
      writeFileSync(inFolder('.env'), 'KEY=otter');
      const turnId = await agent.prompt(
        model.script({ tool: 'task', input }, read(inFolder('.env'))),
      );
      const action = await asked(agent, turnId);
      expect(action).toMatchObject({
        toolName: 'read',
        inputPreview: { text: expect.stringContaining('.env') },
      });
      await agent.respond(action.actionId, 'deny');
      await ended(agent, turnId, 'completed');
      expect(lastRequest().all).not.toContain('otter');
    });

  it("fails a turn with the model's refusal", async () => {
    expect((await turn(agent, model.script({ status: 400 }), 'failed')).message).toContain(
      'scripted refusal',
    );
  });

  it('takes a file, and a prompt that begins with a slash as text', async () => {
    const text = `${agentId === 'qwen' ? '/compress' : '/compact'} ${model.script({ text: ['As text.'] })}`;
    const input = [
      { type: 'input_file', name: 'attached.txt', mime_type: 'text/plain', text: 'heron' },
    ];
    expect((await turn(agent, { text, input })).text).toBe('As text.');
    expect(lastRequest().all).toContain('heron');
  });

  it('changes its model', async () => {
    const { models, modelSelection } = await agent.call('agent.models', {});
    expect([modelSelection.modelId, lastRequest().model]).toEqual([
      expect.stringContaining('m1'),
      'm1',
    ]);
    const { modelId } = models.find((each) => each.modelId.includes('m2'));
    await agent.call('agent.setModel', { modelId, expectedRevision: 0 });
    await turn(agent, model.script());
    expect(lastRequest().model).toBe('m2');
  });

  it('remembers its first turn, its model and its asking mode after it was killed in mid-tool', async () => {
    const doomed = await agent.prompt(model.script(shell('touch begun; sh -c "sleep 6003"')));
    await agent.respond((await asked(agent, doomed)).actionId, 'allow');
    await eventually('the tool', () => sleepers().includes('sleep 6003'));
    await kill((await agent.refresh()).pid);
    expect((await ended(agent, doomed, 'failed')).message).toContain('SIGKILL');
    expect(processesOf(agent)).toEqual([]);
    expect(await dataIn(agent, doomed, 'tool_completed')).toMatchObject([{ unknownOutcome: true }]);

    const turnId = await agent.prompt(model.script(shell('touch again')));
    await agent.respond((await asked(agent, turnId)).actionId, 'allow');
    expect((await ended(agent, turnId, 'completed')).text).toBe('Done.');
    expect(lastRequest()).toMatchObject({
      model: 'm2',
      all: expect.stringContaining('The password is walrus'),
    });
    expect(await dataIn(agent, turnId, 'runtime_ready')).toEqual([{}]);
  });

  it('compresses its history', async () => {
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
      (await typesOf(agent)).slice(before).filter((type) => type !== 'context_changed'),
    ).toEqual([]);
    await turn(agent, model.script());
    expect(lastRequest().all).toContain('The password is still walrus');
    expect(lastRequest().all).not.toContain('The password is walrus');
  });

  it('leaves nothing when its session is closed', async () => {
    await agent.close();
    expect([agent.facts.lifecycle, processesOf(agent)]).toEqual(['closed', []]);
  });
}
