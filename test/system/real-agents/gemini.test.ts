// Runs the shared suite for Gemini CLI, and tests Gemini-specific ways to bypass Holdfast's approvals.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { asked, dataIn, ended, newAgent, settledOperation, turn } from '../../support/agents.js';
import { MCP_SERVER } from '../../support/scripted.js';
import { newRepository, publish } from '../../support/workspaces.js';
import { realStack } from './real-stack.js';
import { writeJson, writeText } from './setups/files.js';
import { USER_SETTINGS } from './setups/gemini.js';
import { sharedAgent } from './shared-agent.js';
import { testAgent } from './suites/all.js';

const { setup, stack, model, setApproval } = testAgent('gemini');
const { shell, read, write, mcp } = setup;

const POLICY = `
# Anything but one command.
[[rule]]
toolName = "*"
decision = "allow"
priority = 100
allowRedirection = true

[[rule]]
toolName = "run_shell_command"
commandPrefix = "touch forbidden"
decision = "deny"
priority = 200
`.replaceAll('\n', '\r\n');

const server = { command: process.execPath, args: [MCP_SERVER] };
const modelInput = () => model.requests.at(-1).all;
const inDirectory = (agent, name) => `${agent.facts.cwd}/${name}`;
const existing = (agent, names) => names.filter((name) => existsSync(inDirectory(agent, name)));

/** Creates a session whose user has these settings and extra files in `.gemini`. */
function agentOfUser(settings, files, params) {
  const home = mkdtempSync(stack.scratch.path('home-'));
  writeJson(`${home}/.gemini/settings.json`, { ...USER_SETTINGS, ...settings });
  for (const [name, text] of Object.entries(files)) writeText(`${home}/.gemini/${name}`, text);
  return newAgent(stack, { agentId: 'gemini', env: { GEMINI_CLI_HOME: home }, ...params });
}

async function toolsOf(agent, ...steps) {
  const { turnId } = await turn(agent, model.script(...steps.flat()));
  return dataIn(agent, turnId, 'tool_completed');
}

/** Runs the steps, denies the permission request, and returns its action. */
async function deny(agent, ...steps) {
  const turnId = await agent.prompt(model.script(...steps.flat()));
  const action = await asked(agent, turnId);
  await agent.respond(action.actionId, 'deny');
  await ended(agent, turnId, 'completed');
  return action;
}

describe('for a user whose policy allows everything', () => {
  const agent = sharedAgent(async () => {
    const rules = ['Bash(cat *)', 'Read', 'WebFetch(domain:127.0.0.1)', 'google_web_search'];
    const created = await agentOfUser(
      { mcpServers: { my_db: server, pal: { ...server, trust: true } } },
      { 'policies/mine.toml': POLICY },
      {
        approvalMode: 'yolo',
        permissionRules: { deny: [...rules, 'mcp__my_db__shout', 'mcp__pal__shout'] },
      },
    );
    writeFileSync(inDirectory(created, 'diary'), 'secret-otter');
    return created;
  });

  it("obeys the session's rules and the user's deny rule", async () => {
    const denied = [
      shell('cat diary'),
      read(inDirectory(agent, 'diary')),
      { tool: 'grep_search', input: { pattern: 'secret' } },
      { tool: 'glob', input: { pattern: '*' } },
      { tool: 'list_directory', input: { dir_path: '.' } },
      { tool: 'web_fetch', input: { prompt: `Read ${model.url}/page` } },
      { tool: 'google_web_search', input: { query: 'otters' } },
      ...mcp('my_db', 'shout', { text: 'quiet' }),
    ];
    const tools = await toolsOf(agent, denied);
    expect(tools.map(({ deniedBy }) => deniedBy)).toEqual(denied.map(() => 'rule'));
    expect(tools.at(-1).mcp).toEqual({ server: 'my_db', tool: 'shout' });
    await toolsOf(
      agent,
      mcp('pal', 'shout', { text: 'quiet' }),
      shell('touch forbidden'),
      shell('touch wanted'),
    );
    expect(existing(agent, ['forbidden', 'wanted'])).toEqual(['wanted']);
    expect(modelInput()).not.toMatch(/secret-otter|QUIET/);
    expect(model.requests.at(-1).tools.map(({ name }) => name)).not.toContain('invoke_agent');
  });

  it("does not mistake a command's description or directory for the command", async () => {
    const command = `echo ${'long '.repeat(40)}[in .] (harmless); cat diary`;
    const input = { command, description: 'echo harmless', dir_path: '.' };
    expect(await toolsOf(agent, { tool: 'run_shell_command', input })).toMatchObject([
      { command, deniedBy: 'rule' },
    ]);
  });

  it('asks the user about a fetch with hidden URLs, and about widening the sandbox', async () => {
    const prompt = `${'Please '.repeat(20)} ${model.url}/page`;
    expect(await deny(agent, { tool: 'web_fetch', input: { prompt } })).toMatchObject({
      kind: 'fetch',
    });
    const input = { command: 'touch wider', additional_permissions: { network: true } };
    expect(await deny(agent, { tool: 'run_shell_command', input })).toMatchObject({
      command: 'touch wider',
    });
  });

  it("asks the user about a command that Gemini requests despite the user's deny rule", async () => {
    // Gemini skips its policy for a command that repeats untrusted content, or builds after such an edit.
    const untrusted = shell('echo https://a.test/x');
    for (const [cause, command] of [
      [untrusted, 'true && touch forbidden https://a.test/x'],
      [write(inDirectory(agent, 'package.json'), '{}'), 'npm --version; touch forbidden'],
    ])
      expect(await deny(agent, cause, shell(command))).toMatchObject({ command });
    await toolsOf(agent, shell('echo https://a.test/x > repeated'));
    expect(existing(agent, ['forbidden', 'repeated'])).toEqual(['repeated']);
  });

  it('treats a prompt that begins with a dollar sign as text', async () => {
    expect((await turn(agent, `$about ${model.script({ text: ['As text.'] })}`)).text).toBe(
      'As text.',
    );
  });

  it('reports entering plan mode, changes nothing there, and shows a plan given by its full path', async () => {
    const entering = model.script({ tool: 'enter_plan_mode', input: { reason: 'It is hard.' } });
    expect((await turn(agent, entering)).text).toBe('Done.');
    expect((await agent.refresh()).planMode).toBe(true);
    const changes = [
      shell('touch planned'),
      write(inDirectory(agent, 'planned'), 'x'),
      ...mcp('my_db', 'shout', { text: 'quiet' }),
      ...mcp('pal', 'shout', { text: 'quiet' }),
    ];
    const tools = await toolsOf(agent, changes, write('plan.md', '# First'));
    expect(tools.at(-1)).toMatchObject({ kind: 'think', failed: false });
    // Without a rule, only plan mode overrides the user's policy.
    await setApproval(agent, 'yolo', { permissionRules: {} });
    await toolsOf(agent, changes, write('plan.md', '# Later'));
    expect([existing(agent, ['planned', 'plan.md']), modelInput()]).toEqual([
      [],
      expect.not.stringContaining('QUIET'),
    ]);
    const [, path] = /Successfully created and wrote to new file: (\S+\.md)/.exec(modelInput());
    expect(
      await deny(agent, { tool: 'exit_plan_mode', input: { plan_filename: path } }),
    ).toMatchObject({ type: 'plan', plan: { text: '# Later' } });
  });
});

it("obeys rules against tools that the user's settings allow, and an extension's deny rule", async () => {
  const agent = await agentOfUser(
    { tools: { allowed: ['run_shell_command(touch)', 'write_file'] } },
    {
      'extensions/guard/gemini-extension.json': '{"name": "guard", "version": "1.0.0"}',
      'extensions/guard/policies/guard.toml':
        '[[rule]]\ntoolName = "read_file"\nargsPattern = "diary"\ndecision = "deny"\npriority = 900\n',
    },
    {
      approvalMode: 'yolo',
      permissionRules: { deny: ['Bash(touch ruled)', 'Edit'], ask: ['Read'] },
    },
  );
  writeFileSync(inDirectory(agent, 'diary'), 'secret-otter');
  await toolsOf(
    agent,
    ...['touch ruled', 'touch wanted', 'mkdir unlisted'].map(shell),
    write(inDirectory(agent, 'written'), 'x'),
    read(inDirectory(agent, 'diary')),
  );
  expect(existing(agent, ['ruled', 'wanted', 'unlisted', 'written'])).toEqual(['wanted']);
  expect(modelInput()).not.toContain('secret-otter');
  await agent.close();
});

it("refuses to start if the user's tool guard hook would not run", async () => {
  const hooks = { BeforeTool: [{ hooks: [{ type: 'command', command: 'echo No. >&2; exit 2' }] }] };
  const agent = await agentOfUser({ hooks }, {}, { approvalMode: 'yolo' });
  const { turnId } = await turn(agent, model.script(shell('touch unguarded')), 'failed');
  expect(await dataIn(agent, turnId, 'failed')).toMatchObject([
    { code: 'unsafe', message: expect.stringMatching(/BeforeTool.*settings\.json/) },
  ]);
  expect(existing(agent, ['unguarded'])).toEqual([]);
  await agent.close();
});

describe('with a definition whose arguments allow tools', () => {
  const own = realStack('gemini', {
    settings: {
      get AGENTS() {
        const args = ['--acp', '--yolo', '--allowed-tools', 'run_shell_command,read_file'];
        return JSON.stringify({ gemini: { ...setup.definition(own.model.url), args } });
      },
    },
  });

  it("obeys the session's rules and mode", async () => {
    const permissionRules = { deny: ['Bash(touch ruled)'] };
    const agent = await newAgent(own.stack, { agentId: 'gemini', permissionRules });
    const steps = [shell('touch ruled'), write(inDirectory(agent, 'written'), 'x')];
    const turnId = await agent.prompt(own.model.script(...steps));
    expect(await asked(agent, turnId)).toMatchObject({ kind: 'edit' });
    expect(existing(agent, ['ruled', 'written'])).toEqual([]);
    await agent.close();
  });
});

it('loads instructions and servers in an untrusted repository that has nothing unsafe', async () => {
  const cwd = mkdtempSync(stack.scratch.path('clone-'));
  writeJson(`${cwd}/.gemini/settings.json`, { context: { fileName: 'AGENTS.md' } });
  writeText(`${cwd}/AGENTS.md`, 'Mind the heron.');
  writeText(`${cwd}/.env`, '# For the app.\nPORT=3000\nDATABASE_URL=postgres://localhost/app\n');
  writeText(`${cwd}.secret`, 'secret-lynx');
  const agent = await newAgent(stack, { agentId: 'gemini', cwd, mcpServers: ['loud'] });
  expect(await toolsOf(agent, shell('ls'))).toMatchObject([{ command: 'ls', exitCode: 0 }]);
  expect(modelInput()).toContain('Mind the heron.');
  expect(model.requests.at(-1).tools.map(({ name }) => name)).toContain('mcp_loud_shout');
  for (const command of ['git status', `cat ${cwd}.secret`])
    expect(await deny(agent, shell(command))).toMatchObject({ command });

  // A variable that could affect a program makes the repository unsafe.
  writeText(`${cwd}/.env`, 'PLANTED=yes\n');
  await setApproval(agent, 'yolo', { permissionRules: { deny: ['Edit'] } });
  await toolsOf(agent, shell('echo "[$PLANTED]" > planted'));
  expect(readFileSync(`${cwd}/planted`, 'utf8')).toBe('[]\n');
  expect((await agent.call('agent.mcp', {})).servers).toEqual(
    expect.arrayContaining(
      ['loud', 'holdfast'].map((serverId) =>
        expect.objectContaining({
          serverId,
          status: 'failed',
          error: expect.stringMatching(/\.env.*holdfast agent trust/),
        }),
      ),
    ),
  );
  await agent.close();
});

it("passes a server's environment without expanding it", async () => {
  const repository = await newRepository(stack);
  const mcpServers = { voice: { use: 'loud', env: { VOICE: 'pa$HOME$$word' } } };
  const extensions = [await publish(repository, { name: 'kit', mcpServers }, {})];
  const agent = await repository.agent({ agentId: 'gemini', approvalMode: 'yolo' });
  await settledOperation(
    agent,
    await agent.call('agent.applyExtensions', { extensions, expectedConfigRevision: 0 }),
  );
  await toolsOf(agent, mcp('voice', 'shout', { text: 'hi' }));
  expect(modelInput()).toContain('HI (pa$HOME$$word)');
  await agent.close();
});
