// The terminal that `attach` runs in is itself a session, so these see exactly what a person would.
import { readlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, ownScratch, sharedStack } from '../support/fixtures.js';
import { CLI } from '../support/scratch.js';
import { EXIT, seen, textOf } from '../support/sessions.js';

const stack = sharedStack();

/** Runs the CLI on a terminal, and then says its status and whether the terminal's modes are back. */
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
  it("shows the last lines, passes keys raw, follows the window's size, and detaches on its key", async () => {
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

  it('takes its detach key from the settings', async () => {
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
    ['its process exits', ({ session }) => session.write({ enter: true }), 6],
    ['it is terminated', ({ pid }) => process.kill(pid, 'SIGTERM'), 143],
    ['it is hung up on', ({ pid }) => process.kill(pid, 'SIGHUP'), 129],
  ])('leaves the alternate screen and restores the terminal when %s', async (_, end, status) => {
    const session = await stack.sh(
      `echo ready; read x; stty -opost; printf '\\033[?1049h\\033[?1000hfull\\nscreen'; read x; exit 6`,
    );
    const { terminal, pid, ending } = await onTerminal(['attach', session.id]);
    await seen(terminal, 'ready');
    await terminal.write({ enter: true });
    const { cursor } = await seen(terminal, 'screen');
    await end({ session, pid });
    expect(await ending()).toBe(`${status} restored`);
    const raw = String((await terminal.read({ format: 'raw' })).data);
    expect(raw).toContain('full\nscreen');
    for (const reset of ['\x1b[?1049l', '\x1b[?1000l', '\x1b[?25h'])
      expect(raw.slice(cursor)).toContain(reset);
  });

  it('refuses a session with pipes, and a caller with no terminal', async () => {
    const session = await stack.sh('cat', { pty: false });
    expect(await (await onTerminal(['attach', session.id])).ending()).toBe('125 restored');
    expect((await holdfast(stack.scratch, ['attach', session.id])).stderr).toContain(
      'needs a terminal',
    );
  });
});

describe('run on a terminal', () => {
  it('gives its program a terminal of that size, and exits with its status', async () => {
    const { terminal, ending } = await onTerminal(
      ['run', '--', 'sh', '-c', 'stty size; read x; exit $x'],
      { rows: 11, cols: 77 },
    );
    await seen(terminal, '11 77');
    await terminal.write({ text: '8', enter: true });
    expect(await ending()).toBe('8 restored');
  });
});

describe('attach on the local services', () => {
  it("points the session at this login's ssh-agent", async () => {
    const local = ownScratch();
    await holdfast(
      local,
      ['start', '-n', 's', '--match', 'ready', '-c', 'echo "$SSH_AUTH_SOCK"; echo ready; cat'],
      { env: { SSH_AUTH_SOCK: '/old' } },
    );
    const [link] = (await holdfast(local, ['logs', 's'])).stdout.split('\n');
    expect(readlinkSync(link)).toBe('/old');
    const terminal = await stack.client.start({
      argv: ['env', 'SSH_AUTH_SOCK=/new', process.execPath, CLI, 'attach', 's'],
      env: local.env,
    });
    await seen(terminal, 'ready');
    expect(readlinkSync(link)).toBe('/new');
    await terminal.close();
  });
});
