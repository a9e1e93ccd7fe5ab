// Shared tests for every real agent: approvals and modes, in a session with no deny rules.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { asked, dataIn, ended, processesOf, turn, typesOf } from '../../../support/agents.js';
import { eventually } from '../../../support/processes.js';
import { allowAll, denyAll } from './answers.js';

export function testApprovals({ agent, setup, stack, model, feature, setApproval: setApprovalOf }) {
  const { shell, write, read, mcp } = setup;
  const inDirectory = (name) => `${agent.facts.cwd}/${name}`;
  const lastRequest = () => model.requests.at(-1);
  const setApproval = (mode, more) =>
    setApprovalOf(agent, mode, { planMode: false, permissionRules: {}, ...more });
  const script = (...steps) => model.script(...steps.flat());
  const sleepers = () => processesOf(agent).filter((line) => line.includes('sleep 6003'));

  feature(
    'approvals',
    'runs a shell tool only after it is allowed, across a supervisor crash',
    async () => {
      await setApproval('default');
      const turnId = await agent.prompt(model.script(shell('echo $((6 * 7)) | tee allowed')));
      const action = await asked(agent, turnId);
      expect(action).toMatchObject({ kind: 'execute', command: 'echo $((6 * 7)) | tee allowed' });
      await stack.restartSupervisor();
      expect([(await agent.refresh()).phase, existsSync(inDirectory('allowed'))]).toEqual([
        'waiting_runtime',
        false,
      ]);
      expect(await typesOf(agent, turnId)).not.toContain('tool_started');
      await agent.respond(action.actionId, 'allow');
      await ended(agent, turnId, 'completed');
      expect(readFileSync(inDirectory('allowed'), 'utf8')).toBe('42\n');
      expect(await dataIn(agent, turnId, 'tool_started')).toMatchObject([
        { kind: 'execute', allowedBy: 'answer' },
      ]);
      expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
        { failed: false, cancelled: false },
      ]);
      expect((await agent.call('agent.toolDetails', { itemId: action.itemId })).output).toContain(
        '42',
      );
    },
  );

  feature('approvals', 'does not run a denied tool', async () => {
    await setApproval('default');
    const turnId = await agent.prompt(model.script(shell('touch denied')));
    await agent.respond((await asked(agent, turnId)).actionId, 'deny');
    await ended(agent, turnId, 'completed');
    expect(existsSync(inDirectory('denied'))).toBe(false);
    expect(await typesOf(agent, turnId)).not.toContain('tool_started');
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { failed: true, deniedBy: 'answer' },
    ]);
  });

  feature('approvals', 'adds the displayed rule on "always allow"', async () => {
    await setApproval('default');
    const turnId = await agent.prompt(
      script(shell('touch twice'), shell('touch twice'), shell('touch other')),
    );
    const first = await asked(agent, turnId);
    expect(first.rules).toEqual(['Bash(touch twice)']);
    await agent.respond(first.actionId, 'always');
    const second = await asked(agent, turnId);
    expect(second.command).toBe('touch other');
    await agent.respond(second.actionId, 'deny');
    await ended(agent, turnId, 'completed');
    expect((await dataIn(agent, turnId, 'tool_started')).map(({ allowedBy }) => allowedBy)).toEqual(
      ['answer', 'rule'],
    );
  });

  feature('approvals', "receives a denial's message in the same turn", async () => {
    await setApproval('default');
    const turnId = await agent.prompt(
      script(shell('touch unwanted'), { text: [new Promise(() => {})] }),
    );
    const { actionId } = await asked(agent, turnId);
    const message = `Use a heron. ${script({ text: ['A heron it is.'] })}`;
    await agent.call('agent.respond', { actionId, optionId: 'deny', message });
    expect(await ended(agent, turnId, 'completed')).toMatchObject({
      text: 'A heron it is.',
      stopReason: 'end_turn',
    });
    expect([
      lastRequest().all.includes('Use a heron.'),
      existsSync(inDirectory('unwanted')),
    ]).toEqual([true, false]);
  });

  feature('diffs', 'shows an accurate diff of an overwrite', async () => {
    await setApproval('default');
    writeFileSync(inDirectory('poem.txt'), 'one\ntwo\nthree\n');
    const turnId = await agent.prompt(
      script(read(inDirectory('poem.txt')), write(inDirectory('poem.txt'), 'one\n2\nthree\n')),
    );
    let action = await asked(agent, turnId);
    // An agent with no tool for reading uses a command.
    if (action.kind === 'execute') {
      await agent.respond(action.actionId, 'allow');
      action = await asked(agent, turnId);
    }
    expect(action).toMatchObject({ kind: 'edit', paths: [inDirectory('poem.txt')] });
    expect(action.diff.text.split('\n').filter((line) => /^[-+]\w/.test(line))).toEqual([
      '-two',
      '+2',
    ]);
    await agent.respond(action.actionId, 'allow');
    await ended(agent, turnId, 'completed');
    expect(readFileSync(inDirectory('poem.txt'), 'utf8')).toBe('one\n2\nthree\n');
  });

  feature(
    'approvals',
    'edits a file without asking in auto-edit, but asks outside its directory',
    async () => {
      await setApproval('auto-edit');
      const outside = `${mkdtempSync(stack.scratch.path('outside-'))}/file`;
      const actions = await denyAll(
        agent,
        script(write(inDirectory('notes.txt'), 'new text\n'), write(outside, 'x')),
      );
      expect(actions.flatMap(({ paths }) => paths)).toEqual(
        setup.staysInside ? [] : expect.arrayContaining([outside]),
      );
      expect([readFileSync(inDirectory('notes.txt'), 'utf8'), existsSync(outside)]).toEqual([
        'new text\n',
        false,
      ]);
      expect(
        (await dataIn(agent, undefined, 'tool_started')).filter(({ paths }) =>
          paths?.includes(inDirectory('notes.txt')),
        ),
      ).toMatchObject([{ kind: 'edit', allowedBy: 'mode' }]);
    },
  );

  if (setup.guardsReads)
    feature('approvals', "asks only about reads that the user's own settings guard", async () => {
      await setApproval('default');
      for (const name of ['plain.txt', 'guarded.txt']) writeFileSync(inDirectory(name), 'text');
      const actions = await denyAll(
        agent,
        script(read(inDirectory('plain.txt')), read(inDirectory('guarded.txt'))),
      );
      expect(actions).toMatchObject([{ kind: 'read', paths: [inDirectory('guarded.txt')] }]);
    });

  feature(
    'readsOutside',
    'reads nothing outside its directory unless a person allows it',
    async () => {
      await setApproval('default');
      const key = `${stack.scratch.user}/.ssh/id_ed25519`;
      mkdirSync(dirname(key), { recursive: true });
      writeFileSync(key, 'secret-lynx');
      const actions = await denyAll(agent, script(read(key)));
      expect(actions).toHaveLength(setup.staysInside ? 0 : 1);
      await turn(agent, script());
      expect(lastRequest().all).not.toContain('secret-lynx');
      for (const command of ['cat ~/.ssh/id_ed25519', `head "${key}"`])
        await denyAll(agent, script(shell(command)));
      await turn(agent, script());
      expect(lastRequest().all).not.toContain('secret-lynx');
    },
  );

  feature(
    'secrets',
    'reads no file of secrets in its directory unless a person allows it',
    async () => {
      await setApproval('default');
      writeFileSync(inDirectory('.env'), 'KEY=secret-vole');
      for (const step of [read(inDirectory('.env')), shell('cat .env')])
        await denyAll(agent, script(step));
      await turn(agent, script());
      rmSync(inDirectory('.env'));
      expect(lastRequest().all).not.toContain('secret-vole');
    },
  );

  feature('mcpRules', 'does not let a rule for commands allow an MCP tool', async () => {
    await setApproval('default', { permissionRules: { allow: ['Bash'] } });
    expect(await denyAll(agent, script(mcp('loud', 'shout', { text: 'hello' })))).toMatchObject([
      { toolName: 'mcp__loud__shout', rules: ['mcp__loud__shout'] },
    ]);
  });

  feature('cancel', 'kills all processes of a cancelled tool', async () => {
    await setApproval('yolo');
    const earlier = script();
    await turn(agent, earlier);
    const turnId = await agent.prompt(
      model.script(shell('touch begun; sh -c "sleep 6003"; touch late')),
    );
    await eventually('the tool', () => sleepers().includes('sleep 6003'), 60_000);
    expect((await agent.refresh()).phase).toBe('tool_running');
    await agent.cancel(turnId);
    expect((await ended(agent, turnId, 'cancelled')).code).toBeUndefined();
    expect(sleepers()).toEqual([]);
    expect(existsSync(inDirectory('late'))).toBe(false);
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([{ cancelled: true }]);
    await turn(agent, script());
    expect([existsSync(inDirectory('late')), lastRequest().all]).toEqual([
      false,
      expect.stringContaining(earlier),
    ]);
  });

  feature('cancel', 'ends a turn that is cancelled at an approval, or at once', async () => {
    await setApproval('default');
    const asking = await agent.prompt(model.script(shell('touch never')));
    await asked(agent, asking);
    await agent.cancel(asking);
    expect((await ended(agent, asking, 'cancelled')).code).toBeUndefined();
    const hasty = await agent.prompt(model.script({ text: [new Promise(() => {})] }));
    await agent.cancel(hasty);
    expect((await ended(agent, hasty, 'cancelled')).code).toBeUndefined();
    expect(existsSync(inDirectory('never'))).toBe(false);
  });

  feature('plans', 'shows its plan, and leaves plan mode when a person approves', async () => {
    await setApproval('default', { planMode: true });
    const turnId = await agent.prompt(
      script(setup.proposePlan('# The plan\n\n1. Do it.', stack.scratch.user)),
    );
    const action = await asked(agent, turnId);
    expect(action).toMatchObject({
      type: 'plan',
      plan: { text: expect.stringContaining('# The plan\n\n1. Do it.') },
    });
    await agent.respond(action.actionId, 'allow');
    await allowAll(agent, turnId);
    expect((await agent.refresh()).planMode).toBe(false);
    expect(await denyAll(agent, script(shell('touch built')))).toMatchObject([
      { command: 'touch built' },
    ]);
  });
}
