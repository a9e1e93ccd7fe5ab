// `terminal.write` with `answer`: each kind of prompt gets what it needs, and the next one gets nothing.
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { EXIT, INPUT, reached, seen, textOf } from '../../support/sessions.js';

const stack = sharedStack();

const LONG = 'an answer of more than sixteen keys, é日本';

/** Like inquirer, it redraws its line for each key. `$1` is how many keys it takes. */
const REDRAWING = `
import os, sys, termios, tty
mode = termios.tcgetattr(0); tty.setraw(0); text = b''
os.write(2, b'? First (default) ')
while len(text) < int(sys.argv[1]) and (key := os.read(0, 1)) != b'\\r':
    text += key; os.write(2, b'\\x1b[2K\\x1b[G? First ' + text)
os.write(2, b'\\r\\n'); termios.tcsetattr(0, termios.TCSANOW, mode); print(text.decode())`;

const NODE = `
const lines = readline.createInterface(process.stdin, process.stderr);
lines.question('First? ', (text) => (console.log(text), lines.close()))`;

describeWith(['python3'], 'an answer', () => {
  /** The second question reads a single key, so it would take any stray one. */
  async function asking(first, params) {
    const script = `${first}; printf 'Second? '; read -n1 b; echo "<$a|$b>"`;
    const env = { REDRAWING, NODE, LANG: 'C.UTF-8' };
    const session = await stack.client.start({ argv: ['bash', '-c', script], env, ...params });
    await seen(session, 'First');
    await reached(session, INPUT);
    return session;
  }

  async function expectTaken(session, taken) {
    await seen(session, 'Second? ');
    await session.write({ text: 'z', until: EXIT });
    expect(await textOf(session)).toContain(`<${taken}|z>`);
  }

  it.each([
    ['read -n1 -p First a', 'y', 'y'],
    ['read -n1 -p First a', 'yes', 'y'],
    ['read -sn1 -p First a; echo', 'y', 'y'],
    ['read -n1 -p First a; sleep 0.3', 'y', 'y'],
    ['read -n3 -p First a', 'ab', 'ab'],
    ['read -n3 -p First a', 'abcd', 'abc'],
    ['read -sn9 -p First a', 'abc', 'abc'],
    ['read -n1 -p First a', '', ''],
    ['read -p First a', 'y', 'y'],
    ['read -e -p First a', 'y', 'y'],
    ['read -e -p First a', LONG, LONG],
    [`a=$(python3 -c "$REDRAWING" 99)`, 'app', 'app'],
    [`a=$(python3 -c "$REDRAWING" 1)`, 'yes', 'y'],
    [`a=$(node -e "$NODE")`, 'a b', 'a b'],
    [`python3 -c 'import readline; assert input("First? ") == "y"' && a=y`, 'y', 'y'],
  ])('to `%s` of "%s" is taken as "%s"', async (first, text, taken) => {
    const session = await asking(first);
    await session.write({ text, enter: true, answer: true });
    await expectTaken(session, taken);
  });

  it.each([
    ['read -n1 a', 'y'],
    ['read a', 'yes'],
  ])('to `%s` on pipes is taken as "%s"', async (first, taken) => {
    const session = await asking(`echo First; ${first}`, { pty: false });
    await session.write({ text: 'yes', enter: true, answer: true });
    await expectTaken(session, taken);
  });

  it('is typed once if it is repeated, and reports all that it sent', async () => {
    const session = await asking('read -e -p First a');
    const params = { text: 'abc', enter: true, answer: true, idempotencyKey: 'once' };
    const results = [await session.write(params), await session.write(params)];
    expect(results).toMatchObject([{ acceptedBytes: 4 }, { acceptedBytes: 4, replayed: true }]);
    await expectTaken(session, 'abc');
  });

  it('stops at a write that arrives right behind it', async () => {
    const session = await asking('read -s -n9 -p First a');
    const write = (params) =>
      stack.request('terminal.write', { sessionId: session.id, ...params }, { target: session.id });
    const [answer] = await Promise.all([
      write({ text: 'abc', enter: true, answer: true }),
      write({ text: 'X' }),
    ]);
    expect(answer.result.acceptedBytes).toBe(1);
    await session.write({ enter: true });
    await expectTaken(session, 'aX');
  });

  it('can be sent from the CLI, which takes no slow program for an outage', async () => {
    const session = await asking('echo First; read -n1 a; until [ -e go ]; do sleep 0.5; done', {
      pty: false,
      cwd: stack.scratch.user,
    });
    const args = ['--nats', stack.nats.url, 'send', session.id, '--answer', 'y'];
    const sent = await holdfast(stack.scratch, args);
    expect(sent).toMatchObject({ status: 0, stderr: '' });
    writeFileSync(`${stack.scratch.user}/go`, '');
    await expectTaken(session, 'y');
  });
});
