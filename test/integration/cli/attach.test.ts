// Runs `attach` inside a session, so that the tests see exactly what a user would.
import { describe, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { CLI } from '../../support/scratch.js';
import {
  eventOf,
  EXIT,
  failsWith,
  hintGone,
  onScreen,
  reached,
  seen,
  textOf,
} from '../../support/sessions.js';

const stack = sharedStack();

/**
 * Runs the CLI on a terminal, then prints its exit code and whether the terminal's modes were
 * restored.
 */
async function onTerminal(args, { env, ...params } = {}) {
  const script = `before=$(stty -g); sh -c 'echo "pid $$."; exec "$@"' - "$@"; echo "status $?."; [ "$before" = "$(stty -g)" ] && echo restored`;
  const terminal = await stack.client.start({
    argv: ['sh', '-c', script, '-', process.execPath, CLI, '--nats', stack.nats.url, ...args],
    env: { HOLDFAST_OWNER: 'me', ...env },
    ...params,
  });
  const pid = parseInt((await seen(terminal, /pid \d+\./)).match.slice(4));
  const ending = async () => {
    await terminal.wait(EXIT);
    return (await textOf(terminal))
      .match(/status (\d+)\.\n(restored)?/)
      .slice(1)
      .join(' ');
  };
  return { terminal, pid, ending };
}

const REPORTER = `trap 'echo "size $(stty size)."' WINCH; echo ready; while :; do read x && echo "got $x."; done`;

describe('attach', () => {
  it("shows the screen, passes keys raw, follows the window's size, and detaches on its key", async () => {
    const session = await stack.sh(`echo earlier; trap 'echo interrupted.' INT; ${REPORTER}`);
    const { terminal, ending } = await onTerminal(['attach', session.id], { rows: 30, cols: 100 });
    await seen(terminal, 'earlier\nready\n');
    await seen(terminal, 'size 30 100.');
    await terminal.resize({ rows: 40 });
    await seen(terminal, 'size 40 100.');
    await terminal.write({ controls: ['c'] });
    await seen(terminal, 'interrupted.');
    await terminal.write('last\r\x1cnever\r');
    expect(await ending()).toBe('0 restored');
    await seen(session, 'got last.');
    expect([session.facts.lifecycle, (await textOf(session)).includes('never')]).toEqual([
      'running',
      false,
    ]);
  });

  it('reads its detach key from the settings', async () => {
    const session = await stack.sh('stty raw -echo; echo ready; exec cat -v');
    const { terminal, ending } = await onTerminal(['attach', session.id], {
      env: { HOLDFAST_DETACH_KEY: 'ctrl+]' },
    });
    await seen(terminal, 'ready');
    await terminal.write({ controls: ['\\'] });
    await seen(terminal, '^\\');
    await terminal.write({ controls: [']'] });
    expect(await ending()).toBe('0 restored');
  });

  it.each([
    ['its process exits', ({ terminal }) => terminal.write({ enter: true }), 6],
    ['it is terminated', ({ pid }) => process.kill(pid, 'SIGTERM'), 143],
    ['it gets SIGHUP', ({ pid }) => process.kill(pid, 'SIGHUP'), 129],
  ])('leaves the alternate screen and restores the terminal when %s', async (_, end, status) => {
    const session = await stack.sh(
      `echo ready; read x; stty -opost; printf '\\033[?1049h\\033[?1000hfull\\nscreen'; read x; exit 6`,
    );
    const { terminal, pid, ending } = await onTerminal(['attach', session.id]);
    await seen(terminal, 'ready');
    await terminal.write({ enter: true });
    const { cursor } = await seen(terminal, 'screen');
    await end({ terminal, pid });
    expect(await ending()).toBe(`${status} restored`);
    const raw = String((await terminal.read({ format: 'raw' })).data);
    expect(raw).toContain('full\nscreen');
    for (const reset of ['\x1b[?1049l', '\x1b[?1000l', '\x1b[?25h'])
      expect(raw.slice(cursor)).toContain(reset);
  });

  it('rejects a session with pipes, and a caller with no terminal', async () => {
    const session = await stack.sh('cat', { pty: false });
    expect(await (await onTerminal(['attach', session.id])).ending()).toBe('125 restored');
    expect((await holdfast(stack.scratch, ['attach', session.id])).stderr).toContain(
      'needs a terminal',
    );
  });
});

describe('attach and the lease', () => {
  it("blocks agents' input from the first key until it detaches", async () => {
    const session = await stack.sh(REPORTER);
    await session.call('terminal.lease', { action: 'acquire', ttlMs: 600_000 });
    const { terminal, ending } = await onTerminal(['attach', session.id], { rows: 30, cols: 100 });
    await seen(terminal, 'ready');
    expect(await session.refresh()).toMatchObject({ rows: 24, attention: 'background' });
    await terminal.write('half');
    await seen(terminal, 'size 30 100.');
    await failsWith(session.write('agent'), 'lease_conflict', 'The human');
    expect((await session.refresh()).attention).toBe('user_takeover');
    await terminal.write('\r\x1c');
    expect(await ending()).toBe('0 restored');
    await session.write('agent\r');
    await seen(session, 'got agent.');
    expect(await textOf(session)).toContain('got half.');
    expect((await eventOf(session, 'input')).caller.kind).toBe('human');
  });

  it('neither types, resizes nor takes the lease when it is read-only', async () => {
    const session = await stack.sh(REPORTER);
    const { terminal, ending } = await onTerminal(['attach', '-r', session.id], { rows: 30 });
    await seen(terminal, 'ready');
    await terminal.write('viewer\r');
    await terminal.resize({ rows: 40 });
    await session.write('agent\r');
    await seen(terminal, 'got agent.');
    await terminal.write({ controls: ['c'] });
    expect(await ending()).toBe('0 restored');
    expect(await session.refresh()).toMatchObject({ lifecycle: 'running', rows: 24, lease: null });
    expect(await textOf(session)).not.toContain('viewer');
  });
});

describeWith(['vim', 'python3'], 'attach to a full-screen program', () => {
  it('restores the contents, the alternate screen, and the mouse and paste modes of a vim that began long before', async () => {
    const shell = await stack.shell();
    await shell.exec('seq 1000 > numbers; echo before vim');
    await shell.exec("vim -u NONE -N -n -c 'set mouse=a ttymouse=sgr number' numbers");
    for (let page = 0; page < 20; page++) await shell.write({ keys: ['ctrl+f'] });
    await shell.write({ text: 'ohere\x1b', until: onScreen('here') });
    await stack.restartSupervisor();
    const { terminal } = await onTerminal(['attach', '--read-only', shell.id]);
    await seen(terminal, 'detaches');
    await hintGone(terminal);
    const shown = async (session) => {
      await reached(session, { kind: 'quiet', durationMs: 300 });
      const { cells, cursor, modes } = await session.screen({ format: 'cells' });
      return { cells, cursor, modes };
    };
    const original = await shown(shell);
    expect(original.modes).toMatchObject({
      alternateScreen: true,
      bracketedPaste: true,
      mouse: 'drag',
      mouseEncoding: 'sgr',
    });
    expect(await shown(terminal)).toEqual(original);
    await shell.write(':q!\r');
    await reached(terminal, onScreen('before vim'));
    expect(await shown(terminal)).toEqual(await shown(shell));
  });

  it.each([0, 3])('answers a terminal query once with %i viewers', async (count) => {
    const ask = `import os, select, tty
tty.setraw(0); print('ready', end='\\r\\n', flush=True); os.read(0, 1); os.write(1, b'\\x1b[5;7H\\x1b[6n'); got = os.read(0, 99)
while select.select([0], [], [], 1)[0]: got += os.read(0, 99)
print('got', got)`;
    const session = await stack.client.start({ argv: ['python3', '-c', ask] });
    const viewers = await Promise.all(
      Array.from({ length: count }, () => onTerminal(['attach', session.id])),
    );
    for (const each of [session, ...viewers.map(({ terminal }) => terminal)])
      await seen(each, 'ready');
    await session.write('x');
    expect((await seen(session, /got .*\n/)).match).toBe("got b'\\x1b[5;7R'\n");
    for (const { terminal, ending } of viewers) {
      await ending();
      expect(String((await terminal.read({ format: 'raw' })).data)).not.toContain('\x1b[6n');
    }
  });
});

describe('run on a terminal', () => {
  it('gives the program a terminal of the same size, and exits with its exit code', async () => {
    const { terminal, ending } = await onTerminal(
      ['run', '--', 'sh', '-c', 'stty size; read x; exit $x'],
      { rows: 11, cols: 77 },
    );
    await seen(terminal, '11 77');
    await terminal.write({ text: '8', enter: true });
    expect(await ending()).toBe('8 restored');
  });
});
