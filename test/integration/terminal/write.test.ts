import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventsOf, EXIT, failsWith, match, seen, textOf } from '../../support/sessions.js';

const stack = sharedStack();

/** What a program in raw mode receives for these writes, after it has printed `setUp`. */
async function received(setUp, ...writes) {
  const session = await stack.sh(`stty raw -echo; printf '${setUp}'; echo ready; exec cat`);
  const { cursor } = session.facts;
  for (const write of [...writes, '<end>']) await session.write(write);
  let text = '';
  for await (const { data } of session.output({ cursor })) {
    if ((text += Buffer.from(data).toString('latin1')).endsWith('<end>')) break;
  }
  await session.close();
  return Buffer.from(text, 'latin1').toString().replace('<end>', '');
}

describe('terminal.write', () => {
  it('sends text, bytes, controls and Enter as they are', async () => {
    const writes = [
      'é',
      Buffer.from('\0'),
      { controls: ['c', 'D', '['] },
      { text: 'x', enter: true },
      { enter: true },
    ];
    expect(await received('', ...writes)).toBe('é\0\x03\x04\x1bx\r\r');
  });

  it('encodes keys for the modes in force', async () => {
    const keys = { keys: ['Up', 'ctrl+c', 'f5'] };
    expect(await received('', keys)).toBe('\x1b[A\x03\x1b[15~');
    expect(await received('\\033[?1h', keys)).toBe('\x1bOA\x03\x1b[15~');
    expect(await received('\\033[?1h\\033[?1l', keys)).toBe('\x1b[A\x03\x1b[15~');
  });

  it('brackets a paste only if the program asked, and the pasted text cannot close the bracket', async () => {
    expect(await received('', { paste: 'a\nb\r\nc\rd\n\re' })).toBe('a\rb\rc\rd\r\re');
    const paste = 'a\x1b[201~b\x1b[20\x1b[201~1~c\x03\r\n';
    expect(await received('\\033[?2004h', { paste })).toBe('\x1b[200~ab[201~c\r\x1b[201~');
  });

  it('types Ctrl-D for eof in a terminal, and counts the bytes that it accepted', async () => {
    const session = await stack.sh('wc -c');
    expect((await session.write({ text: 'é', enter: true })).acceptedBytes).toBe(3);
    expect((await session.write({ eof: true, until: EXIT })).outcome).toEqual({
      kind: 'exited',
      exitCode: 0,
    });
    expect(await textOf(session)).toBe('é\n3\n');
  });

  it('rejects input after a pipe has been closed, from either end', async () => {
    const closed = await stack.sh('cat; sleep 600', { pty: false });
    await closed.write({ eof: true });
    await failsWith(closed.write('x'), 'invalid_lifecycle', 'input closed');
    const deaf = await stack.sh('exec <&-; echo ready; sleep 600', { pty: false });
    await deaf.write('lost');
    await failsWith(deaf.write('x'), 'invalid_lifecycle', 'input closed');
    expect((await eventsOf(deaf)).at(-1)).toMatchObject({
      type: 'input_discarded',
      data: { bytes: 4 },
    });
  });

  it('takes effect in the order of arrival, on either path, behind calls that wait', async () => {
    for (const direct of [true, false]) {
      const session = await stack.sh('stty -echo; echo ready; exec cat');
      const call = (method, params) =>
        stack.request(
          method,
          { sessionId: session.id, ...params },
          { target: direct ? session.id : 'any' },
        );
      const waiting = call('terminal.wait', { until: match('line 99\n') });
      const lines = Array.from({ length: 100 }, (_, index) => `line ${index}\n`);
      await Promise.all(
        lines.map((text, index) =>
          call('terminal.write', index % 2 ? { text } : { keys: [...text] }),
        ),
      );
      expect((await waiting).result.outcome.kind).toBe('condition_met');
      expect(await textOf(session)).toBe(`ready\n${lines.join('')}`);
    }
  });
});

describe('terminal.resize', () => {
  it('signals the program, keeps an omitted dimension, and emits an event at the cursor', async () => {
    const session = await stack.sh(
      `trap 'stty size' WINCH; echo ready; while :; do sleep 0.05; done`,
      { rows: 10, cols: 20 },
    );
    expect(await session.resize({ cols: 132 })).toMatchObject({ rows: 10, cols: 132 });
    await seen(session, '10 132');
    await session.resize({ rows: 10 });
    expect((await eventsOf(session)).slice(2)).toMatchObject([
      { type: 'resized', data: { rows: 10, cols: 132, cursor: 7 } },
    ]);
    await session.close();
  });
});

describeWith(['bash'], 'terminal.signal', () => {
  it('reaches the foreground job, and not the shell', async () => {
    const session = await stack.client.start({ shell: 'bash', profile: 'clean' });
    await session.write({
      text: `sh -c 'echo $((6*7)); exec sleep 600'; echo status $?`,
      enter: true,
      until: match('42'),
    });
    await session.signal('kill');
    await seen(session, 'status 137');
    await session.close();
  });

  it.each(
    Object.entries({
      hangup: 'SIGHUP',
      interrupt: 'SIGINT',
      quit: 'SIGQUIT',
      terminate: 'SIGTERM',
      kill: 'SIGKILL',
    }),
  )('sends %s as a real signal, even in raw mode or over pipes', async (name, signal) => {
    for (const pty of [true, false]) {
      const session = await stack.sh('ulimit -c 0; stty raw; echo ready; exec sleep 600', { pty });
      await session.signal(name);
      expect(await session.wait(EXIT)).toEqual({ kind: 'signal', signal });
    }
  });

  it('stops and continues a program', async () => {
    const session = await stack.sh('echo ready; exec cat', { pty: false });
    await session.signal('stop');
    expect(
      (await session.write({ text: 'hello', until: match('hello'), timeoutMs: 300 })).outcome.kind,
    ).toBe('timeout');
    await session.signal('continue');
    await seen(session, 'hello');
  });
});

describe('a write that is answering a question', () => {
  it.each([true, false])('goes only to that question (pty: %s)', async (pty) => {
    const until = { kind: 'input' };
    const session = await stack.sh(
      'echo one >&2; read a; echo two >&2; read b; echo "$a$b"; sleep 600',
      { pty, until },
    );
    const printed = () => session.facts.cursor + (session.facts.stderrCursor ?? 0);
    const first = { text: 'a\n', answering: printed(), idempotencyKey: 'k' };
    await session.write({ ...first, until });
    await failsWith(session.write({ ...first, idempotencyKey: 'l' }), 'terminal_busy', 'moved on');
    await session.write({ text: 'b\n', answering: printed(), until: match('ab') });
    await failsWith(session.write({ text: 'c\n', answering: printed() }), 'terminal_busy');
    expect(await session.write({ ...first, until, timeoutMs: 0 })).toMatchObject({
      replayed: true,
    });
  });
});
