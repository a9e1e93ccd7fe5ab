import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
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
import { holdfast, ownScratch, ownStack, sharedStack } from '../../support/fixtures.js';
import { CLI } from '../../support/scratch.js';
import { EXIT, numbers, outputOf, seen } from '../../support/sessions.js';
import { agentCli } from './agent-cli.js';
import {
  EVERYTHING,
  form,
  permission,
  PICTURE,
  plan,
  ranCommand,
  SETUP_FORM,
  write,
} from './conversation-steps.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const { anyCli, cli, newDirectory, run, onTerminal } = agentCli(stack);

/** Returns a function that waits for the next occurrence of some text, and then types a line. */
function lineTyper(terminal) {
  let from = 0;
  return async (awaited, line) => {
    await seen(terminal, awaited, from);
    from = (await terminal.refresh()).cursor;
    await terminal.write(`${line}\r`);
  };
}

async function waitForStderr({ child }, text) {
  for (let stderr = ''; !stderr.includes(text);) stderr += await once(child.stderr, 'data');
}

const resultsOf = (agent) => received(agent).map(({ result }) => result);

describe('a turn', () => {
  it('shows every kind of update, prints only the answer on stdout, and fails if cut short', async () => {
    const result = await run(['--name', 'all', script(...EVERYTHING)]);
    expect(result).toMatchObject({ status: 1, stdout: 'half of an answer\n' });
    const [{ itemId }] = await dataIn(
      await stack.client.agent('all'),
      undefined,
      'assistant_content',
    );
    expect(result.stderr.split('\n')).toEqual([
      ...['[to-do list]', '  [x] Read', '  [>] Build', '  [ ] Ship'],
      ...['[shell: make]', '  | no rule to make', '[shell: make: exit code 2]'],
      ...['[plan]', '  # Steps', '  1. Fix it'],
      `[image: image/png, 7 bytes; to save it: holdfast agent output all ${itemId} > FILE]`,
      '[link: Guide, https://example.com/guide]',
      '[warning: Low on credit]',
      '[1,500 tokens (1,200 in, 300 out), 0.02 USD]',
      'holdfast: The answer was cut off at the token limit.',
      '',
    ]);

    const saving = await stack.client.start({
      argv: [
        'sh',
        '-c',
        '"$@" > saved',
        'sh',
        process.execPath,
        CLI,
        'agent',
        'output',
        'all',
        itemId,
        '--nats',
        stack.nats.url,
      ],
      ...{ cwd: stack.scratch.user, env: { HOLDFAST_OWNER: 'me' } },
    });
    await saving.wait(EXIT);
    expect(readFileSync(`${stack.scratch.user}/saved`)).toEqual(PICTURE);
    expect((await anyCli(['ls'])).stdout).toMatch(/all .*running \(turn cut short\)/);
    expect((await anyCli(['inspect', 'all'])).stdout).toMatch(
      /Last turn +The answer was cut off.*\nUsed +1,500 tokens[^]*\[>\] Build/,
    );
    expect((await cli(['attach', 'all'])).status).toBe(1);
  });

  it("shows the end of a command's long output, and how to read the rest", async () => {
    const output = `${numbers(2000)}\x1b[31m10%\r100%\x1b[0m\n`;
    const { stderr } = await run(['--name', 'long', script(ranCommand('count', output, 0))]);
    const [, itemId] =
      /full output: holdfast agent output long (\w+)\n {2}\| 1997\n.*\n.*\n {2}\| 2000\n {2}\| 100%\n\[shell: count: exit code 0\]\n$/.exec(
        stderr,
      );
    expect((await cli(['output', 'long', itemId])).stdout).toBe(output);
    expect((await cli(['output', 'long', itemId, '--part', 'input'])).stdout).toBe(
      '{"command":"count"}',
    );
  });

  it('includes text that arrives just after the turn ends', async () => {
    const agent = await newAgent(stack);
    const steps = script({ say: 'Hel' }, { gate: 'go' }, { after: [{ say: 'lo' }] });
    const running = cli(['prompt', agent.id, steps]);
    await once(running.child.stdout, 'data');
    running.child.kill('SIGSTOP');
    onTestFinished(() => running.child.kill('SIGCONT'));
    open(agent, 'go');
    await expect.poll(async () => (await ended(agent)).text).toMatch(/lo$/);
    running.child.kill('SIGCONT');
    expect(await running).toMatchObject({ status: 0, stdout: 'Hello\n' });
  });

  it('reports waiting for a free agent process', async () => {
    const small = await ownStack({
      settings: { AGENTS: agentsSetting(), LIMITS_AGENT_PROCESSES: 1 },
    });
    const smallCli = agentCli(small);
    const busy = await newAgent(small, { text: script({ say: 'busy' }, { gate: 'go' }) });
    await nextEvent(busy, 'assistant_delta');
    const running = smallCli.run(['hello']);
    await waitForStderr(running, 'waiting for a free agent process: this node runs at most 1');
    expect((await smallCli.anyCli(['ls'])).stdout).toContain('(waiting for a process)');
    open(busy, 'go');
    expect(await running).toMatchObject({ status: 0, stdout: 'hello\n' });
  });
});

describe('on a terminal', () => {
  it('shows a full coloured diff, the rule that "always" adds, and sends a denial\'s message', async () => {
    const agent = await newAgent(stack);
    writeFileSync(`${agent.facts.cwd}/a.txt`, 'old line\n');
    const steps = script(
      write('a.txt', `${numbers(3000)}last\x1b[2J\n`),
      ...[shell('npm test'), shell('npm test'), shell('rm x')],
    );
    const terminal = await onTerminal('prompt', agent.id, steps);
    const type = lineTyper(terminal);
    await type('Allow it?', 'y');
    await type(/a {2}always allow it, by adding the rule Bash\(npm test.*\n.*\nAllow it/, 'a');
    await type(/command: rm x\n(?:.*\n)+Allow it/, 'n keep that file');
    expect((await terminal.wait(EXIT)).exitCode).toBe(0);
    const raw = String(await outputOf(terminal));
    for (const text of ['\x1b[31m-old line\x1b[39m', '\x1b[32m+last\\x1b[2J\x1b[39m'])
      expect(raw).toContain(text);
    expect(ran(agent)).toHaveLength(3);
    expect(received(agent, 'session/prompt').at(-1).params.prompt[0].text).toMatch(
      /keep that file$/,
    );
  });

  it('fills in a form, repeats it if rejected, and confirms a form with no fields', async () => {
    const agent = await newAgent(stack);
    const terminal = await onTerminal('prompt', agent.id, script(SETUP_FORM, form('Go ahead?')));
    const type = lineTyper(terminal);
    await type(
      /Set the service up\n.*\nDatabase\n {2}1\. Postgres \(A server\)\n.*\nNumber/,
      '1\r\r80\r\r',
    );
    await type(/must be at least 1024.*\n(?:.*\n)+Number of your choice/, '2');
    await type('with commas', '1, tests');
    await type('Number:', '8080');
    await type('Yes or no', 'y');
    await type('Answer (Enter skips)', 'be quick');
    await type(/Go ahead\?\n(?:.*\n)+Confirm\?/, 'y');
    expect((await terminal.wait(EXIT)).exitCode).toBe(0);
    const content = {
      db: 'lite',
      checks: ['lint', 'tests'],
      port: 8080,
      tls: true,
      note: 'be quick',
    };
    expect(resultsOf(agent)).toEqual([
      { action: 'accept', content },
      { action: 'accept', content: {} },
    ]);
  });

  it('shows and approves a whole plan, and can only deny an action with no "allow" option', async () => {
    const agent = await newAgent(stack, { planMode: true });
    const steps = script(
      plan(`# The plan\n${'- a step\n'.repeat(1000)}- the last step`),
      permission({ kind: 'execute', rawInput: { command: 'odd' } }, ['reject_once']),
    );
    const terminal = await onTerminal('prompt', agent.id, steps);
    const type = lineTyper(terminal);
    await type(/\| - the last step\n.*\n.*\nApprove the plan\? \[y\/n\]/, 'y');
    await type(/Warning: The agent offers no way.*\n.*\nIt can only be denied/, 'y');
    await type('It can only be denied', 'n');
    await terminal.wait(EXIT);
    expect([(await agent.refresh()).planMode, resultsOf(agent)[1].outcome.optionId]).toEqual([
      false,
      'reject_once',
    ]);
  });

  it('redraws a question after other output, and withdraws it when answered elsewhere', async () => {
    const agent = await newAgent(stack);
    const other = shell('slow', { unasked: true, hold: 'go', output: 'slow is done' });
    const terminal = await onTerminal(
      'prompt',
      agent.id,
      script({ together: [other, shell('make')] }),
    );
    await seen(terminal, 'Allow it?');
    open(agent, 'go');
    await seen(terminal, /slow is done\n\[still open: shell: make\]\nAllow it/);
    await agent.respond((await asked(agent)).actionId, 'allow');
    await seen(terminal, '[answered elsewhere: allow]');
    expect((await terminal.wait(EXIT)).exitCode).toBe(0);
  });

  it('attach shows late text, and prompts during a turn that the agent started', async () => {
    const agent = await newAgent(stack);
    const terminal = await onTerminal('attach', agent.id);
    const type = lineTyper(terminal);
    const later = [{ count: 2 }, { gate: 'go' }, shell('make'), { count: 4 }];
    await type('> ', script({ after: later }));
    await seen(terminal, '1 2');
    open(agent, 'go');
    await type(/\[the agent started a turn by itself\]\n(?:.*\n)+Allow it/, 'y');
    await type('1 2 3 4', script({ count: 6 }));
    await seen(terminal, /1 2 3 4 5 6 \n> /);
    await terminal.write({ keys: ['ctrl+d'] });
    expect([(await terminal.wait(EXIT)).exitCode, ran(agent).length]).toEqual([0, 1]);
  });

  it("prompt asks about an action that is still open from the agent's own turn", async () => {
    const agent = await newAgent(stack);
    await turn(agent, script({ after: [shell('make')] }));
    await nextEvent(agent, 'action_updated');
    const terminal = await onTerminal('prompt', agent.id, script({ gate: 'ran' }));
    await lineTyper(terminal)(/command: make\n(?:.*\n)+Allow it/, 'y');
    expect([(await terminal.wait(EXIT)).exitCode, ran(agent).length]).toEqual([0, 1]);
  });
});

describe('in a script', () => {
  it('actions shows a question, and answer checks and sends the answers', async () => {
    const text = script(SETUP_FORM, form('Name?', { name: { type: 'string' } }));
    const agent = await newAgent(stack, { name: 'form', text });
    const { actionId } = await asked(agent);
    const { stdout } = await cli(['actions', 'form']);
    expect(stdout).toContain('Database\n    db=CHOICE\n    - pg: Postgres. A server\n');
    expect(stdout).toContain(`holdfast agent answer form ${actionId.slice(0, 12)} NAME=VALUE`);
    expect(stdout.match(/act_/g)).toHaveLength(1);
    for (const [args, status, message] of [
      [['approve', 'form'], 1, 'That is a question'],
      [['answer', 'form', 'dbs=pg'], 2, 'NAME is one of db, checks'],
      [['answer', 'form', 'db=oracle'], 2, 'not one of the choices'],
      [['answer', 'form', 'db=pg'], 1, '"Port" needs an answer'],
    ])
      expect(await cli(args)).toMatchObject({ status, stderr: expect.stringContaining(message) });
    const answers = ['db=postgres', 'port=8080', 'tls=no', 'checks=lint', 'checks=types'];
    expect((await cli(['answer', 'form', actionId, ...answers])).stdout).toContain('Postgres');
    await asked(agent);
    await cli(['answer', 'form', 'a=b']);
    await ended(agent);
    expect(resultsOf(agent).map(({ content }) => content)).toEqual([
      { db: 'pg', port: 8080, tls: false, checks: ['lint', 'types'] },
      { name: 'a=b' },
    ]);
  });

  it('approve --always adds its rule, deny --message pauses the queue, and queue says why', async () => {
    const agent = await newAgent(stack, {
      name: 'rules',
      text: script(shell('make'), shell('rm x')),
    });
    const { rules } = await asked(agent);
    expect((await cli(['actions', 'rules'])).stdout).toContain(
      `--always    (adds the rule ${rules[0]})`,
    );
    expect((await cli(['approve', 'rules', '--always'])).stdout).toContain(
      `Added the rule ${rules[0]}`,
    );
    expect((await agent.call('agent.approval', {})).permissionRules.allow).toEqual(rules);
    await asked(agent);
    await agent.call('agent.queue', { action: 'submit', text: 'later' });
    await cli(['deny', 'rules', '--message', 'keep it']);
    expect((await ended(agent)).text).toContain('keep it');
    expect((await cli(['queue', 'rules'])).stderr).toContain('a tool was denied (shell: rm x)');
    const { stderr } = await cli(['prompt', 'rules', script({ fail: 'no' })]);
    expect(stderr).toContain('paused because a tool was denied (shell: rm x)');
    const closed = await holdfast(stack.scratch, ['close', 'rules', '--nats', stack.nats.url]);
    expect(closed.stderr).toContain('rules: 1 queued follow-up was dropped.');
  });

  it('export includes every kind of item', async () => {
    const agent = await newAgent(stack);
    writeFileSync(`${agent.facts.cwd}/a.txt`, 'old\n');
    const question = form('Pick', { db: { type: 'string', title: '<b>DB</b>', enum: ['pg'] } });
    await agent.prompt(
      script(write('a.txt', 'new\n'), question, plan('# Do it'), ...EVERYTHING, {
        after: [ranCommand('late', '', 0)],
      }),
    );
    for (const answers of [undefined, { db: 'pg' }, undefined])
      await agent.respond((await asked(agent)).actionId, 'allow', { answers });
    await expect
      .poll(async () => (await dataIn(agent, undefined, 'tool_completed')).at(-1).command)
      .toBe('late');
    const { stdout } = await cli(['export', agent.id]);
    for (const text of [
      '```diff\n--- a.txt\n+++ a.txt\n@@ -1,1 +1,1 @@\n-old\n+new\n```',
      '**Question** (answered) Pick\n\n- \\<b\\>DB\\</b\\> **pg**',
      '**Plan** (approved)\n\n> # Do it',
      '- [x] Read\n- [ ] Build _(in progress)_\n- [ ] Ship',
      '(failed, exit code 2)\n\n```sh\nmake\n```\n\n```\nno rule to make\n```',
      'Returned link: Guide, https://example.com/guide',
      '**Warning:** Low on credit',
      '_The answer was cut off at the token limit._\n\n_Used 1,500 tokens (1,200 in, 300 out), 0.02 USD._',
      '## Agent, unprompted',
    ])
      expect(stdout).toContain(text);
    const { items } = JSON.parse((await cli(['export', agent.id, '--json'])).stdout);
    expect(items).toEqual(
      expect.arrayContaining(
        [
          { type: 'question', answers: { db: 'pg' } },
          { type: 'tool_call', exitCode: 2 },
          { type: 'turn_end', stopReason: 'max_tokens' },
        ].map((item) => expect.objectContaining(item)),
      ),
    );
  });
});

describe("an agent's settings", () => {
  it('are set by run, and shown and changed by set', async () => {
    const first = ['--name', 'tuned', '--effort', 'high', '--allow', 'Bash(ls)', '--ask', 'Read'];
    expect((await run([...first, script({ report: 'effort' })])).stdout).toBe('high\n');
    const { stdout } = await cli(['set', 'tuned']);
    expect(stdout).toMatch(/^Model +small\nEffort +high {2}\(choices: low, high\)\n[^]*large/);
    await cli([
      ...['set', 'tuned', '--model', 'LARGE', '--effort', 'low', '--mode', 'auto-edit', '--plan'],
      ...['--deny', 'Bash(rm *)', '--remove-rule', 'Read'],
    ]);
    const settings = async (...args) =>
      JSON.parse((await cli(['set', 'tuned', '--json', ...args])).stdout);
    expect(await settings('--allow', 'Bash(ls)')).toMatchObject({
      ...{ approvalMode: 'auto-edit', planMode: true },
      modelSelection: { modelId: 'large', effort: 'low' },
      permissionRules: { allow: ['Bash(ls)'], ask: [], deny: ['Bash(rm *)'] },
    });
    expect((await settings('--no-plan')).planMode).toBe(false);
    for (const [option, message] of [
      ['--remove-rule', 'has no rule "huge"'],
      ['--model', 'small'],
    ])
      expect(await cli(['set', 'tuned', option, 'huge'])).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(message),
      });
  });

  it('include trust in its repository', async () => {
    const top = newDirectory();
    for (const name of ['.git', 'src']) mkdirSync(`${top}/${name}`);
    writeFileSync(`${top}/.git/HEAD`, 'ref: refs/heads/main\n');
    await cli(['run', 'scripted', '--cwd', `${top}/src`, '--name', 'trusting', '--trust', 'hello']);
    const agent = await stack.client.agent('trusting');
    expect(agent.facts.trusted).toBe(true);
    expect((await cli(['trust', 'trusting', '--revoke'])).stdout).toContain('no longer trusted');
    expect((await agent.refresh()).trusted).toBe(false);
    expect((await cli(['trust', 'trusting'])).stdout).toContain(`${top} is trusted`);
    expect((await agent.refresh()).trusted).toBe(true);
  });

  it('can trust the current repository without leaving a session behind', async () => {
    const scratch = ownScratch({ env: { HOLDFAST_AGENTS: agentsSetting() } });
    const cwd = newDirectory();
    const local = async (...args) => (await holdfast(scratch, args, { cwd })).stdout;
    expect(await local('agent', 'trust')).toContain(`${cwd} is trusted`);
    expect(await local('ls', '--all')).not.toContain('agent');
    const { session } = JSON.parse(await local('agent', 'run', 'scripted', '-d', '--json', 'x'));
    expect(session.trusted).toBe(true);
  });

  it('extend a rule that names a program to its command, and reject a rule in the prompt', async () => {
    const ruled = await cli(
      ['run', 'scripted', '--mode', 'yolo', '--deny', 'rm', script(shell('rm x'))],
      { cwd: newDirectory() },
    );
    expect(ruled.stderr).toMatch(/Bash\(rm \*\) is added.*denied by rule/s);
    expect(
      await cli(['run', 'scripted', '--deny', 'Bash(rm *)', 'Bash(git *)', 'Go']),
    ).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('would be part of the prompt'),
    });
  });
});

describe("an agent's own commands", () => {
  it('are listed after a slow start, and run', async () => {
    const agent = await newAgent(stack, { quirks: 'slow' });
    const listing = cli(['commands', agent.id]);
    await waitForStderr(listing, 'Waiting for the agent.\n');
    await expect
      .poll(() => agent.refresh())
      .toMatchObject({ reachable: true, runtimeState: 'starting' });
    open(agent, 'open');
    expect((await listing).stdout).toMatch(/\/steps +Takes steps. Input: JSON/);
    expect(await cli(['command', agent.id, '/steps', script({ say: 'ran' })])).toMatchObject({
      status: 0,
      stdout: 'ran\n',
    });
    expect(await cli(['command', agent.id, 'nope'])).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('no command "/nope"'),
    });
  });

  it('include its login methods', async () => {
    const env = ['--env', 'QUIRKS=login', '--env', 'AUTH_METHODS=key,expired'];
    expect(await run(['--name', 'guest', ...env, 'hello'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('holdfast agent login'),
    });
    expect((await cli(['login', 'guest'])).stdout).toMatch(/key +- +By key/);
    expect(await cli(['login', 'guest', 'expired'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('The key has expired'),
    });
    expect((await cli(['login', 'guest', 'key'])).stdout).toBe('guest is logged in with key.\n');
    expect((await cli(['prompt', 'guest', 'hello'])).stdout).toBe('hello\n');
  });
});

it('catalog says how to install each agent that is missing', async () => {
  const { notInstalled } = await stack.client.call('agent.catalog', {});
  const { stdout } = await cli(['catalog']);
  expect(stdout.split('\n').filter((line) => line.includes('npm i'))).toEqual(
    notInstalled.map(({ install }) => expect.stringContaining(install)),
  );
  expect(stdout).toMatch(/scripted +yes/);
});
