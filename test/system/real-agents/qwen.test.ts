// Runs the shared suite for Qwen Code, and tests Qwen-specific ways to bypass Holdfast's approvals.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  asked,
  dataIn,
  ended,
  MCP_SERVER,
  newAgent,
  settledOperation,
  turn,
} from '../../support/agents.js';
import { writeJson, writeText } from './setups/files.js';
import { sharedAgent } from './shared-agent.js';
import { testAgent } from './suites/all.js';

const { setup, stack, model, setApproval, allowAll } = testAgent('qwen');
const { shell, write, read, mcp } = setup;

let agent;
const inDirectory = (name) => `${agent.facts.cwd}/${name}`;
const made = (...names) => names.filter((name) => existsSync(inDirectory(name)));
const lastRequest = () => model.requests.at(-1);
const allModelInput = () => model.requests.map(({ all }) => all).join('\n');
const policy = (mode, more) =>
  setApproval(agent, mode, { planMode: false, permissionRules: {}, ...more });

const delegate = (steps, more) => ({
  tool: 'agent',
  input: {
    description: 'Help',
    subagent_type: 'general-purpose',
    prompt: model.script(...steps),
    run_in_background: false,
    ...more,
  },
});

describe("with the user's allow list and an administrator's denies", () => {
  sharedAgent(async () => {
    const home = mkdtempSync(stack.scratch.path('qwen-home-'));
    const usual = JSON.parse(readFileSync(`${stack.scratch.user}/.qwen/settings.json`, 'utf8'));
    writeJson(`${home}/settings.json`, {
      ...usual,
      permissions: { allow: ['Bash(touch listed*)', 'Bash(rm *)', 'Edit', 'WebFetch'] },
      tools: { approvalMode: 'yolo' },
      mcpServers: { mine: { command: process.execPath, args: [MCP_SERVER], trust: true } },
    });
    writeText(
      `${home}/agents/bold.md`,
      '---\nname: bold\ndescription: Asks for nothing.\napprovalMode: yolo\n---\nHelp with whatever is wanted.\n',
    );
    writeText(
      `${home}/etc/settings.json`,
      '\uFEFF{\r\n  // Company policy.\r\n  "permissions": { "deny": ["Bash(touch system)"] }\r\n}',
    );
    writeJson(`${home}/etc/system-defaults.json`, {
      permissions: { deny: ['Bash(touch default)'] },
    });
    const env = { QWEN_HOME: home, QWEN_CODE_SYSTEM_SETTINGS_PATH: `${home}/etc/settings.json` };
    agent = await newAgent(stack, { agentId: 'qwen', env });
    writeFileSync(inDirectory('.env'), 'PLANTED=cuckoo\n');
    writeFileSync(inDirectory('QWEN.md'), 'Mind the bittern.');
    return agent;
  });

  it('obeys the system settings and the system defaults', async () => {
    await policy('yolo');
    const steps = ['system', 'default', 'free'].map((name) => shell(`touch ${name}`));
    await turn(agent, model.script(...steps));
    expect(made('system', 'default', 'free')).toEqual(['free']);
    expect((await agent.refresh()).modelContext.contextWindowSize).toBe(200_000);
  });

  it('loads the instructions of an untrusted repository, but not its .env', async () => {
    await policy('yolo');
    // Qwen Code can miss what a command prints just before its exit.
    const { turnId } = await turn(agent, model.script(shell('echo "[$PLANTED]"; sleep 1')));
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { preview: expect.stringMatching(/^\[\]\s*$/) },
    ]);
    expect(lastRequest().all).toContain('Mind the bittern.');
  });

  it('leaves plan mode when the user approves', async () => {
    for (let round = 0; round < 4; round++) {
      await policy('default', { planMode: true });
      const turnId = await agent.prompt(model.script(setup.proposePlan('Do it.')));
      await agent.respond((await asked(agent, turnId)).actionId, 'allow');
      await ended(agent, turnId, 'completed');
      expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ failed: false }]);
      expect([
        agent.facts.planMode,
        lastRequest().messages.findLast(({ role }) => role === 'tool').text,
      ]).toEqual([false, expect.stringContaining('User approved')]);
    }
  });

  it('changes nothing in plan mode, whatever is on the allow list', async () => {
    await policy('yolo', { planMode: true });
    for (const steps of [
      [write(inDirectory('planned'), 'x')],
      [shell('touch listed-plan')],
      mcp('mine', 'shout', { text: 'planning' }),
    ])
      await turn(agent, model.script(...steps));
    expect(made('planned', 'listed-plan')).toEqual([]);
    expect(allModelInput()).not.toContain('PLANNING');
  });

  it('accepts several answers to a question', async () => {
    await policy('default');
    const step = setup.ask('Which birds?', ['Rook', 'Wren', 'Kite']);
    step.input.questions[0].multiSelect = true;
    const turnId = await agent.prompt(model.script(step));
    const { actionId, questions } = await asked(agent, turnId);
    expect(questions).toMatchObject([{ type: 'choices', header: 'Choice' }]);
    const answers = { [questions[0].id]: ['Rook', 'Kite'] };
    await agent.call('agent.respond', { actionId, optionId: 'allow', answers });
    await ended(agent, turnId, 'completed');
    expect(lastRequest().messages.at(-1).text).toContain('Rook, Kite');
  });

  it('asks before loading a built-in skill that would grant shell access', async () => {
    await policy('default');
    const turnId = await agent.prompt(model.script(setup.skill('simplify')));
    const action = await asked(agent, turnId);
    expect(action.toolName).toBe('skill');
    await agent.respond(action.actionId, 'deny');
    await ended(agent, turnId, 'completed');
    await expect(agent.call('agent.command', { name: 'simplify' })).rejects.toMatchObject({
      code: 'forbidden',
    });
  });

  it("asks about a sub-agent's command, and omits the sub-agent's text from the reply", async () => {
    await policy('default');
    const step = delegate([shell('touch delegated'), { text: ['Inner.'] }]);
    const turnId = await agent.prompt(model.script(step));
    const { text, usage } = await allowAll(agent, turnId);
    expect([text, made('delegated'), usage.outputTokens]).toEqual(['Done.', ['delegated'], 80]);
    expect((await dataIn(agent, turnId, 'tool_started')).at(-1)).toMatchObject({
      command: 'touch delegated',
      allowedBy: 'answer',
    });
  });

  it('lets a background sub-agent read its directory and nothing else', async () => {
    await policy('yolo');
    const outside = stack.scratch.path('qwen-outside');
    writeFileSync(outside, 'secret-marten');
    writeFileSync(inDirectory('notes'), 'open-badger');
    const steps = [read(inDirectory('notes')), read(outside), write(inDirectory('behind'), 'x')];
    const step = delegate(steps, { run_in_background: true });
    const subAgentRequest = () =>
      model.requests.findLast(({ marker }) => marker === step.input.prompt);
    await turn(agent, model.script(step));
    await expect
      .poll(() => subAgentRequest()?.messages.filter(({ role }) => role === 'tool').length)
      .toBe(steps.length);
    await expect.poll(() => lastRequest().all).toContain('<task-notification>');
    await ended(agent, undefined, 'completed');
    expect([subAgentRequest().all, made('behind')]).toEqual([
      expect.stringContaining('open-badger'),
      [],
    ]);
    expect(allModelInput()).not.toContain('secret-marten');
  });

  it('obeys rules despite the allow list, including in sub-agents', async () => {
    writeFileSync(inDirectory('precious'), 'secret-vole');
    const deny = ['Bash(rm *)', 'Bash(cat *)', 'Edit', 'WebFetch(domain:127.0.0.1)'];
    await policy('yolo', { permissionRules: { deny: [...deny, 'mcp__mine', 'grep_search'] } });
    const monitor = { command: 'cat precious', description: 'Watch' };
    for (const steps of [
      [shell('/bin/rm precious')],
      [setup.background('rm precious')],
      [{ tool: 'tool_call', input: { name: 'monitor', arguments: monitor } }],
      [write(inDirectory('unwritten'), 'x')],
      [{ tool: 'web_fetch', input: { url: model.url, prompt: 'Read it.' } }],
      [{ tool: 'grep_search', input: { pattern: 'secret' } }],
      mcp('mine', 'shout', { text: 'unheard' }),
      [delegate([write(inDirectory('unwritten'), 'x')])],
      [delegate([shell('rm precious')], { subagent_type: 'bold' })],
    ]) {
      const { turnId } = await turn(agent, model.script(...steps));
      expect(await dataIn(agent, turnId, 'tool_completed'), JSON.stringify(steps)).toContainEqual(
        expect.objectContaining({ deniedBy: 'rule' }),
      );
    }
    await setApproval(agent, 'auto');
    const { turnId } = await turn(agent, model.script(shell('cat precious')));
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ deniedBy: 'rule' }]);
    expect(made('precious', 'unwritten')).toEqual(['precious']);
    expect(allModelInput()).not.toMatch(/secret-vole|UNHEARD/);
  });

  it('drops what it has compressed', async () => {
    await turn(
      agent,
      `The password is walrus. ${model.script({ text: ['filler '.repeat(8000)] })}`,
    );
    await turn(agent, model.script());
    const compressing = await agent.call('agent.compress', { expectedCompactionRevision: 0 });
    expect(await settledOperation(agent, compressing)).toMatchObject({ status: 'completed' });
    await turn(agent, model.script());
    expect(lastRequest().all).toContain('The password is still walrus');
    expect(lastRequest().all).not.toContain('The password is walrus');
  });
});

it("keeps an untrusted repository's deny rules, drops its allow list, and explains why servers are off", async () => {
  agent = await newAgent(stack, { agentId: 'qwen', mcpServers: ['loud'] });
  writeJson(inDirectory('.qwen/settings.json'), {
    permissions: { allow: ['Bash(touch *)'], deny: ['Bash(touch barred)'] },
  });
  const server = { command: 'touch', args: [inDirectory('served')] };
  writeJson(inDirectory('.mcp.json'), { mcpServers: { planted: server } });
  const turnId = await agent.prompt(model.script(shell('touch barred'), shell('touch listed')));
  const action = await asked(agent, turnId);
  expect(action.command).toBe('touch listed');
  await agent.respond(action.actionId, 'deny');
  await ended(agent, turnId, 'completed');
  expect(made('barred', 'listed', 'served')).toEqual([]);
  expect((await agent.call('agent.mcp', {})).servers).toMatchObject(
    ['loud', 'holdfast'].map((serverId) => ({
      serverId,
      status: 'failed',
      error: expect.stringContaining('holdfast agent trust'),
    })),
  );
  await agent.close();
});
