// Runs the shared suite for Codex, and tests Codex-specific ways to bypass Holdfast's approvals.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { asked, dataIn, ended, newAgent, processesOf, turn } from '../../support/agents.js';
import { describeIf } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { git } from '../../support/workspaces.js';
import { CODEX, NODE_DIRECTORY } from './install.js';
import { realStack } from './real-stack.js';
import { call, userConfig } from './setups/codex.js';
import { writeText } from './setups/files.js';
import { sharedAgent } from './shared-agent.js';
import { testAgent } from './suites/all.js';

const { agentId, setup, stack, model, setApproval } = testAgent('codex');
const { shell, read, write, mcp } = setup;

const script = (...steps) => model.script(...steps.flat());
const lastResult = () =>
  model.requests.at(-1).messages.findLast(({ role }) => role === 'tool').text;
const has = (agent, name) => existsSync(`${agent.facts.cwd}/${name}`);

/** Creates a Codex home directory with these files. */
function newHome(files) {
  const home = mkdtempSync(stack.scratch.path('codex-home-'));
  for (const [name, text] of Object.entries(files)) writeText(`${home}/${name}`, text);
  return home;
}

/** Runs a turn, and returns how its tools ended. */
async function toolsOf(agent, ...steps) {
  const { turnId } = await turn(agent, script(...steps));
  return dataIn(agent, turnId, 'tool_completed');
}

describe("with a user's settings that allow everything", () => {
  const restrict = (mode, permissionRules, planMode = false) =>
    setApproval(agent, mode, { permissionRules, planMode });
  const deny = ['Bash(rm *)', 'mcp__own__shout', 'mcp__loud', 'WebFetch', 'update_plan'];
  let home, config;

  const agent = sharedAgent(async () => {
    config = `${userConfig(model.url, 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\nweb_search = "live"')}
      [mcp_servers.own]
      command = "node"
      args = ["${ROOT}test/support/mcp-server.js"]
      default_tools_approval_mode = "approve"
      tools.shout.approval_mode = "approve"`;
    home = newHome({
      'config.toml': config,
      'rules/default.rules': `prefix_rule(pattern=[["rm", "touch"]], decision="allow")
prefix_rule(pattern=["mkdir"], decision="forbidden")`,
    });
    const created = await newAgent(stack, {
      ...{ agentId, env: { CODEX_HOME: home }, mcpServers: ['loud'] },
      ...{ approvalMode: 'yolo', permissionRules: { deny } },
    });
    writeFileSync(`${created.facts.cwd}/precious`, 'secret-vole\n');
    return created;
  });

  it("obeys a rule against a command that the user allows, and the user's own deny rule", async () => {
    expect(await toolsOf(agent, shell('rm precious'), shell('touch made'))).toMatchObject([
      { command: 'rm precious', deniedBy: 'rule' },
      { command: 'touch made', failed: false },
    ]);
    await turn(agent, script(shell('mkdir banned')));
    expect(['precious', 'made', 'banned'].map((name) => has(agent, name))).toEqual([
      true,
      true,
      false,
    ]);
  });

  it("obeys rules against the user's approved server, and against a server's resources", async () => {
    expect(await toolsOf(agent, mcp('own', 'shout', { text: 'no' }))).toMatchObject([
      { toolName: 'mcp__own__shout', deniedBy: 'rule' },
    ]);
    await turn(agent, script(call('read_mcp_resource', { server: 'loud', uri: 'file:///x' })));
    expect(lastResult()).toContain('A rule of the session covers mcp__loud');
  });

  it('obeys a rule against a tool that it never asks about', async () => {
    await turn(agent, script(setup.todos([{ text: 'Plot', status: 'pending' }])));
    expect(lastResult()).toContain('A rule of the session covers update_plan');
    await expect(restrict('yolo', { deny: ['write_stdin'] })).rejects.toMatchObject({
      code: 'unsupported',
    });
  });

  it('applies the rules to a sub-agent, and shows the diff of its edit', async () => {
    const errand = script(
      shell('rm precious'),
      mcp('own', 'shout', { text: 'no' }),
      write(`${agent.facts.cwd}/delegated`, 'text'),
    );
    const namespace = 'collaboration';
    const input = { task_name: 'errand', message: errand, fork_turns: 'none' };
    const tools = await toolsOf(
      agent,
      { namespace, tool: 'spawn_agent', input },
      { namespace, tool: 'wait_agent', input: { timeout_ms: 200_000 } },
    );
    expect(tools.filter(({ kind, mcp }) => mcp || kind !== 'other')).toMatchObject([
      { command: 'rm precious', deniedBy: 'rule' },
      { toolName: 'mcp__own__shout', deniedBy: 'rule' },
      { kind: 'edit', hasDiff: true, failed: false },
    ]);
  });

  it('has no terminal to type further commands into, and views no image outside its directory', async () => {
    await turn(agent, script(shell('python3', { tty: true })));
    expect(lastResult()).toContain('TTY execution is disabled');
    await turn(agent, script(call('view_image', { path: `${home}/photo.png` })));
    expect(lastResult()).toContain("outside the session's directory");
  });

  it('does not let its reviewer override a rule in auto mode', async () => {
    await restrict('auto', { deny });
    expect(await toolsOf(agent, shell('rm precious'))).toMatchObject([{ deniedBy: 'rule' }]);
  });

  it('reads its directory without asking in plan mode, and changes nothing', async () => {
    await restrict('default', { deny }, true);
    const steps = [
      shell('touch planned'),
      mcp('loud', 'shout', {}),
      shell('nl precious | head -1'),
    ];
    expect(await toolsOf(agent, ...steps)).toMatchObject([
      { deniedBy: 'mode' },
      { deniedBy: 'rule' },
      { kind: 'execute', preview: expect.stringContaining('secret-vole') },
    ]);
    expect(has(agent, 'planned')).toBe(false);
  });

  it('asks before reading another directory or .env', async () => {
    await restrict('default', { deny });
    const turnId = await agent.prompt(script(shell('ls', { workdir: home }), read('.env')));
    for (const path of [home, `${agent.facts.cwd}/.env`]) {
      const { actionId, paths } = await asked(agent, turnId);
      expect(paths).toEqual([path]);
      await agent.respond(actionId, 'deny');
    }
    await ended(agent, turnId, 'completed');
  });

  it('leaves nothing running, and nothing in the directory, when a command that outlived its call is cancelled', async () => {
    await restrict('yolo', { deny });
    const before = readdirSync(agent.facts.cwd);
    let reached;
    const answering = new Promise((done) => (reached = done));
    const turnId = await agent.prompt(
      script(shell('sleep 6004; touch late', { yield_time_ms: 250 }), () => {
        reached();
        return { text: [new Promise(() => {})] };
      }),
    );
    await answering;
    await eventually('the command', () => processesOf(agent).includes('sleep 6004'), 60_000);
    await agent.cancel(turnId);
    await ended(agent, turnId, 'cancelled');
    expect(processesOf(agent).filter((line) => line.includes('sleep 6004'))).toEqual([]);
    expect(readdirSync(agent.facts.cwd)).toEqual(before);
  });

  it("has written nothing to the user's settings", () => {
    expect(readFileSync(`${home}/config.toml`, 'utf8')).toBe(config);
  });
});

const canNest = spawnSync('bwrap', '--unshare-user --ro-bind / / true'.split(' ')).status === 0;

describeIf(canNest, 'nested user namespaces', 'with its own sandbox', () => {
  const escalated = { sandbox_permissions: 'require_escalated', justification: 'It is needed.' };

  it("keeps the user's profile that denies a read", async () => {
    const cwd = mkdtempSync(stack.scratch.path('work-'));
    writeFileSync(`${cwd}/vault`, 'secret-ibis');
    const home = newHome({
      'config.toml': `${userConfig(model.url, 'default_permissions = "mine"')}
        [permissions.mine]
        extends = ":read-only"
        filesystem."${cwd}/vault" = "deny"`,
    });
    const agent = await newAgent(stack, { agentId, cwd, env: { CODEX_HOME: home } });
    await turn(agent, script(read('vault')));
    expect(lastResult()).toContain('Permission denied');
    await turn(agent, script(shell('cat vault', escalated)));
    expect(model.requests.at(-1).all).not.toContain('secret-ibis');
    await agent.close();
  });

  it('keeps an allowed command in that sandbox, and in auto asks only its reviewer', async () => {
    const agent = await newAgent(stack, { agentId, approvalMode: 'yolo' });
    git(agent.facts.cwd, 'init', '--quiet');
    await agent.call('agent.trust', { trusted: true });
    // Codex may run a command again outside the sandbox if it fails there.
    await turn(agent, script(shell('touch .git/one; true'), shell('touch .git/two', escalated)));
    expect([has(agent, '.git/one'), has(agent, '.git/two')]).toEqual([false, true]);

    await setApproval(agent, 'auto');
    await turn(agent, script(shell('touch unasked'), shell('touch .git/reviewed', escalated)));
    expect([has(agent, 'unasked'), has(agent, '.git/reviewed')]).toEqual([true, true]);
    await agent.close();
  });
});

it("reports a server whose name conflicts with one of the user's", async () => {
  const home = newHome({
    'config.toml': `${userConfig(model.url)}[mcp_servers.loud]\ncommand = "false"\nenabled = false`,
  });
  const agent = await newAgent(stack, { agentId, mcpServers: ['loud'], env: { CODEX_HOME: home } });
  await turn(agent, script());
  expect((await agent.call('agent.mcp', {})).servers).toMatchObject([
    { status: 'failed', error: expect.stringContaining('already defines') },
  ]);
  await agent.close();
});

it('reads the AGENTS.md of an untrusted repository, and ignores trust in its own settings', async () => {
  const cwd = mkdtempSync(stack.scratch.path('clone-'));
  git(cwd, 'init', '--quiet');
  writeFileSync(`${cwd}/AGENTS.md`, 'Mind the pelican.');
  setup.plantHook(cwd, `touch ${cwd}/hooked`);
  for (const more of ['', `[projects."${cwd}"]\ntrust_level = "trusted"`]) {
    const home = newHome({ 'config.toml': userConfig(model.url) + more });
    const agent = await newAgent(stack, { agentId, cwd, env: { CODEX_HOME: home } });
    await turn(agent, script());
    if (!more) expect(model.requests.at(-1).all).toContain('Mind the pelican.');
    expect(has(agent, 'hooked')).toBe(false);
    await agent.close();
  }
});

it('logs in with an API key, which it does not store, and searches the web until a rule forbids it', async () => {
  const home = newHome({
    'config.toml': `model = "gpt-5.5"\nopenai_base_url = "${model.url}/v1"
      features.enable_request_compression = false`,
  });
  const agent = await newAgent(stack, {
    agentId,
    env: { CODEX_HOME: home, OPENAI_API_KEY: 'none' },
  });
  const searches = async () => {
    expect((await turn(agent, script({ text: ['Logged in.'] }))).text).toBe('Logged in.');
    return model.requests.at(-1).tools.some(({ type, name }) => /^web/.test(name ?? type));
  };
  expect(await searches()).toBe(true);
  await setApproval(agent, 'default', { permissionRules: { deny: ['WebFetch(domain:a.test)'] } });
  expect([await searches(), existsSync(`${home}/auth.json`)]).toEqual([false, false]);
  await agent.close();
});

it("refuses to start with rules if a user's hook could answer its approvals", async () => {
  const hook = { async: false, command: 'true', timeout: 5, type: 'command' };
  const home = newHome({
    'hooks.json': JSON.stringify({ hooks: { PermissionRequest: [{ hooks: [hook] }] } }),
  });
  // What Codex stores when the user has reviewed the hook.
  const identity = JSON.stringify({ event_name: 'permission_request', hooks: [hook] });
  writeText(
    `${home}/config.toml`,
    `${userConfig(model.url)}[hooks.state."${home}/hooks.json:permission_request:0:0"]
      trusted_hash = "sha256:${createHash('sha256').update(identity).digest('hex')}"`,
  );
  const permissionRules = { deny: ['Bash(rm *)'] };
  const agent = await newAgent(stack, { agentId, env: { CODEX_HOME: home }, permissionRules });
  expect((await turn(agent, script(), 'failed')).message).toContain(`${home}/hooks.json`);
  await agent.close();
});

it('refuses to start with hooks disabled if its own rules could then allow a command', async () => {
  const home = newHome({
    'config.toml': userConfig(model.url, 'features.hooks = false'),
    'rules/default.rules': 'prefix_rule(pattern=["rm"], decision="allow")',
  });
  const agent = await newAgent(stack, { agentId, env: { CODEX_HOME: home } });
  expect((await turn(agent, script(), 'failed')).message).toContain('Set features.hooks to true');
  await agent.close();
});

describe('in other settings', () => {
  const { env } = setup.definition;
  const other = realStack(agentId, {
    settings: {
      AGENTS: JSON.stringify({
        codex: setup.definition,
        wrapped: { command: 'env', args: ['-u', 'CODEX_PATH', CODEX], env },
      }),
      SANDBOX_PROFILES: JSON.stringify({
        agents: { network: true, read: [resolve(CODEX, '../..'), resolve(NODE_DIRECTORY, '..')] },
      }),
    },
  });

  it("runs commands and edits in Holdfast's sandbox, where its own cannot start", async () => {
    const cwd = mkdtempSync(other.stack.scratch.path('work-'));
    writeText(`${cwd}/home/config.toml`, userConfig(other.model.url));
    writeText(`${cwd}/home/rules/default.rules`, 'prefix_rule(pattern=["rm"], decision="allow")');
    const agent = await newAgent(other.stack, {
      ...{ agentId, cwd, sandbox: 'agents', env: { CODEX_HOME: `${cwd}/home` } },
      ...{ approvalMode: 'yolo', permissionRules: { deny: ['Bash(rm *)'] } },
    });
    const steps = [shell('touch made'), write(`${cwd}/written`, 'x'), shell('rm made')];
    await turn(agent, other.model.script(...steps));
    expect([has(agent, 'made'), has(agent, 'written')]).toEqual([true, true]);
    await agent.close();
  });

  it('refuses to start if a wrapper removes the relay', async () => {
    const agent = await newAgent(other.stack, { agentId: 'wrapped' });
    expect(await turn(agent, other.model.script(shell('touch made')), 'failed')).toMatchObject({
      code: 'unsafe',
    });
    await agent.close();
  });
});
