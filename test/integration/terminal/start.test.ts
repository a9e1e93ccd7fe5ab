import { existsSync, mkdirSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { platform } from '../../../src/system/platform/index.js';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import {
  collect,
  eventsOf,
  EXIT,
  failsWith,
  match,
  outputOf,
  seen,
  textOf,
} from '../../support/sessions.js';

const stack = sharedStack({
  env: { SUPERVISOR_SECRET: 'hunter2' },
  settings: { LABELS: 'zone=a', NODE: 'n1' },
});

async function printed(params) {
  return textOf(await stack.client.start({ until: EXIT, ...params }));
}

describe('terminal.start', () => {
  it('runs argv directly, in the home directory, on a terminal of 24 by 80', async () => {
    const session = await stack.client.start({
      argv: ['sh', '-c', 'pwd; stty size; echo "$0"; exit 7', '$HOME *'],
      until: EXIT,
    });
    expect(session.outcome).toEqual({ kind: 'exited', exitCode: 7 });
    expect(await textOf(session)).toBe(`${stack.scratch.user}\n24 80\n$HOME *\n`);
    expect(session.facts).toMatchObject({
      kind: 'terminal',
      owner: 'me',
      node: 'n1',
      lifecycle: 'exited',
      exitCode: 7,
      reachable: true,
    });
    expect(session.id).toMatch(/^term_[0-9a-f]{32}$/);
    expect(await eventsOf(session)).toMatchObject([
      {
        sessionId: session.id,
        seq: 1,
        type: 'created',
        data: { kind: 'terminal', node: 'n1', labels: {} },
      },
      { seq: 2, type: 'running', data: { pid: session.facts.pid } },
      { seq: 3, type: 'exited', data: { exitCode: 7, cursor: session.facts.cursor } },
    ]);
  });

  it.each([true, false])('distinguishes a death by signal from an exit (pty: %s)', async (pty) => {
    const { outcome, facts } = await stack.sh('kill -TERM $$', { pty, until: EXIT });
    expect([outcome, facts.exitCode]).toEqual([{ kind: 'signal', signal: 'SIGTERM' }, undefined]);
  });

  it('runs a command of 250 kB through the shell', async () => {
    expect(await printed({ command: `x=${'a'.repeat(250_000)}; echo \${#x}` })).toBe('250000\n');
  });

  it('provides a small base environment, and lets env win', async () => {
    const session = await stack.client.start({
      argv: ['env'],
      env: { TERM: 'dumb', 'odd name': 'a=b' },
      until: EXIT,
    });
    const env = Object.fromEntries(
      (await textOf(session))
        .trim()
        .split('\n')
        .map((line) => line.split(/=(.*)/)),
    );
    expect(Object.keys(env).sort()).toEqual([
      'HOLDFAST_INSTALLATION',
      'HOLDFAST_SESSION',
      'HOME',
      'LANG',
      'LOGNAME',
      'PATH',
      'PWD',
      'SHELL',
      'TERM',
      'USER',
      'odd name',
    ]);
    expect(env).toMatchObject({ HOLDFAST_SESSION: session.id, TERM: 'dumb', 'odd name': 'a=b' });
  });

  it('uses real pipes with pty: false, and a separate cursor for stderr', async () => {
    // The portable platform's stdin is a socket, which macOS can open by that name and Linux can't.
    const stdin = process.platform === 'linux' && !platform.hasProc ? '-' : '/dev/stdin';
    const session = await stack.sh(
      `cat ${stdin}; cat ${stdin}; echo oops >/dev/stderr; test -p /dev/stdout`,
      { pty: false },
    );
    await session.write({ text: 'a\r\x03', enter: true });
    await session.write({ eof: true });
    expect(String(await outputOf(session))).toBe('a\r\x03\n');
    expect(String(await outputOf(session, { stream: 'stderr' }))).toBe('oops\n');
    expect(session.facts).toMatchObject({ exitCode: 0, cursor: 4, stderrCursor: 5 });
  });

  it.each([
    [{ argv: ['no-such-program'] }, 'no-such-program'],
    [{ argv: ['/etc/passwd'], pty: false }, 'not an executable file'],
    [{ argv: ['true'], cwd: '/no/such/directory' }, '/no/such/directory'],
    [{ argv: ['true'], cwd: '/etc/passwd' }, 'is not a directory'],
    [{ shell: 'no-such-shell' }, 'no-such-shell'],
  ])('fails for %j, and leaves no session, event, name or key behind', async (params, cause) => {
    const state = async () => [
      readdirSync(stack.scratch.layout.sessions),
      await collect(stack.client.list()),
    ];
    const before = await state();
    const common = { name: 'failing', idempotencyKey: cause };
    await failsWith(stack.client.start({ ...params, ...common }), 'startup_failed', cause);
    expect(await state()).toEqual(before);
    await (await stack.client.start({ argv: ['true'], ...common })).delete();
  });

  it('keeps what a helper writes to a pipe just after the exit', async () => {
    const session = await stack.sh('(sleep 0.1; echo late) & echo early', { pty: false });
    expect(String(await outputOf(session))).toBe('early\nlate\n');
  });

  it('fails for a script whose interpreter is missing, with either kind of input', async () => {
    writeFileSync(stack.scratch.path('script'), '#!/no/such/interpreter\n', { mode: 0o755 });
    for (const pty of [true, false]) {
      await failsWith(
        stack.client.start({ argv: [stack.scratch.path('script')], pty }),
        'startup_failed',
        '/no/such/interpreter',
      );
    }
  });

  it('takes a node and its labels into account', async () => {
    await stack.sh('true', { node: 'n1', nodeLabels: { zone: 'a' }, until: EXIT });
    await failsWith(stack.sh('true', { node: 'n2' }), 'not_found');
    await failsWith(stack.sh('true', { nodeLabels: { zone: 'b' } }), 'not_found');
    expect((await stack.client.call('node.list', {})).nodes).toMatchObject([
      { node: 'n1', state: 'up', labels: { zone: 'a' }, sessions: 0, capacity: 2048 },
    ]);
  });

  it('closes a session that is idle, or has run too long, and reports the reason', async () => {
    const idle = await stack.sh('for i in 1 2 3 4 5 6; do echo $i; sleep 0.3; done; sleep 600', {
      idleTimeoutMs: 1500,
    });
    const overrun = await stack.sh('while :; do echo busy; sleep 0.1; done', {
      maxRuntimeMs: 300,
      idleTimeoutMs: 60_000,
    });
    expect((await collect(overrun.events())).at(-1).data).toEqual({ reason: 'max_runtime' });
    expect((await collect(idle.events())).at(-1).data).toEqual({ reason: 'idle' });
    expect(await textOf(idle)).toBe('1\n2\n3\n4\n5\n6\n');
  });

  it("points a terminal's SSH_AUTH_SOCK at the ssh-agent through a link", async () => {
    const link = await printed({
      argv: ['printenv', 'SSH_AUTH_SOCK'],
      env: { SSH_AUTH_SOCK: '/tmp/agent.1' },
    });
    expect(readlinkSync(link.trim())).toBe('/tmp/agent.1');
  });
});

for (const [shell, file, script] of [
  ['bash', '.bash_profile', 'export A=login B=login'],
  ['sh', '.profile', 'export A=login B=login'],
  ['zsh', '.zprofile', 'export A=login B=login'],
  ['fish', '.config/fish/config.fish', 'set -gx A login; set -gx B login'],
]) {
  describeWith([shell], `a session in ${shell}`, () => {
    const show = 'echo "<$A,$B>"';

    function params() {
      const HOME = stack.scratch.path(shell);
      mkdirSync(`${HOME}/.config/fish`, { recursive: true });
      // Without these, zsh asks how to set itself up and fish starts to index the manual pages.
      mkdirSync(`${HOME}/.local/share/fish/generated_completions`, { recursive: true });
      writeFileSync(`${HOME}/.zshrc`, '');
      writeFileSync(`${HOME}/${file}`, `${script}\n`);
      return { shell, env: { HOME, B: `it's "$given"` } };
    }

    it('reads its login files, and then lets env win', async () => {
      expect(await printed({ ...params(), command: `${show}; env | grep -c ^HOLDFAST_` })).toBe(
        `<login,it's "$given">\n2\n`,
      );
      const session = await stack.client.start(params());
      await session.write({ text: show, enter: true });
      await seen(session, `<login,it's "$given">`);
      await session.close();
    });

    it('reads no login file with the clean profile', async () => {
      expect(await printed({ ...params(), profile: 'clean', command: show })).toBe(
        `<,it's "$given">\n`,
      );
    });

    it('does not match a wait against the echo of input, before or at its prompt', async () => {
      const session = await stack.client.start({ ...params(), profile: 'clean' });
      for (const padding of ['', ' ', 'x'.repeat(150)]) {
        const marker = stack.scratch.path(`${shell}-${padding.length}`);
        const text = `sleep 0.3; touch ${marker}; echo DONE; true ${padding}`;
        const { outcome } = await session.write({ text, enter: true, until: match('DONE') });
        expect(outcome.kind).toBe('condition_met');
        const output = JSON.stringify(String((await session.read({ format: 'raw' })).data));
        expect(existsSync(marker), `matched at ${outcome.cursor} of ${output}`).toBe(true);
        await session.wait({ kind: 'quiet', durationMs: 200 });
      }
      await session.close();
    });
  });
}
