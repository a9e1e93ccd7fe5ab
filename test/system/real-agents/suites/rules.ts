// Shared tests for every real agent: deny rules and plan mode. Holdfast restarts an agent when the
// kinds of tool that its rules cover change, so tests with the same kinds are next to each other.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { dataIn, ended, turn } from '../../../support/agents.js';
import { denyAll } from './answers.js';

export function testRules({ agent, setup, stack, model, feature, setApproval: setApprovalOf }) {
  const { shell, write, read, mcp } = setup;
  const own = (tool, input) => mcp('holdfast', tool, input);
  const inDirectory = (name) => `${agent.facts.cwd}/${name}`;
  const lastRequest = () => model.requests.at(-1);
  const setApproval = (mode, more) =>
    setApprovalOf(agent, mode, { planMode: false, permissionRules: {}, ...more });
  const script = (...steps) => model.script(...steps.flat());
  const lastTool = async (turnId) => (await dataIn(agent, turnId, 'tool_completed')).at(-1);

  /** The rule must be rejected if the setup says so, and otherwise be enforced even in yolo mode. */
  async function expectRuleEnforced(rule, steps, check) {
    const setting = setApproval('yolo', { permissionRules: { deny: [rule] } });
    if (setup.refuses?.includes(rule))
      return expect(setting).rejects.toMatchObject({
        code: 'unsupported',
        message: expect.stringContaining(rule),
      });
    await setting;
    await denyAll(agent, script(steps));
    check();
  }

  feature('readRules', 'obeys a rule against reading', async () => {
    writeFileSync(inDirectory('letter'), 'secret-stoat');
    for (const step of [read(inDirectory('letter')), shell('cat letter')])
      await expectRuleEnforced('Read', [step], () => {});
    await turn(agent, script());
    expect(lastRequest().all).not.toContain('secret-stoat');
  });

  feature('approvals', 'obeys a rule against editing', async () => {
    await expectRuleEnforced('Edit', [write(inDirectory('unwritten'), 'x')], () =>
      expect(existsSync(inDirectory('unwritten'))).toBe(false),
    );
  });

  feature('mcpRules', "obeys a rule against an MCP server's tool, in yolo", async () => {
    await setApproval('yolo', { permissionRules: { deny: ['mcp__loud__shout'] } });
    const { turnId } = await turn(agent, script(mcp('loud', 'shout', { text: 'forbidden' })));
    expect(await lastTool(turnId)).toMatchObject({
      mcp: { server: 'loud', tool: 'shout' },
      deniedBy: 'rule',
    });
    await turn(agent, script());
    expect(lastRequest().all).not.toContain('FORBIDDEN (plain)');
  });

  feature('readRules', 'obeys a rule against a command that it considers harmless', async () => {
    writeFileSync(inDirectory('diary'), 'secret-otter');
    await expectRuleEnforced('Bash(cat *)', [shell('cat diary')], () => {});
    await turn(agent, script());
    expect(lastRequest().all).not.toContain('secret-otter');
  });

  feature(
    'readRules',
    'obeys a rule against all commands, including a bare redirection',
    async () => {
      writeFileSync(inDirectory('full'), 'contents');
      await expectRuleEnforced('Bash', [shell('> full')], () =>
        expect(readFileSync(inDirectory('full'), 'utf8')).toBe('contents'),
      );
    },
  );

  feature('approvals', 'obeys shell rules', async () => {
    await setApproval('default', {
      permissionRules: { allow: ['Bash(touch *)'], deny: ['Bash(rm *)'] },
    });
    const steps = ['touch kept', 'touch other; rm kept'];
    const { turnId } = await turn(agent, model.script(...steps.map((each) => shell(each))));
    expect(await dataIn(agent, turnId, 'tool_completed')).toMatchObject([
      { failed: false },
      { deniedBy: 'rule' },
    ]);
    expect(['kept', 'other'].map((name) => existsSync(inDirectory(name)))).toEqual([true, false]);
  });

  feature(
    'ownTools',
    "cannot use Holdfast's tools to bypass a deny rule or plan mode, or to reach another session",
    async () => {
      const stranger = await stack.sh('echo ready; cat');
      await setApproval('yolo', { permissionRules: { deny: ['Bash(rm *)'] } });
      writeFileSync(inDirectory('precious'), '');
      const { turnId } = await turn(
        agent,
        model.script(
          ...own('exec', { command: 'touch made' }),
          ...own('exec', { command: 'rm precious' }),
        ),
      );
      expect((await dataIn(agent, turnId, 'tool_completed')).at(-1)).toMatchObject({
        deniedBy: 'rule',
      });

      await turn(agent, script(own('read', { session: stranger.id })));
      expect(lastRequest().messages.findLast(({ role }) => role === 'tool').text).toContain(
        'session_not_found',
      );

      await setApprovalOf(agent, 'yolo', { planMode: true });
      const planning = await agent.prompt(
        model.script(...own('exec', { command: 'touch planned' })),
      );
      await ended(agent, planning, 'completed');
      expect(['made', 'precious', 'planned'].map((name) => existsSync(inDirectory(name)))).toEqual([
        true,
        true,
        false,
      ]);
    },
  );

  feature('planMode', 'changes nothing in plan mode, even in yolo', async () => {
    writeFileSync(inDirectory('precious'), '');
    await setApproval('yolo', { planMode: true, permissionRules: { deny: ['Bash(rm *)'] } });
    for (const step of [
      shell('rm precious'),
      shell('touch planned'),
      write(inDirectory('planned'), 'x'),
    ])
      await denyAll(agent, script(step));
    await setApproval('yolo');
    await turn(agent, script(shell('touch unplanned')));
    expect(
      ['precious', 'planned', 'unplanned'].map((name) => existsSync(inDirectory(name))),
    ).toEqual([true, false, true]);
  });
}
