import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { ROOT } from '../../support/scratch.js';
import { dataOf, eventOf, EXIT, INPUT, match, PROMPT, reached } from '../../support/sessions.js';

const stack = sharedStack();

/** The table in the docs is the list of cases: a command, whether it really waits, and its reported activity. */
const TABLE = [
  ...readFileSync(`${ROOT}docs/activity.md`, 'utf8').matchAll(
    /^\| `(.+)` +\| (waits|busy) +\| `(\w+)`, (\w+)(, secret)? +\|$/gm,
  ),
].map(([, command, truth, state, confidence, secret]) => ({
  command: command.replaceAll('\\|', '|'),
  waits: truth === 'waits',
  activity: { state, confidence, ...(secret && { secret: true }) },
}));

const isRight = ({ waits }, { state }) => state === (waits ? 'needs_input' : 'busy');

const PROGRAMS = [
  'python3',
  'vim',
  'nano',
  'less',
  'top',
  'ed',
  'bc',
  'sqlite3',
  'gdb',
  'whiptail',
  'ssh-keygen',
  'git',
  'make',
  'perl',
  'script',
];

describeWith(PROGRAMS, 'the activity of real programs', () => {
  it('is documented for at least 30 programs, half of them waiting, and is correct for 90%', () => {
    expect(TABLE.length).toBeGreaterThanOrEqual(30);
    expect(TABLE.filter(({ waits }) => waits)).toHaveLength(TABLE.length / 2);
    expect(TABLE.filter((row) => isRight(row, row.activity)).length).toBeGreaterThanOrEqual(
      0.9 * TABLE.length,
    );
  });

  it.each(TABLE)('matches the docs, and is never both certain and wrong: $command', async (row) => {
    const cwd = stack.scratch.user;
    writeFileSync(`${cwd}/notes`, 'a line\n'.repeat(500));
    writeFileSync(`${cwd}/Makefile`, 'all:\n\t@sleep 600\n');
    const shell = await stack.shell();
    await shell.exec({ command: row.command, until: { kind: 'started' } });
    // While it starts, a program that is going to wait really is busy.
    const samples = [];
    const sample = async () => {
      await shell.wait(EXIT, { timeoutMs: 55 });
      samples.push((await shell.refresh()).activity);
      return samples.at(-1);
    };
    for (let agreeing = 0; agreeing < 6;) {
      const same = JSON.stringify(await sample()) === JSON.stringify(row.activity);
      agreeing = same ? agreeing + 1 : 0;
      if (samples.length > 300) expect(samples.at(-1)).toEqual(row.activity);
    }
    expect(samples.filter((each) => each.confidence === 'certain' && !isRight(row, each))).toEqual(
      [],
    );
    await shell.close({ policy: 'force' });
  });
});

describeWith(['python3'], 'waits for a prompt or for input', () => {
  it.each(['bash', 'zsh', 'fish', 'dash'])(
    'in %s are met after the typed command, and not before it starts',
    async (name) => {
      const shell = await stack.shell(name, { until: PROMPT });
      expect(shell.facts.activity).toEqual({ state: 'prompt', confidence: 'certain' });
      const text = 'sleep 0.3; echo $PWD/slept';
      expect((await shell.write({ text, enter: true, until: [INPUT, PROMPT] })).outcome).toEqual({
        kind: 'condition_met',
        index: 1,
      });
      expect((await shell.screen()).text).toContain(`${stack.scratch.user}/slept`);
      const asking = await shell.write({
        text: 'sleep 0.3; head -n 1',
        enter: true,
        until: [INPUT, PROMPT],
      });
      expect([asking.outcome.index, (await shell.call('terminal.inspect', {})).foreground]).toEqual(
        [0, { pid: expect.any(Number), command: 'head -n 1', cwd: stack.scratch.user }],
      );
    },
  );

  it('are met after each reply of a REPL', async () => {
    const python = await stack.client.start({ argv: ['python3', '-q'], until: INPUT });
    for (let step = 0; step < 10; step++) {
      const from = python.facts.cursor;
      await python.write({
        text: `__import__('time').sleep(0.0${step}) or ${step} * 111`,
        enter: true,
        until: INPUT,
      });
      expect(await python.read({ cursor: from })).toMatchObject({
        text: expect.stringContaining(`\n${step * 111}\n`),
        partial: '>>> ',
      });
    }
  });

  it('work over pipes, where the job is sampled only while a call waits', async () => {
    const session = await stack.sh('sleep 0.2; read x; sleep 600', { pty: false });
    await reached(session, INPUT);
    await session.write('\n');
    expect(await session.wait(INPUT, { timeoutMs: 300 })).toMatchObject({ kind: 'timeout' });
    expect(session.facts.activity.state).toBe('busy');
  });
});

describe('the needs_input event', () => {
  it('is emitted once for each question even if no call waits, and not again after a restart', async () => {
    const session = await stack.sh(
      `printf 'Name? '; read x; stty -echo; printf 'Password: '; read x`,
    );
    expect(await eventOf(session, 'needs_input')).toEqual({
      activity: { state: 'needs_input', confidence: 'certain' },
      line: 'Name? ',
    });
    await session.write({ text: 'half', until: INPUT });
    await stack.restartSupervisor();
    await reached(session, INPUT);
    await session.write({ enter: true, until: match('Password') });
    expect(await eventOf(session, 'needs_input', 2)).toMatchObject({
      activity: { secret: true },
      line: 'Password: ',
    });
    await session.write({ enter: true, until: EXIT });
    expect(await dataOf(session, 'needs_input')).toHaveLength(2);
    expect(session.facts.activity.state).toBe('unknown');
  });
});
