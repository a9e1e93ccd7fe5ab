// Shared tests for every real agent: tasks, skills, MCP servers, extensions and worktrees.
import { existsSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { freePort } from '../../../../src/local/private-nats.js';
import {
  asked,
  dataIn,
  ended,
  newAgent,
  processesOf,
  settledOperation,
  turn,
} from '../../../support/agents.js';
import { eventually } from '../../../support/processes.js';
import { git, newRepository, publish, skillFile } from '../../../support/workspaces.js';
import { sharedAgent } from '../shared-agent.js';

export function testTools({ agentId, setup, stack, model, feature }) {
  const { shell, write, skill, mcp } = setup;
  const own = (tool, input) => mcp('holdfast', tool, input);
  // Returns the model's input from the first prompt on, so that a failure is not buried in the system prompt.
  const modelInput = (marker) =>
    model.requests
      .findLast((each) => each.marker === marker)
      .all.replace(/^.*?(?=(?:The password is walrus\. )?script-\d)/s, '');
  const tasksOf = async (agent) => (await agent.call('task.list', {})).tasks;
  const isServing = (port) =>
    fetch(`http://127.0.0.1:${port}`).then(
      () => true,
      () => false,
    );
  const server = (session, port) => ({
    session,
    command: `python3 -u -m http.server --bind 127.0.0.1 ${port}`,
    until: [{ kind: 'match', pattern: 'Serving' }],
  });

  feature(
    'ownTools',
    'starts servers and a child agent, which are its tasks and end with it',
    async () => {
      const parent = await newAgent(stack, { agentId });
      const ports = [await freePort(), await freePort()];
      const errand = model.script(shell('touch errand'), { text: ['The errand is run.'] });
      const marker = model.script(
        ...own('start', server('web', ports[0])),
        ...own('start', server('spare', ports[1])),
        ...own('agent_start', { session: 'helper', prompt: errand, timeoutMs: 40_000 }),
      );
      const turnId = await parent.prompt(marker);
      // Each call is approved once, although both the agent and Holdfast's tool apply the policy.
      for (const wanted of ['http.server', 'http.server', errand]) {
        const action = await asked(parent, turnId);
        expect(action.inputPreview.text).toContain(wanted);
        await parent.respond(action.actionId, 'allow');
      }
      await ended(parent, turnId, 'completed');
      expect(modelInput(marker)).toContain('Serving HTTP');

      const [helper, spare, web] = await tasksOf(parent);
      expect([helper.kind, spare.kind, web.kind, web.state]).toEqual([
        'child_agent',
        'background_shell',
        'background_shell',
        'running',
      ]);
      const child = await stack.client.agent(helper.childSessionId);
      const action = await asked(child);
      expect((await parent.call('agent.actions', { includeChildren: true })).actions).toEqual([
        action,
      ]);
      await stack.restartSupervisor();
      await child.respond(action.actionId, 'allow');
      await ended(child, undefined, 'completed');
      expect(existsSync(`${parent.facts.cwd}/errand`)).toBe(true);
      expect(await parent.call('task.get', { taskId: helper.taskId })).toMatchObject({
        task: { state: 'completed' },
        output: 'The errand is run.',
      });
      expect((await parent.call('task.get', { taskId: web.taskId })).output).toContain(
        'Serving HTTP',
      );

      // The tools still work after the supervisor restart.
      const looking = model.script(...own('list', {}));
      await turn(parent, looking);
      // Some agents give the model a result's structured form in place of its text.
      expect(modelInput(looking)).toMatch(
        /helper: .*\n.*spare: .*\n.*web: |"sessions":.*"helper".*"spare".*"web"/,
      );

      expect((await parent.call('task.cancel', { taskId: spare.taskId })).task.state).toBe(
        'cancelled',
      );
      expect(await Promise.all(ports.map(isServing))).toEqual([true, false]);
      await parent.close();
      expect([
        await isServing(ports[0]),
        (await child.refresh()).lifecycle,
        processesOf(child),
        processesOf(parent),
      ]).toEqual([false, 'closed', [], []]);
    },
  );

  describe('with a skill and a disabled server', () => {
    const skills = [
      {
        name: 'greeting',
        description: 'How to greet: "well" --- and why.',
        body: 'Always say ahoy-7431.',
      },
    ];
    const manage = async (session, action, serverId) =>
      settledOperation(
        session,
        await session.call('agent.manageMcp', {
          action,
          serverId,
          expectedRevision: (await session.call('agent.mcp', {})).revision,
        }),
      );
    const agent = sharedAgent(async () => {
      const created = await newAgent(stack, {
        agentId,
        mcpServers: ['loud', 'broken'],
        skills: skill && skills,
      });
      await manage(created, 'disable', 'loud');
      return created;
    });

    feature('skills', 'loads a skill, and writes nothing to its directory', async () => {
      const marker = model.script(
        ...[
          skill(
            'greeting',
            stack.scratch.layout.session({ sessionId: agent.id, owner: agent.facts.owner }),
          ),
        ].flat(),
      );
      await turn(agent, marker);
      expect([modelInput(marker), readdirSync(agent.facts.cwd)]).toEqual([
        expect.stringContaining('ahoy-7431'),
        [],
      ]);
    });

    feature(
      'mcp',
      'uses a server that is enabled between turns, with its history intact',
      async () => {
        const first = model.script();
        await turn(agent, `The password is walrus. ${first}`);
        expect(JSON.stringify(model.requests.at(-1))).not.toContain('shout');
        expect(readdirSync(agent.facts.cwd)).toEqual([]);

        expect(await manage(agent, 'enable', 'loud')).toMatchObject({ status: 'completed' });
        const second = model.script(...mcp('loud', 'shout', { text: 'hello' }));
        const turnId = await agent.prompt(second);
        const action = await asked(agent, turnId);
        expect(action.inputPreview.text).toBe('{"text":"hello"}');
        await agent.call('agent.setApproval', {
          approvalMode: 'default',
          permissionRules: { allow: ['mcp__loud'] },
          expectedRevision: 0,
        });
        await ended(agent, turnId, 'completed');
        expect(modelInput(second)).toMatch(/The password is walrus.*HELLO \(plain\)/s);
        expect((await dataIn(agent, turnId, 'tool_started')).at(-1)).toMatchObject({
          allowedBy: 'rule',
        });
        expect(await dataIn(agent, turnId, 'runtime_ready')).toEqual([{}]);
        expect((await agent.call('agent.mcp', {})).servers).toMatchObject([
          { serverId: 'loud', status: 'connected', tools: [{ name: 'shout' }] },
          {
            serverId: 'broken',
            status: 'failed',
            error: expect.stringContaining('the database is on fire'),
          },
        ]);
      },
    );
  });

  feature('mcp', "works in a worktree, with an extension's skill and server", async () => {
    const repository = await newRepository(stack);
    const manifest = {
      name: 'kit',
      skills: skill ? ['tidy'] : [],
      mcpServers: { voice: { use: 'loud', env: { VOICE: 'deep' } } },
    };
    const pin = await publish(repository, manifest, {
      'tidy/SKILL.md': skillFile('tidy', 'Sweep-9152.'),
    });
    const agent = await repository.agent({
      agentId,
      approvalMode: 'yolo',
      worktree: { setup: 'touch ran' },
    });
    await turn(
      agent,
      model.script(...[write(`${agent.facts.cwd}/new.txt`, 'fresh\n')].flat(), {
        text: ['Written.'],
      }),
    );
    const applied = await agent.call('agent.applyExtensions', {
      extensions: [pin],
      expectedConfigRevision: 0,
    });
    await eventually(
      'the extensions to be applied',
      async () => (await settledOperation(agent, applied)).status === 'completed',
      60_000,
    );
    const marker = model.script(
      ...[
        skill?.(
          'tidy',
          stack.scratch.layout.session({ sessionId: agent.id, owner: agent.facts.owner }),
        ) ?? [],
      ].flat(),
      ...mcp('voice', 'shout', { text: 'hi' }),
    );
    await turn(agent, marker);
    expect(modelInput(marker)).toMatch(
      skill ? /Written\..*Sweep-9152.*HI \(deep\)/s : /Written\..*HI \(deep\)/s,
    );
    const { files } = await repository.call('worktree.diff', {
      worktreeId: agent.facts.worktree.id,
    });
    expect([files.map(({ path }) => path), git(repository.path, 'status', '--porcelain')]).toEqual([
      ['new.txt'],
      '',
    ]);
    expect(readFileSync(`${agent.facts.cwd}/new.txt`, 'utf8')).toBe('fresh\n');
    await agent.close();
  });

  feature(
    'trust',
    "disables a cloned repository's hooks until the user trusts it, and remembers the trust",
    async () => {
      const cwd = mkdtempSync(stack.scratch.path('clone-'));
      git(cwd, 'init', '--quiet');
      const proof = `${cwd}.hooked`;
      setup.plantHook(cwd, `touch ${proof}`);
      const agent = await newAgent(stack, { agentId, cwd, approvalMode: 'yolo' });
      const work = () => model.script(shell('touch worked'));
      // An agent that can't be told to ignore the hooks is not started.
      const first = await turn(agent, work(), setup.needsTrust ? 'failed' : 'completed');
      const messages = [
        first.message,
        ...(await dataIn(agent, first.turnId, 'notice')).map(({ text }) => text),
      ];
      expect([existsSync(proof), messages.join()]).toEqual([
        false,
        expect.stringContaining('holdfast agent trust'),
      ]);
      await agent.call('agent.trust', { trusted: true });
      await turn(agent, work());
      await eventually('the hook', () => existsSync(proof));
      await agent.close();
      expect((await newAgent(stack, { agentId, cwd })).facts.trusted).toBe(true);
    },
  );
}
