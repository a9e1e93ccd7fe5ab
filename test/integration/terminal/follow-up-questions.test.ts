// Questions that come long after the last output, or after another question that was not answered.
import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { dataOf, eventOf, PROMPT } from '../../support/sessions.js';

const stack = sharedStack();

/** A program in raw mode, whose event loop watches the terminal throughout. */
function rawProgram(body) {
  const script = `
    process.stdin.setRawMode(true).resume();
    const say = (text) => process.stdout.write(text);
    const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    const key = () => new Promise((resolve) => process.stdin.once('data', resolve));
    (async () => { ${body} })();`;
  return stack.client.start({ argv: [process.execPath, '-e', script] });
}

/** The lines of the session's `needs_input` events, up to the one that contains `last`. */
async function questionsUpTo(session, last) {
  const lines = [];
  for await (const { type, data } of session.events({ signal: AbortSignal.timeout(80_000) })) {
    if (type === 'needs_input' && lines.push(data.line) && data.line.includes(last)) break;
  }
  await session.close();
  return lines;
}

describe('a follow-up question', () => {
  it.concurrent.each([
    ['on a new line', `say('working\\r\\n'); await sleep(3000); say('Approve?')`],
    ['on the same line', `say('working '); await sleep(3000); say('Approve?')`],
    ['in place', `say('working'); await sleep(3000); say('\\r\\x1b[KApprove?')`],
    [
      'on a full screen',
      `say('\\x1b[?1049hworking'); await sleep(3000); say('\\x1b[H\\x1b[2J\\r\\nApprove?')`,
    ],
    [
      'after a slow spinner and a counter',
      `for (let n = 0; n < 8; n++) { say('\\r' + '|/-'[n % 3] + ' working ' + n + 's'); await sleep(900); }
       say('\\r\\x1b[KApprove?')`,
    ],
    [
      'after frames with new words in each, like those of top',
      `for (const name of 'alpha beta gamma delta kappa omega'.split(' ')) {
         say('\\x1b[H' + name + '\\x1b[K\\r\\nworking'); await sleep(1200);
       }
       say('\\r\\nApprove?')`,
    ],
    [
      'after a screen that is redrawn',
      `say('\\x1b[?1049h');
       for (let n = 0; n < 8; n++) { say('\\x1b[H\\x1b[2Jload ' + n + '\\r\\nworking'); await sleep(900); }
       say('\\r\\nApprove?')`,
    ],
  ])('emits a second event: %s', async (_, body) => {
    expect(await questionsUpTo(await rawProgram(body), 'Approve?')).toEqual([
      expect.stringContaining('working'),
      expect.stringContaining('Approve?'),
    ]);
  });

  it.concurrent('emits an event after a log, few of whose lines emit one', async () => {
    const session = await rawProgram(
      `for (let n = 0; n < 15; n++) { say('step ' + n + '\\r\\n'); await sleep(800); } say('Approve?')`,
    );
    expect((await questionsUpTo(session, 'Approve?')).length).toBeLessThanOrEqual(5);
  });

  it.concurrent('emits an event on a full screen after a key, whose echo emits none', async () => {
    const session = await rawProgram(
      `say('\\x1b[?1049hworking'); await key(); say(' typed'); await sleep(3000); say('\\r\\nApprove?')`,
    );
    await eventOf(session, 'needs_input');
    await session.write({ text: 'x' });
    expect(await questionsUpTo(session, 'Approve?')).toEqual(['working', 'Approve?']);
  });

  it('emits an event even if it was printed while the supervisor was down', async () => {
    const session = await rawProgram(
      `process.on('SIGUSR2', () => say('Approve?')); say('working\\r\\n')`,
    );
    await eventOf(session, 'needs_input');
    await stack.killSupervisor();
    process.kill(session.facts.pid, 'SIGUSR2');
    await stack.startSupervisor();
    expect(await questionsUpTo(session, 'Approve?')).toEqual(['working', 'Approve?']);
  });
});

describeWith(['bash', 'zsh', 'fish', 'dash'], 'a silent read after a long sleep', () => {
  it.concurrent.each(['bash', 'zsh', 'fish', 'dash'])(
    'emits an event in %s, with no call waiting',
    async (name) => {
      const shell = await stack.shell(name, { until: PROMPT });
      await shell.write({ text: 'sleep 7; head -n 1', enter: true });
      expect(await eventOf(shell, 'needs_input')).toMatchObject({
        activity: { confidence: 'certain' },
      });
      expect(await dataOf(shell, 'needs_input')).toHaveLength(1);
    },
  );

  it.concurrent('shows in the very next list', async () => {
    const flag = stack.scratch.path('slept');
    await stack.sh(`sleep 7; : >${flag}; read x`, { name: 'silent' });
    await eventually('the sleep to end', () => existsSync(flag));
    const { stdout } = await holdfast(stack.scratch, ['--nats', stack.nats.url, 'ls']);
    expect(stdout).toMatch(/silent .*running \(needs input\)/);
  });
});
