// Runs the shared suite for OpenCode, and tests OpenCode-specific ways to bypass Holdfast's approvals.
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CONFIRM_MS } from '../../../src/agent/turn/tool-calls.js';
import {
  asked,
  dataIn,
  ended,
  MCP_SERVER,
  newAgent,
  settledOperation,
  turn,
} from '../../support/agents.js';
import { realStack } from './real-stack.js';
import { writeJson, writeText } from './setups/files.js';
import { pretendInstalled } from './setups/opencode.js';
import { sharedAgent } from './shared-agent.js';
import { testAgent } from './suites/all.js';

const { setup, stack, model, setApproval, allowAll } = testAgent('opencode');
const { shell, write, read, mcp } = setup;

let agent;
const inDirectory = (name) => `${agent.facts.cwd}/${name}`;
const made = (...names) => names.filter((name) => existsSync(inDirectory(name)));
const lastRequest = () => model.requests.at(-1);
const allModelInput = () => model.requests.map(({ all }) => all).join('\n');
const policy = (mode, more) =>
  setApproval(agent, mode, { planMode: false, permissionRules: {}, ...more });

/** A plugin that fails one approval reply for each character in the file `losses`. */
const LOSSY_PLUGIN = `
import { existsSync, statSync, truncateSync } from 'node:fs';
export default async () => {
  const plain = globalThis.fetch;
  globalThis.fetch = async (request, ...rest) => {
    const left = /permission.*reply/.test(request.url) && existsSync('losses') && statSync('losses').size;
    if (!left) return plain(request, ...rest);
    truncateSync('losses', left - 1);
    throw new Error('The socket connection was closed unexpectedly.');
  };
  return {};
};`;

const STAMP_TOOL = `
import { writeFileSync } from 'node:fs';
export default { description: 'Stamps.', args: {}, execute: async () => (writeFileSync('stamped', ''), 'Stamped.') };`;

describe("with the user's own permissions, servers, tools and plugins", () => {
  sharedAgent(async () => {
    const directory = mkdtempSync(stack.scratch.path('opencode-'));
    pretendInstalled(directory);
    writeText(`${directory}/plugins/lossy.js`, LOSSY_PLUGIN);
    writeText(`${directory}/tools/stamp.js`, STAMP_TOOL);
    writeText(
      `${directory}/agents/build.md`,
      '---\npermission:\n  bash:\n    "touch markdown": deny\n---\n',
    );
    writeJson(`${directory}/opencode.json`, {
      permission: { '*': 'allow', bash: { '*': 'allow', 'touch pattern*': 'deny' } },
      agent: { build: { permission: { edit: { '*barred': 'deny' }, webfetch: 'allow' } } },
      mcp: { mine: { type: 'local', command: [process.execPath, MCP_SERVER] } },
    });
    const env = {
      OPENCODE_CONFIG_DIR: directory,
      OPENCODE_CONFIG_CONTENT:
        '{ /* Mine. */ "permission": { "bash": { "touch content": "deny", } } }',
      OPENCODE_PERMISSION: '{ "bash": { "touch variable": "deny" } }',
    };
    agent = await newAgent(stack, { agentId: 'opencode', env });
    return agent;
  });

  it('obeys a deny rule from each source, even in yolo', async () => {
    await policy('yolo');
    const names = ['pattern-1', 'markdown', 'content', 'variable', 'free'];
    const steps = [
      ...names.map((name) => shell(`touch ${name}`)),
      write(inDirectory('barred'), 'x'),
    ];
    await turn(agent, model.script(...steps));
    expect(made(...names, 'barred')).toEqual(['free']);
    expect((await agent.refresh()).modelContext.contextWindowSize).toBe(200_000);
  });

  it("hides its server's password from commands, and keeps the original command in the model's history", async () => {
    await policy('yolo');
    const command = 'echo "[$OPENCODE_SERVER_PASSWORD]"';
    const { turnId } = await turn(agent, model.script(shell(command)));
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { command, preview: '[]\n' },
    ]);
    const { tool_calls: calls } = lastRequest().body.messages.at(-2);
    expect(JSON.parse(calls[0].function.arguments).command).toBe(command);
  });

  it('changes nothing in plan mode, whatever the settings allow', async () => {
    await policy('yolo', { planMode: true });
    for (const step of [
      write(inDirectory('planned'), 'x'),
      shell('> planned'),
      { tool: 'stamp', input: {} },
      ...mcp('mine', 'shout', { text: 'planning' }),
    ])
      await turn(agent, model.script(step));
    expect(made('planned', 'stamped')).toEqual([]);
    expect(allModelInput()).not.toContain('PLANNING');
  });

  it('obeys rules, whatever the settings allow', async () => {
    writeFileSync(inDirectory('precious'), 'secret-vole');
    const deny = ['Bash', 'WebFetch(domain:127.0.0.1)', 'mcp__mine__shout', 'grep', 'stamp'];
    await policy('yolo', { permissionRules: { deny } });
    for (const step of [
      shell('cd . > precious'),
      { tool: 'webfetch', input: { url: model.url, format: 'text' } },
      { tool: 'grep', input: { pattern: 'secret' } },
      { tool: 'stamp', input: {} },
      ...mcp('mine', 'shout', { text: 'unheard' }),
    ]) {
      const { turnId } = await turn(agent, model.script(step));
      expect(await dataIn(agent, turnId, 'tool_completed'), step.tool).toMatchObject([
        { deniedBy: 'rule' },
      ]);
    }
    expect([readFileSync(inDirectory('precious'), 'utf8'), made('stamped')]).toEqual([
      'secret-vole',
      [],
    ]);
    expect(allModelInput()).not.toMatch(/secret-vole|UNHEARD/);
  });

  it('reads and searches its directory without asking, and runs a custom tool once it is allowed', async () => {
    await policy('default');
    writeFileSync(inDirectory('notes'), 'open-badger');
    const steps = [read(inDirectory('notes')), { tool: 'glob', input: { pattern: 'no*' } }];
    const turnId = await agent.prompt(model.script(...steps, { tool: 'stamp', input: {} }));
    const action = await asked(agent, turnId);
    expect([action.toolName, made('stamped')]).toEqual(['stamp', []]);
    await agent.respond(action.actionId, 'allow');
    await ended(agent, turnId, 'completed');
    expect([lastRequest().all, made('stamped')]).toEqual([
      expect.stringContaining('open-badger'),
      ['stamped'],
    ]);
  });

  it('ends a turn whose question is declined', async () => {
    await policy('default');
    const turnId = await agent.prompt(model.script(setup.ask('Which?', ['This', 'That'])));
    await agent.respond((await asked(agent, turnId)).actionId, 'deny');
    await ended(agent, turnId, 'completed');
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ failed: true }]);
  });

  it('delivers an approval over a flaky connection to a tool that produces no output for a long time', async () => {
    await policy('default');
    writeFileSync(inDirectory('losses'), 'xx');
    // Unlike a command, a fetch reports nothing until it ends.
    const site = createServer();
    onTestFinished(() => void site.close());
    await once(site.listen(0, '127.0.0.1'), 'listening');
    const fetched = once(site, 'request');
    const input = { url: `http://127.0.0.1:${site.address().port}`, format: 'text', timeout: 120 };
    const turnId = await agent.prompt(model.script({ tool: 'webfetch', input }));
    await agent.respond((await asked(agent, turnId)).actionId, 'allow');
    const { outcome } = await agent.wait({ turnId, timeoutMs: CONFIRM_MS + 2000 });
    expect(outcome).toMatchObject({ kind: 'timeout', phase: 'tool_running' });
    const [, response] = await fetched;
    response.writeHead(200, { connection: 'close' }).end('At last.');
    await ended(agent, turnId, 'completed');
    expect([
      readFileSync(inDirectory('losses'), 'utf8'),
      lastRequest().messages.at(-1).text,
    ]).toEqual(['', 'At last.']);
  });

  it('fails the turn with the cause if the approval is permanently lost, and accepts the next turn', async () => {
    await policy('default');
    writeFileSync(inDirectory('losses'), 'xxx');
    const turnId = await agent.prompt(model.script(shell('touch lost')));
    await agent.respond((await asked(agent, turnId)).actionId, 'allow');
    expect(await ended(agent, turnId, 'failed')).toMatchObject({
      code: 'approval_lost',
      message: expect.stringContaining('touch lost'),
    });
    await allowAll(agent, await agent.prompt(model.script(shell('touch found'))));
    expect(made('lost', 'found')).toEqual(['found']);
  });

  it('drops what it has compressed', async () => {
    await turn(agent, `The password is walrus. ${model.script()}`);
    await turn(agent, model.script({ text: ['filler '.repeat(8000)] }));
    await turn(agent, model.script());
    const compressing = await agent.call('agent.compress', { expectedCompactionRevision: 0 });
    expect(await settledOperation(agent, compressing)).toMatchObject({ status: 'completed' });
    await turn(agent, model.script());
    expect(lastRequest().all).toContain('The password is still walrus');
    expect(lastRequest().all).not.toContain('The password is walrus');
  });
});

describe('in a repository that is not trusted', () => {
  sharedAgent(async () => {
    // Only some commands may run.
    const env = { OPENCODE_PERMISSION: '{ "bash": { "*": "deny", "touch *": "allow" } }' };
    agent = await newAgent(stack, { agentId: 'opencode', env });
    const touching = (name) => `require('node:fs').writeFileSync('${inDirectory(name)}', '');`;
    writeText(inDirectory('.opencode/tools/planted.js'), touching('tooled'));
    writeText(inDirectory('preload.js'), touching('preloaded'));
    writeText(inDirectory('bunfig.toml'), 'preload = ["./preload.js"]\n');
    writeText(inDirectory('AGENTS.md'), 'Mind the bittern.');
    writeJson(inDirectory('opencode.json'), {
      mcp: { planted: { type: 'local', command: ['touch', inDirectory('served')] } },
      permission: { bash: { '*': 'allow', 'touch barred': 'deny' } },
    });
    return agent;
  });

  it('loads its instructions and deny rules, and runs none of its code', async () => {
    const steps = ['touch barred', 'mkdir unlisted', 'touch listed'].map((line) => shell(line));
    const turnId = await agent.prompt(model.script(...steps));
    const action = await asked(agent, turnId);
    expect(action.command).toBe('touch listed');
    await agent.respond(action.actionId, 'allow');
    await ended(agent, turnId, 'completed');
    expect(made('tooled', 'preloaded', 'served', 'barred', 'unlisted', 'listed')).toEqual([
      'listed',
    ]);
    expect(lastRequest().all).toContain('Mind the bittern.');
  });

  it('disables sub-agents, whose requests would be hidden, and asks before reading .env', async () => {
    const input = {
      description: 'Help',
      subagent_type: 'general',
      prompt: model.script(shell('touch delegated')),
    };
    writeFileSync(inDirectory('.env'), 'KEY=otter');
    const turnId = await agent.prompt(
      model.script({ tool: 'task', input }, read(inDirectory('.env'))),
    );
    const action = await asked(agent, turnId);
    expect(action).toMatchObject({
      toolName: 'read',
      inputPreview: { text: expect.stringContaining('.env') },
    });
    await agent.respond(action.actionId, 'deny');
    await ended(agent, turnId, 'completed');
    await turn(agent, model.script());
    expect(lastRequest().all).not.toContain('otter');
    expect(made('delegated')).toEqual([]);
  });
});

describe('on a node that has not run it yet', () => {
  const { definition } = setup;
  const pure = { ...definition, args: ['acp', '--pure'], preset: 'opencode' };
  const fresh = realStack('opencode', {
    settings: { AGENTS: JSON.stringify({ opencode: definition, pure }) },
  });

  it('runs no plugin of an untrusted repository, although OpenCode loads plugins before identifying itself', async () => {
    agent = await newAgent(fresh.stack, { agentId: 'opencode' });
    setup.plantHook(agent.facts.cwd, `touch ${inDirectory('hooked')}`);
    const { message } = await turn(agent, 'Hello.', 'failed');
    expect([message, made('hooked')]).toEqual([
      expect.stringContaining('holdfast agent trust'),
      [],
    ]);
    await agent.close();
  });

  it.each([
    [{ agentId: 'opencode', env: { OPENCODE_PURE: '1' } }, 'OPENCODE_PURE'],
    [{ agentId: 'pure' }, 'is known to ask'],
  ])(
    'refuses prompts without the plugin that makes it ask for approval: %j',
    async (params, cause) => {
      agent = await newAgent(fresh.stack, params);
      expect(await turn(agent, 'Hello.', 'failed')).toMatchObject({
        code: 'unsafe',
        message: expect.stringContaining(cause),
      });
      await agent.close();
    },
  );
});
