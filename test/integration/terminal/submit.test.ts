// Enter after text, in a program that detects pastes by timing, and in programs that don't.
import { writeFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import {
  EXIT,
  INPUT,
  match,
  onScreen,
  PROMPT,
  reached,
  seen,
  textOf,
} from '../../support/sessions.js';

const stack = sharedStack();

/** A program that spends the given time on each key. Enter within 120 ms of the last key is a line break. */
const COMPOSER = `
import os, sys, time, tty
tty.setraw(0)
os.write(1, b'\\x1b[?2004hready\\r\\n')
text, last = b'', 0
while True:
    key = os.read(0, 1)
    if key == b'\\r' and time.monotonic() - last > 0.12:
        os.write(1, b'\\r\\nsubmitted %r.\\r\\n' % text.decode().encode())
        text = b''
        continue
    text += key
    os.write(1, b'*')
    done = time.process_time() + float(sys.argv[1])
    while time.process_time() < done: pass
    last = time.monotonic()
`;

describeWith(['python3'], 'a program that treats a quick Enter as part of a paste', () => {
  beforeAll(() => writeFileSync(stack.scratch.path('composer.py'), COMPOSER));
  const composer = (secondsPerKey = 0) =>
    stack.client.start({
      argv: ['python3', stack.scratch.path('composer.py'), String(secondsPerKey)],
      until: match('ready'),
    });

  it.each([
    ['text and enter', [{ text: 'a\nb', enter: true }]],
    ['enter alone', ['a\nb', { enter: true }]],
    ['the key', ['a\n', { keys: ['b', 'enter'] }]],
    ['a carriage return', ['a\nb\r']],
    ['a line feed that stands for it', [{ text: 'a\nb\n', newlineIsEnter: true }]],
  ])('submits on %s', async (_, writes) => {
    const session = await composer();
    await Promise.all(writes.map((write) => session.write(write)));
    await reached(session, onScreen("submitted b'a\\nb'."));
  });

  it('does not wait for a busy child of the program', async () => {
    const session = await stack.sh(
      `sha256sum /dev/zero & exec python3 ${stack.scratch.path('composer.py')} 0`,
      { until: match('ready') },
    );
    // The CPU time allowed for this text would be over four minutes.
    await session.write({ text: 'a'.repeat(5000), enter: true });
    await reached(session, onScreen("a'."));
    await session.close({ policy: 'force' });
  });

  it("submits on the line feed that ends send's text, unless --no-enter is given", async () => {
    const session = await composer();
    const send = (...args) =>
      holdfast(stack.scratch, ['--nats', stack.nats.url, 'send', session.id, ...args]);
    await send('--no-enter', 'a\n');
    await send('b\n');
    await reached(session, onScreen("submitted b'a\\nb'."));
  });

  it('submits each of several texts, however slowly it reads their keys', async () => {
    const session = await composer(0.15);
    const texts = ['one', 'two words'];
    await Promise.all(texts.map((text) => session.write({ text, enter: true })));
    for (const text of texts) await reached(session, onScreen(`submitted b'${text}'.`));
  });

  it('gets its Enter even if the supervisor is killed in between', async () => {
    const session = await composer(0.15);
    await session.write({ text: 'hello', enter: true, timeoutMs: 0 });
    await stack.restartSupervisor();
    await reached(session, onScreen("submitted b'hello'."));
  });

  it('does not meet a wait for input before it has received Enter', async () => {
    const session = await composer();
    await session.write({ text: 'hello', enter: true, until: INPUT });
    expect(await textOf(session)).toContain("submitted b'hello'.");
  });

  it('gets Enter eventually even if it never sleeps', async () => {
    const script = `import os, select, tty
tty.setraw(0); os.write(1, b'\\x1b[?2004hready')
while not (select.select([0], [], [], 0)[0] and os.read(0, 1) == b'\\r'): pass`;
    const session = await stack.client.start({
      argv: ['python3', '-c', script],
      until: match('ready'),
    });
    await session.write({ text: 'x', enter: true });
    expect(await session.wait(EXIT, { timeoutMs: 80_000 })).toEqual({
      kind: 'exited',
      exitCode: 0,
    });
  });
});

describeWith(['bash', 'zsh', 'fish', 'dash', 'vim'], 'other programs', () => {
  it.each(['bash', 'zsh', 'fish', 'dash'])('%s runs each line of the text', async (name) => {
    const shell = await stack.shell(name, { until: PROMPT });
    await shell.write({ text: 'expr 6 + 5\nexpr 20 + 2', enter: true });
    await seen(shell, '11\n');
    await seen(shell, '22\n');
  });

  it('vim takes text as commands', async () => {
    const cwd = stack.scratch.user;
    const vim = await stack.sh('vim -u NONE -N -n note; cat note', { cwd, until: INPUT });
    await vim.write({ text: 'ione two\x1b0dw:wq', enter: true });
    expect(await vim.wait(EXIT)).toEqual({ kind: 'exited', exitCode: 0 });
    expect((await vim.screen()).text.trim()).toBe('two');
  });

  it('a program without bracketed paste gets a line feed unchanged', async () => {
    const session = await stack.sh('stty raw -echo; echo ready; head -c 2 | od -c');
    await session.write({ text: 'y\n', newlineIsEnter: true });
    await reached(session, match('y  \\n'));
  });
});
