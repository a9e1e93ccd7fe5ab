// Approvals from request to answer, and the policy that decides which ones a person sees.
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  asked,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  open,
  ran,
  received,
  script,
  shell,
  turn,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';

const stack = sharedStack({ settings: { ...TWO_SHARDS, AGENTS: agentsSetting() } });

const commandsRun = (agent) => ran(agent).map(({ command }) => command);

describe('an approval', () => {
  it('accepts the first answer, and records who gave it', async () => {
    const agent = await newAgent(stack, { text: script(shell('make')) });
    const action = await asked(agent);
    expect(action).toMatchObject({
      ...{
        sessionId: agent.id,
        turnId: agent.turnId,
        toolName: 'shell',
        state: 'requested',
        inputRevision: 1,
        policyRevision: '0',
      },
      options: [{ id: 'allow' }, { id: 'deny' }, { id: 'always' }],
      inputPreview: { text: '{"command":"make"}', truncated: false, byteLength: 18 },
      expiresAt: action.requestedAt + 86_400_000,
    });
    const [{ actionId }, caller] = [action, { kind: 'human', id: 'first' }];
    for (const stale of [{ inputRevision: 2 }, { policyRevision: '7' }])
      await failsWith(
        agent.call('agent.respond', { actionId, optionId: 'allow', ...stale }),
        'revision_conflict',
      );
    await failsWith(agent.respond('act_0', 'allow'), 'not_found');
    await agent.call('agent.respond', { actionId, optionId: 'deny', caller });
    await agent.respond(actionId, 'deny');
    await failsWith(agent.respond(actionId, 'allow'), 'already_settled', 'deny');
    await ended(agent, agent.turnId, 'completed');
    expect(await dataIn(agent, agent.turnId, 'action_updated')).toEqual([
      action,
      { ...action, state: 'decided', optionId: 'deny', decidedBy: caller },
    ]);
    expect([ran(agent), received(agent).length]).toEqual([[], 1]);
  });

  it('is reported to the agent as cancelled when its turn is cancelled', async () => {
    const agent = await newAgent(stack, { text: script(shell('make')) });
    const { actionId } = await asked(agent);
    await agent.cancel(agent.turnId);
    await ended(agent, agent.turnId, 'cancelled');
    expect(received(agent)).toMatchObject([{ result: { outcome: { outcome: 'cancelled' } } }]);
    await failsWith(agent.respond(actionId, 'allow'), 'already_settled', 'cancelled');
    expect(await dataIn(agent, agent.turnId, 'tool_completed')).toMatchObject([
      { cancelled: true },
    ]);
  });

  it('expires, which denies it', async () => {
    const agent = await newAgent(stack, { approvalTimeoutMs: 50, text: script(shell('make')) });
    await nextEvent(agent, 'completed');
    const [{ actionId }, last] = await dataIn(agent, agent.turnId, 'action_updated');
    expect([last.state, ran(agent)]).toEqual(['expired', []]);
    await failsWith(agent.respond(actionId, 'allow'), 'already_settled', 'expired');
  });

  it("is listed with the owner's others, and with no other owner's", async () => {
    const client = await stack.connect({ owner: 'busy' });
    const agents = [];
    for (const text of [script({ together: [shell('a'), shell('b')] }), script(shell('c'))])
      agents.push(await newAgent(stack, { client, text }));
    const pending = async (by = client, params = {}) =>
      (await by.call('agent.actions', params)).actions;
    await eventually('three approvals', async () => (await pending()).length === 3);
    const [a, b] = await pending(client, { sessionId: agents[0].id });
    expect(await pending(await stack.connect({ owner: 'idle' }))).toEqual([]);
    await agents[0].respond(b.actionId, 'allow');
    expect(agents[0].facts).toMatchObject({ phase: 'waiting_runtime', openActions: 1 });
    await agents[0].respond(a.actionId, 'deny');
    await ended(agents[0], agents[0].turnId);
    expect([commandsRun(agents[0]), await pending()]).toMatchObject([
      ['b'],
      [{ sessionId: agents[1].id }],
    ]);
  });
});

describe('the policy', () => {
  it('puts the agent in its asking mode, and decides by rules before the mode', async () => {
    const permissionRules = { deny: ['Bash(rm *)'], ask: ['Bash(git push *)'] };
    const agent = await newAgent(stack, { approvalMode: 'yolo', permissionRules });
    const turnId = await agent.prompt(
      script({ report: 'mode' }, shell('ls'), shell('ls && rm x'), shell('git push')),
    );
    await agent.respond((await asked(agent)).actionId, 'allow');
    expect([(await ended(agent, turnId)).text, commandsRun(agent)]).toEqual([
      'default',
      ['ls', 'git push'],
    ]);
    expect((await dataIn(agent, turnId, 'tool_started')).map(({ allowedBy }) => allowedBy)).toEqual(
      ['mode', 'answer'],
    );
  });

  it('does not let Bash(git *) allow more than git', async () => {
    const lines = ['git status; rm x', 'git log $(rm x)', 'git log > x'];
    const agent = await newAgent(stack, { permissionRules: { allow: ['Bash(git *)'] } });
    const turnId = await agent.prompt(
      script(...['git status && git log', ...lines].map((line) => shell(line))),
    );
    for (const line of lines) {
      const { actionId, inputPreview } = await asked(agent);
      expect(JSON.parse(inputPreview.text).command).toBe(line);
      await agent.respond(actionId, 'deny');
    }
    await ended(agent, turnId);
    expect(commandsRun(agent)).toEqual(['git status && git log']);
  });

  it('changes immediately, checks the revision, and applies to open approvals', async () => {
    const agent = await newAgent(stack, {
      text: script({ together: [shell('make'), shell('ls')] }),
    });
    await eventually('two approvals', async () => (await agent.refresh()).openActions === 2);
    const change = { approvalMode: 'auto-edit', permissionRules: { allow: ['Bash(ls)'] } };
    await failsWith(
      agent.call('agent.setApproval', { ...change, expectedRevision: 1 }),
      'revision_conflict',
    );
    await agent.call('agent.setApproval', { ...change, expectedRevision: 0 });
    expect(await agent.call('agent.approval', {})).toMatchObject({
      ...change,
      approvalRevision: 1,
    });
    expect(await asked(agent)).toMatchObject({
      policyRevision: '1',
      inputPreview: { text: expect.stringContaining('make') },
    });
    await agent.call('agent.setApproval', {
      approvalMode: 'default',
      expectedRevision: 1,
      permissionRules: { deny: ['Bash'] },
    });
    await ended(agent, agent.turnId);
    expect(commandsRun(agent)).toEqual(['ls']);
  });

  it('passes auto mode to the agent, and reverts a mode that the agent chose itself', async () => {
    const agent = await newAgent(stack);
    await agent.call('agent.setApproval', { approvalMode: 'auto', expectedRevision: 0 });
    const turnId = await agent.prompt(
      script({ report: 'mode' }, { switchTo: 'reckless' }, { gate: 'go' }, { report: 'mode' }),
    );
    await eventually(
      'the mode to be set again',
      () => received(agent, 'session/set_config_option').length === 2,
    );
    open(agent, 'go');
    expect((await ended(agent, turnId)).text).toBe('autoauto');
  });

  it('in plan mode denies all but reading, until a person lets the agent leave it', async () => {
    const agent = await newAgent(stack, {
      approvalMode: 'yolo',
      planMode: true,
      permissionRules: { allow: ['Bash', 'leave'] },
    });
    const [look, leave] = [
      { tool: 'look', kind: 'read', input: { command: 'look' } },
      { tool: 'leave', kind: 'switch_mode', input: { command: 'leave' } },
    ];
    const turnId = await agent.prompt(
      script({ report: 'mode' }, look, shell('early'), leave, shell('late')),
    );
    await agent.respond((await asked(agent)).actionId, 'allow');
    expect([(await ended(agent, turnId)).text, commandsRun(agent)]).toEqual([
      'plan',
      ['look', 'leave', 'late'],
    ]);
    expect(agent.facts).toMatchObject({ planMode: false, approvalRevision: 1 });
    expect((await turn(agent, script({ report: 'mode' }))).text).toBe('default');
  });
});
