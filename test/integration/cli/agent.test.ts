import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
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
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { EXIT, outputOf, seen, textOf } from '../../support/sessions.js';
import { agentCli } from './agent-cli.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const { cli, newDirectory, onTerminal, run } = agentCli(stack);

describe('agent run', () => {
  it('prints the answer on stdout and tool calls on stderr, and exits with 0', async () => {
    const steps = script({ say: 'one' }, shell('ls'), shell('rm x'), { say: 'two' });
    expect(
      await run(['--mode', 'yolo', '--deny', 'Bash(rm *)', '--name', 'closed', '--close', steps]),
    ).toMatchObject({
      status: 0,
      stdout: 'one\ntwo\n',
      stderr: '[shell: ls]\n  | done\n[shell: rm x: denied by rule]\n',
    });
    expect((await stack.client.agent('closed')).facts.lifecycle).toBe('closed');
  });

  it('reports the outcome in its exit code', async () => {
    const results = await Promise.all([
      run([script({ fail: 'Out of credit' })]),
      run(['--timeout', '50ms', script({ gate: 'never' })]),
      cli(['run', 'nobody', 'x']),
      run([]),
    ]);
    expect(results.map(({ status, stderr }) => [status, stderr])).toEqual([
      [1, expect.stringContaining('Out of credit')],
      [124, expect.stringContaining('took longer')],
      [125, expect.stringContaining('no agent "nobody"')],
      [125, expect.stringContaining('The prompt is empty')],
    ]);
  });

  it('reads the prompt from stdin, attaches files, and prints events with --json', async () => {
    const directory = newDirectory();
    for (const name of ['a.txt', 'b.png']) writeFileSync(`${directory}/${name}`, name);
    const { stdout } = await run(
      ['--json', '--name', 'files', '-f', `${directory}/a.txt`, '-f', `${directory}/b.png`],
      { input: 'piped' },
    );
    const events = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([events[0].type, events.at(-1).type]).toEqual(['accepted', 'completed']);
    expect(
      received(await stack.client.agent('files'), 'session/prompt')[0].params.prompt,
    ).toMatchObject([{ text: 'piped' }, { resource: { text: 'a.txt' } }, { data: btoa('b.png') }]);
  });

  it('prompts on a terminal, ignores earlier typing, and escapes control sequences', async () => {
    const steps = script(
      { say: 'hello\x1b[2J\n' },
      { gate: 'go' },
      shell('first\x9b'),
      shell(`${' '.repeat(5000)}second`),
      { say: 'bye' },
    );
    const terminal = await onTerminal(
      'run',
      'scripted',
      '--name',
      'asking',
      '--cwd',
      newDirectory(),
      steps,
    );
    await seen(terminal, 'hello');
    await terminal.write({ text: 'y\r', until: { kind: 'input' } });
    const agent = await stack.client.agent('asking');
    open(agent, 'go');
    await seen(terminal, /command: first\\x9b\n(?:.*\n)+Allow it/);
    await terminal.write('n\r');
    await seen(terminal, / second\n(?:.*\n)+Allow it/);
    await terminal.write('what\ry\r');
    expect((await terminal.wait(EXIT)).exitCode).toBe(0);
    expect(ran(agent).map(({ command }) => command.trim())).toEqual(['second']);
    expect((await dataIn(agent, undefined, 'action_updated')).at(-1).decidedBy.kind).toBe('human');
    expect(
      [...String(await outputOf(terminal))].filter((each) => '\x1b\x9b'.includes(each)),
    ).toEqual([]);
  });

  it('cancels the turn at Ctrl-C, and exits with 130', async () => {
    const terminal = await onTerminal(
      'run',
      'scripted',
      '--name',
      'interrupted',
      '--cwd',
      newDirectory(),
      script(shell('x')),
    );
    await seen(terminal, 'Allow it');
    await terminal.write({ keys: ['ctrl+c'] });
    expect((await terminal.wait(EXIT)).exitCode).toBe(130);
    expect((await stack.client.agent('interrupted')).facts.phase).toBe('cancelled');
  });

  it('without a terminal, prints how to answer and continues once answered', async () => {
    const running = run(['--name', 'far', script(shell('first'), shell('second'))]);
    expect(String(await once(running.child.stderr, 'data'))).toContain(
      'holdfast agent approve far act_',
    );
    expect((await cli(['actions'])).stdout).toContain('command: first');
    expect((await holdfast(stack.scratch, ['ls', '--nats', stack.nats.url])).stdout).toMatch(
      /far +\S+ +running \(needs approval\)/,
    );
    expect((await cli(['deny', 'far'])).stdout).toContain('Denied shell');
    const agent = await stack.client.agent('far');
    expect((await cli(['approve', 'far', (await asked(agent)).actionId.slice(0, 8)])).status).toBe(
      0,
    );
    expect([(await running).status, ran(agent)]).toMatchObject([0, [{ command: 'second' }]]);
    expect(await cli(['approve', 'far'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('not asking'),
    });
  });
});

describe('an existing agent', () => {
  it('can be prompted, given queued prompts, cancelled and exported', async () => {
    const agent = await newAgent(stack, { name: 'there', approvalMode: 'yolo' });
    expect(await cli(['prompt', 'there', 'two', 'words'])).toMatchObject({
      status: 0,
      stdout: 'two words\n',
    });
    const { stdout: turnId } = await cli([
      'prompt',
      'there',
      '-d',
      script(shell('ls', { output: '```\nfenced' }), { say: 'waiting' }, { gate: 'never' }),
    ]);
    await nextEvent(agent, 'assistant_delta', turnId.trim());
    await cli(['prompt', 'there', '--queue', 'later']);
    expect(await cli(['cancel', 'there'])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('The queue is paused'),
    });
    expect((await agent.refresh()).phase).toBe('cancelled');
    expect(await cli(['queue', 'there'])).toMatchObject({
      stdout: expect.stringMatching(/paused +later/),
      stderr: expect.stringContaining('because a turn was cancelled'),
    });
    await cli(['queue', 'there', '--resume']);
    await ended(agent, undefined, 'completed');
    const { stdout } = await cli(['export', 'there']);
    expect(stdout).toContain('# there\n\n## User\n\ntwo words\n\n## Agent\n\ntwo words\n\n## User');
    expect(stdout).toContain('````\n```\nfenced\n````\n\nwaiting\n\n_The turn was cancelled._');
    expect(JSON.parse((await cli(['export', 'there', '--json'])).stdout)).toMatchObject({
      session: { name: 'there' },
      items: { length: 10 },
    });
    expect(
      (await holdfast(stack.scratch, ['logs', 'there', '--nats', stack.nats.url])).stderr,
    ).toContain('is an agent');
  });

  it('can be attached to: shows history, prompts for an approval, and sends typed lines', async () => {
    const agent = await newAgent(stack);
    await turn(agent, 'earlier');
    await agent.prompt(script(shell('make'), { gate: 'never' }));
    await asked(agent);
    const watching = cli(['attach', agent.id]);
    const [terminal] = await Promise.all([
      onTerminal('attach', agent.id),
      once(watching.child.stdout, 'data'),
    ]);
    await seen(terminal, 'Allow it');
    expect(await textOf(terminal)).toMatch(/^> earlier\nearlier\n/);
    await terminal.write('y\r');
    await nextEvent(agent, 'tool_completed');
    await terminal.write({ keys: ['ctrl+c'] });
    await seen(terminal, 'was cancelled');
    expect(await watching).toMatchObject({ status: 130, stdout: 'earlier\n' });
    await terminal.write(`${script({ count: 3 })}\r`);
    await seen(terminal, '1 2 3');
    await terminal.write({ keys: ['ctrl+d'] });
    expect([(await terminal.wait(EXIT)).exitCode, (await agent.refresh()).lifecycle]).toEqual([
      0,
      'running',
    ]);
  });
});
