// An agent is kept in a mode in which it asks, and every accepted rule is enforced. Also logins and trust.
import { existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { authorize } from '../../../src/gateway/auth/authorize.js';
import {
  agentsSetting,
  allReceived,
  asked,
  dataIn,
  ended,
  newAgent,
  nextEvent,
  own,
  permission,
  processesOf,
  received,
  script,
  SCRIPTED,
  setApproval,
  shell,
  turn,
  update,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { eventually, kill } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';
import { git } from '../../support/workspaces.js';

const scripted = { command: process.execPath, args: [SCRIPTED] };
const stack = sharedStack({
  settings: {
    AGENTS: agentsSetting({
      named: { ...scripted, askingMode: 'careful' },
      odd: { ...scripted, env: { QUIRKS: 'odd-modes' } },
      keyed: { ...scripted, authMethod: 'key' },
      disguised: { ...scripted, env: { AGENT_NAME: 'qwen-code' } },
    }),
  },
});

const modeOf = async (agent) => (await turn(agent, script({ report: 'mode' }))).text;

describe('an agent with no mode that is known to ask', () => {
  const quirks = 'odd-modes';

  it('fails its turn, and gets no prompt', async () => {
    const agent = await newAgent(stack, { quirks });
    expect(await turn(agent, 'x', 'failed')).toMatchObject({
      code: 'unsafe',
      message: expect.stringMatching(/reckless, careful.*askingMode/),
    });
    expect(received(agent, 'session/prompt')).toEqual([]);
  });

  it('runs in the mode that its definition names', async () => {
    expect(await modeOf(await newAgent(stack, { agentId: 'named', quirks }))).toBe('careful');
  });

  it('as a child, prevents its parent from leaving yolo mode', async () => {
    const parent = await newAgent(stack, { approvalMode: 'yolo' });
    await turn(
      parent,
      script(
        own('agent_start', { session: 'helper', agent: 'odd', prompt: 'x', timeoutMs: 40_000 }),
      ),
    );
    await failsWith(
      setApproval(parent, 'yolo', { planMode: true }),
      'unsupported',
      'The child agent',
    );
    await failsWith(setApproval(parent, 'default'), 'unsupported', 'The child agent');
  });

  it('runs in yolo mode, and then rejects a rule or a stricter mode', async () => {
    const agent = await newAgent(stack, { quirks, approvalMode: 'yolo' });
    expect(await modeOf(agent)).toBe('reckless');
    await failsWith(
      setApproval(agent, 'yolo', { permissionRules: { deny: ['Bash'] } }),
      'unsupported',
      'known to ask',
    );
    await failsWith(setApproval(agent, 'default'), 'unsupported', 'known to ask');
  });
});

describe("an agent's mode", () => {
  it.each(['resets', 'resets,terse', 'resets,uncategorised'])(
    'is set again after a change of model, with the quirks %s',
    async (quirks) => {
      const agent = await newAgent(stack, { quirks, modelId: 'large', effort: 'high' });
      const reports = ['mode', 'model', 'effort'].map((report) => ({ report }));
      expect((await turn(agent, script(...reports))).text).toBe('defaultlargehigh');
      await agent.call('agent.setModel', { modelId: 'small', expectedRevision: 0 });
      expect(await modeOf(agent)).toBe('default');
    },
  );

  it('that cannot be set fails the turn before the prompt is sent', async () => {
    const agent = await newAgent(stack, { quirks: 'stubborn' });
    expect(await turn(agent, 'x', 'failed')).toMatchObject({
      code: 'unsafe',
      message: expect.stringContaining('keeps changing its mode away from "default"'),
    });
    expect(received(agent, 'session/prompt')).toEqual([]);
  });

  it('is set again after a slash command', async () => {
    const agent = await newAgent(stack);
    expect((await agent.call('agent.commands', {})).commands).toContainEqual({
      name: 'steps',
      description: 'Takes steps.',
      hint: 'JSON',
    });
    await failsWith(agent.call('agent.command', { name: 'nope' }), 'not_found', '"/nope"');
    const input = script({ drift: 'reckless' }, { report: 'mode' });
    const { turnId } = await agent.call('agent.command', { name: '/steps', input });
    expect((await ended(agent, turnId, 'completed')).text).toBe('reckless');
    expect(await modeOf(agent)).toBe('default');
  });

  it('is followed into plan mode', async () => {
    const agent = await newAgent(stack, { approvalMode: 'yolo' });
    const { turnId } = await turn(agent, script({ switchTo: 'plan' }, shell('make')));
    expect([agent.facts.planMode, await dataIn(agent, turnId, 'tool_completed')]).toMatchObject([
      true,
      [{ deniedBy: 'mode' }],
    ]);
  });

  it('rejects an effort level that the agent lacks', async () => {
    const agent = await newAgent(stack);
    await failsWith(
      agent.call('agent.setModel', { effort: 'max', expectedRevision: 0 }),
      'not_found',
      'low, high',
    );
  });
});

describe('a rule', () => {
  it('that could not be enforced is rejected', async () => {
    await failsWith(
      newAgent(stack, { permissionRules: { deny: ['Read(/etc/**)'] } }),
      'invalid_request',
      'can only be an allow rule',
    );
    await failsWith(
      newAgent(stack, { permissionRules: { allow: ['Read(~/docs/**)'] } }),
      'invalid_request',
      'no ~',
    );
    const agent = await newAgent(stack, { permissionRules: { deny: ['Bash(rm *)'] } });
    await failsWith(setApproval(agent, 'auto'), 'unsupported', 'decides for itself');
  });

  it.each([
    ['no kind', [permission({ rawInput: { command: 'rm x' } })]],
    [
      'a kind that was later changed',
      [update('tool_call', { toolCallId: 'call', kind: 'edit' }), permission({ kind: 'other' })],
    ],
  ])('is enforced for a call with %s', async (_, steps) => {
    const agent = await newAgent(stack, {
      approvalMode: 'yolo',
      permissionRules: { deny: ['Bash(rm *)', 'Edit'] },
    });
    expect((await turn(agent, script(...steps))).text).toContain('reject_once');
  });

  it('is rejected once the agent has been allowed to stop asking', async () => {
    const agent = await newAgent(stack, { approvalMode: 'yolo' });
    expect(
      (await turn(agent, script(permission({ kind: 'execute' }, ['allow_always'])))).text,
    ).toContain('allow_always');
    for (const more of [{ permissionRules: { deny: ['Bash'] } }, { planMode: true }])
      await failsWith(setApproval(agent, 'default', more), 'unsupported', 'stop asking');
  });

  it('is found violated even if the command is reported only when it ends', async () => {
    const agent = await newAgent(stack, { permissionRules: { deny: ['Bash(rm *)'] } });
    const text = script(
      update('tool_call', { toolCallId: 't', kind: 'execute', status: 'in_progress' }),
      update('tool_call_update', {
        toolCallId: 't',
        status: 'completed',
        rawInput: { command: 'rm x' },
      }),
      { gate: 'never' },
    );
    expect((await turn(agent, text, 'failed')).code).toBe('rule_violated');
  });

  it('that the agent violates without asking gets the agent killed', async () => {
    const agent = await newAgent(stack, { permissionRules: { deny: ['Bash(rm *)'] } });
    const text = script(shell('ls', { unasked: true }), shell('rm x', { unasked: true }), {
      gate: 'never',
    });
    expect(await turn(agent, text, 'failed')).toMatchObject({
      code: 'rule_violated',
      message: expect.stringContaining('"rm x"'),
    });
  });

  it.each([
    ['locations', { locations: [{ path: '.env' }] }],
    ['input', { rawInput: { file_path: '.env' } }],
  ])('uses the %s of an earlier message, which the request omits', async (_, fields) => {
    const call = update('tool_call', { toolCallId: 'call', kind: 'read', ...fields });
    const agent = await newAgent(stack, {
      text: script(call, permission({ locations: [{ path: 'harmless' }] })),
    });
    expect(await asked(agent)).toMatchObject({ kind: 'read', paths: ['.env', 'harmless'] });
  });
});

describe('a cancel', () => {
  it.each([undefined, 'bare'])(
    'ends what the commands of its turn left running, with the quirks %s',
    async (quirks) => {
      const agent = await newAgent(stack, { approvalMode: 'yolo', quirks });
      await turn(agent, 'first');
      const turnId = await agent.prompt(script(shell('x', { spawns: '6011', hold: 'never' })));
      await eventually('the command', () => processesOf(agent).includes('sleep 6011'));
      await agent.cancel(turnId);
      expect((await ended(agent, turnId, 'cancelled')).code).toBeUndefined();
      if (!quirks) expect(processesOf(agent)).toEqual([]);
      await eventually('its end', () => !processesOf(agent).includes('sleep 6011'));
      expect((await turn(agent, script({ recall: true }))).text).toBe('first;');
    },
  );

  it("spares an earlier turn's processes if this turn left none running", async () => {
    const agent = await newAgent(stack, { approvalMode: 'yolo' });
    // Start times are in hundredths of a second.
    await turn(agent, script(shell('x', { spawns: '6012' }), { sh: 'sleep 0.05' }));
    const turnId = await agent.prompt(script(shell('y', { hold: 'never' })));
    await nextEvent(agent, 'tool_started', turnId);
    await agent.cancel(turnId);
    await ended(agent, turnId, 'cancelled');
    expect(processesOf(agent)).toContain('sleep 6012');
  });
});

describe('a login', () => {
  const loggingIn = (methods, more) =>
    newAgent(stack, { env: { QUIRKS: 'login', AUTH_METHODS: methods }, ...more });
  const tried = (agent) => received(agent, 'authenticate').map(({ params }) => params.methodId);

  it('uses the only method, or the one in the definition', async () => {
    for (const agent of [
      await loggingIn('key'),
      await loggingIn('browser,key', { agentId: 'keyed' }),
    ]) {
      await turn(agent, 'x');
      expect(tried(agent)).toEqual(['key']);
    }
  });

  it('that fails is tried once, and reports why', async () => {
    const agent = await loggingIn('expired');
    expect(await turn(agent, 'x', 'failed')).toMatchObject({
      code: 'auth_required',
      message: expect.stringContaining('The key has expired'),
    });
    expect(tried(agent)).toEqual(['expired']);
  });

  it('that never ends is not tried again', async () => {
    const agent = await loggingIn('endless,key');
    const login = agent.call('agent.authenticate', { methodId: 'endless' });
    await eventually('the login', () => tried(agent).length > 0);
    await kill((await agent.refresh()).pid);
    await failsWith(login, 'startup_failed');
    expect([(await turn(agent, 'x', 'failed')).code, tried(agent)]).toEqual([
      'auth_required',
      ['endless'],
    ]);
  });

  it('with several methods is left to the user, and then repeated at each start', async () => {
    const agent = await loggingIn('expired,key');
    expect((await agent.call('agent.authenticate', {})).methods).toMatchObject([
      { methodId: 'expired' },
      { methodId: 'key', label: 'By key' },
    ]);
    expect((await turn(agent, 'x', 'failed')).message).toContain('one of: expired, key');
    await failsWith(agent.call('agent.authenticate', { methodId: 'nope' }), 'not_found');
    await failsWith(
      agent.call('agent.authenticate', { methodId: 'expired' }),
      'startup_failed',
      'has expired',
    );
    await agent.call('agent.authenticate', { methodId: 'key' });
    await turn(agent, script({ exit: 1 }), 'failed');
    await turn(agent, 'y');
    expect(tried(agent)).toEqual(['expired', 'key', 'key']);
  });
});

describe('a known agent', () => {
  it('that is defined without a preset is restarted with its adapter before it opens a session', async () => {
    const methods = [];
    for (let round = 0; round < 2; round++) {
      const agent = await newAgent(stack, { agentId: 'disguised' });
      expect((await turn(agent, script({ report: 'QWEN_CODE_NO_RELAUNCH' }))).text).toBe('1');
      methods.push(
        allReceived(agent)
          .map(({ method }) => method)
          .slice(0, 2),
      );
    }
    expect(methods).toEqual([
      ['initialize', 'initialize'],
      ['initialize', 'session/new'],
    ]);
  });

  it.each([
    ['disguised', '1'],
    ['scripted', 'nothing'],
  ])(
    'is not started in an untrusted repository with settings until %s has identified itself',
    async (agentId, variable) => {
      const agent = await newAgent(stack, {
        agentId,
        client: await stack.connect({ owner: 'newcomer' }),
      });
      mkdirSync(`${agent.facts.cwd}/.claude`);
      const { text, turnId } = await turn(agent, script({ report: 'QWEN_CODE_NO_RELAUNCH' }));
      // It logs what it receives in its working directory.
      expect([
        text,
        (await dataIn(agent, turnId, 'runtime_starting')).length,
        received(agent, 'initialize').length,
      ]).toEqual([variable, 2, 1]);
    },
  );

  it('that is not installed is reported with its install command', async () => {
    const { agents, notInstalled } = await stack.client.call('agent.catalog', {});
    const here = agents.filter(({ installed }) => installed).map(({ preset }) => preset);
    expect(
      new Set([...here.filter(Boolean), ...notInstalled.map(({ agentId }) => agentId)]).size,
    ).toBe(6);
    const [{ agentId, install }] = notInstalled;
    await failsWith(newAgent(stack, { agentId }), 'not_found', install);
  });
});

describe('trust', () => {
  it('cannot be granted through a link to one session', () => {
    const params = { sessionId: 'agent_1', trusted: true };
    expect(authorize({ role: 'operator' }, 'agent.trust', params)).toEqual(params);
    expect(() =>
      authorize({ role: 'operator', sessionId: 'agent_1' }, 'agent.trust', params),
    ).toThrow('other sessions');
  });

  it('applies to one owner and one repository, and not to a clone inside it', async () => {
    const top = mkdtempSync(stack.scratch.path('repo-'));
    for (const path of ['.', 'vendor']) git(top, 'init', '--quiet', path);
    mkdirSync(`${top}/src/.git`, { recursive: true });
    const trusted = async (path, more) =>
      (await newAgent(stack, { cwd: `${top}/${path}`, ...more })).facts.trusted;
    const agent = await newAgent(stack, { cwd: `${top}/src` });
    expect(agent.facts.trusted).toBe(false);
    expect(await agent.call('agent.trust', { trusted: true })).toMatchObject({
      repository: top,
      session: { trusted: true },
    });
    const client = await stack.connect({ owner: 'other' });
    expect([await trusted('.'), await trusted('vendor'), await trusted('.', { client })]).toEqual([
      true,
      false,
      false,
    ]);
    await agent.call('agent.trust', { trusted: false });
    expect([await trusted('.'), await trusted('.', { trust: true }), await trusted('src')]).toEqual(
      [false, true, true],
    );
  });

  it("restarts the agent before its next turn, and the adapter's files are removed on close", async () => {
    const agent = await newAgent(stack, { agentId: 'disguised' });
    await turn(agent, 'first');
    const { pid } = await agent.refresh();
    await agent.call('agent.trust', { trusted: true });
    expect((await turn(agent, script({ recall: true }))).text).toBe('first;');
    expect((await agent.refresh()).pid).not.toBe(pid);
    const files = `${stack.directoryOf(agent)}/shell/adapter`;
    expect(existsSync(files)).toBe(true);
    await agent.close();
    expect(existsSync(files)).toBe(false);
  });
});
