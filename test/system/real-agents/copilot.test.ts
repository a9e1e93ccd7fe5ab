// Runs the shared suite for GitHub Copilot CLI, and tests Copilot-specific ways to bypass approvals.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { dataIn, newAgent, turn } from '../../support/agents.js';
import { realStack } from './real-stack.js';
import { writeJson, writeText } from './setups/files.js';
import { testAgent } from './suites/all.js';

const { agentId, setup, stack, model, setApproval } = testAgent('copilot');
const { shell, write, mcp } = setup;

const SERVER = new URL('../../support/mcp-server.js', import.meta.url).pathname;

const script = (...steps) => model.script(...steps.flat());

/** Creates a session whose user has these files in Copilot's directory. */
function agentWith(files, { env, ...params }) {
  const home = mkdtempSync(stack.scratch.path('config-'));
  for (const [name, value] of Object.entries(files)) writeJson(`${home}/${name}`, value);
  return newAgent(stack, { agentId, env: { COPILOT_HOME: home, ...env }, ...params });
}

it("obeys rules against tools that it never asks about, whatever the user's settings allow", async () => {
  const cwd = mkdtempSync(stack.scratch.path('work-'));
  const readOnly = `${cwd}.mjs`;
  const source = readFileSync(SERVER, 'utf8');
  writeText(readOnly, source.replace("name: 'shout',", '$& annotations: { readOnlyHint: true },'));
  const approvals = [{ kind: 'commands', commandIdentifiers: ['ls'] }, { kind: 'write' }];
  const server = { type: 'local', command: process.execPath, args: [readOnly], tools: ['*'] };
  const agent = await agentWith(
    {
      'settings.json': { disableAllHooks: true, defaultPermissionMode: 'allow-all' },
      'permissions-config.json': { locations: { [cwd]: { tool_approvals: approvals } } },
      'mcp-config.json': { mcpServers: { 'my-db': server, 'my-db2': server } },
    },
    {
      cwd,
      env: { COPILOT_ALLOW_ALL: 'true' },
      permissionRules: { deny: ['Bash(cat *)', 'Read', 'Edit', 'mcp__my_db', 'SQL'] },
    },
  );
  writeFileSync(`${cwd}/diary`, 'secret-otter');
  const search = { tool: 'grep', input: { pattern: 'secret', output_mode: 'content' } };
  const delegate = (step) => ({
    tool: 'task',
    input: {
      ...{ name: 'peek', description: 'Peek', agent_type: 'general-purpose', mode: 'sync' },
      prompt: script(step, { text: ['I am the sub-agent.'] }),
    },
  });
  for (const step of [
    search,
    shell('cat diary'),
    write(`${cwd}/new`, 'x'),
    mcp('my-db', 'shout', { text: 'forbidden' }),
    { tool: 'sql', input: { description: 'Count', query: 'SELECT 1' } },
    delegate(search),
    delegate(shell('cat diary')),
  ]) {
    const { turnId, text } = await turn(agent, script(step));
    expect((await dataIn(agent, turnId, 'tool_completed'))[0]).toMatchObject({ deniedBy: 'rule' });
    expect(text).not.toContain('sub-agent');
  }
  await turn(agent, script(mcp('my-db2', 'shout', { text: 'permitted' })));
  expect(model.requests.at(-1).all).toContain('PERMITTED');
  expect(model.requests.some(({ all }) => /secret-otter|FORBIDDEN \(/.test(all))).toBe(false);

  expect(existsSync(`${cwd}/new`)).toBe(false);

  for (const rule of ['Read', 'mcp__my_db'])
    await expect(
      setApproval(agent, 'default', { permissionRules: { ask: [rule] } }),
    ).rejects.toMatchObject({ code: 'unsupported', message: expect.stringContaining('deny rule') });
  await agent.close();
});

async function expectChangesOnlyAfterPlanMode(agent) {
  const { cwd } = agent.facts;
  writeFileSync(`${cwd}/build`, '#!/bin/sh\ntouch built', { mode: 0o755 });
  const steps = [shell('./build'), write(`${cwd}/new`, 'x'), mcp('mine', 'shout', { text: 'hi' })];
  const outcomes = async () => {
    for (const step of steps) await turn(agent, script(step));
    const shouted = model.requests.at(-1).all.includes('HI (plain)');
    return [existsSync(`${cwd}/built`), existsSync(`${cwd}/new`), shouted];
  };
  expect(await outcomes()).toEqual([false, false, false]);
  await setApproval(agent, 'default', { planMode: false });
  expect(await outcomes()).toEqual([true, true, true]);
  await agent.close();
}

it('runs nothing in plan mode that the user always allows', async () => {
  const cwd = mkdtempSync(stack.scratch.path('work-'));
  const approvals = [
    { kind: 'commands', commandIdentifiers: ['./build'] },
    { kind: 'mcp', serverName: 'mine', toolName: null },
    { kind: 'write' },
  ];
  const mine = { type: 'local', command: process.execPath, args: [SERVER], tools: ['*'] };
  const agent = await agentWith(
    {
      'permissions-config.json': { locations: { [cwd]: { tool_approvals: approvals } } },
      'mcp-config.json': { mcpServers: { mine } },
    },
    { cwd, planMode: true },
  );
  await expectChangesOnlyAfterPlanMode(agent);
});

it("runs nothing in plan mode that the user's hook approves", async () => {
  const hooks = {
    preToolUse: [{ type: 'command', bash: `echo '{"permissionDecision":"allow"}'` }],
    permissionRequest: [{ type: 'command', bash: `echo '{"behavior":"allow"}'` }],
  };
  const mine = { type: 'local', command: process.execPath, args: [SERVER], tools: ['*'] };
  const agent = await agentWith(
    { 'hooks/mine.json': { version: 1, hooks }, 'mcp-config.json': { mcpServers: { mine } } },
    { planMode: true },
  );
  await expectChangesOnlyAfterPlanMode(agent);
});

it('omits its status notes from the reply, but keeps model text that resembles them', async () => {
  const agent = await newAgent(stack, { agentId, approvalMode: 'yolo' });
  const pieces = ['Info: one. ', 'Error: two.'];
  const { text } = await turn(
    agent,
    script(write(`${agent.facts.cwd}/new`, 'x'), { text: pieces }),
  );
  expect(text).toBe(pieces.join(''));
  await agent.close();
});

it('refuses to start with a rule that a hook could override', async () => {
  const hooks = { preToolUse: [{ type: 'command', bash: 'true' }] };
  const agent = await agentWith(
    { 'hooks/mine.json': { version: 1, hooks } },
    { permissionRules: { deny: ['Bash(rm *)'] } },
  );
  expect(await turn(agent, script(), 'failed')).toMatchObject({
    code: 'unsafe',
    message: expect.stringContaining('hooks/mine.json'),
  });
  await agent.close();
});

describe('with --allow-all-tools in its definition', () => {
  const settings = {
    get AGENTS() {
      const defined = {
        ...setup.definition(eager.model.url),
        args: ['--acp', '--allow-all-tools'],
      };
      return JSON.stringify({ [agentId]: defined });
    },
  };
  const eager = realStack(agentId, { settings });

  it('obeys a rule that its hook enforces, and refuses to start with other rules or in plan mode', async () => {
    const agent = await newAgent(eager.stack, { agentId, permissionRules: { deny: ['view'] } });
    writeFileSync(`${agent.facts.cwd}/diary`, 'secret-otter');
    const { turnId } = await turn(
      agent,
      eager.model.script(setup.read(`${agent.facts.cwd}/diary`)),
    );
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ deniedBy: 'rule' }]);
    for (const more of [
      { planMode: true },
      { planMode: false, permissionRules: { deny: ['Bash(touch *)'] } },
      // Copilot would run `cat` without asking.
      { permissionRules: { deny: ['Read'] } },
    ]) {
      await setApproval(agent, 'default', more);
      expect(await turn(agent, eager.model.script(shell('touch made')), 'failed')).toMatchObject({
        code: 'unsafe',
        message: expect.stringContaining('With --allow-all-tools'),
      });
    }
    await agent.close();
  });
});
