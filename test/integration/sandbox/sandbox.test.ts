import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { basename } from 'node:path';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { readProc } from '../../../src/system/process-identity.js';
import { holdfast, ownScratch, ownStack, runProgram, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { allPids, eventually } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import {
  eventOf,
  EXIT,
  failsWith,
  INPUT,
  match,
  outputOf,
  reached,
  seen,
} from '../../support/sessions.js';
import { Stack } from '../../support/stack.js';

const PROFILES = {
  tools: { read: ['~/tools'], write: ['~/cache'] },
  linked: { read: ['~/planted'] },
};

describeWith(['bwrap', 'nsenter', 'python3', 'zsh', 'fish'], 'a sandboxed session', () => {
  const stack = sharedStack({ settings: { SANDBOX_PROFILES: JSON.stringify(PROFILES) } });
  const newDirectory = () => mkdtempSync(stack.scratch.path('work-'));
  const shell = (sandbox = 'offline', params) =>
    stack.shell('bash', { sandbox, cwd: newDirectory(), ...params });
  const exitCodeOf = async (session, command) => (await session.exec(command)).exitCode;
  const printed = async (session, command) => (await session.exec(command)).output.trim();
  const monitor = async (session, condition) =>
    (
      await session.call('terminal.monitor', {
        action: 'add',
        definition: { condition, checkIntervalMs: 50 },
      })
    ).monitorId;
  const matched = async (session, count) => {
    await eventOf(session, 'monitor', count);
    return (await session.call('terminal.inspect', {})).events
      .map(({ monitorId }) => monitorId)
      .sort();
  };

  describe.each(['offline', 'online'])('that is %s', (profile) => {
    let session, other;
    beforeAll(async () => {
      other = await stack.sh('echo ready; exec sleep 6001');
      session = await shell(profile);
    });

    it('writes in its directory, and nowhere else outside', async () => {
      const { cwd, sandbox } = session.facts;
      expect(sandbox).toBe(profile);
      expect(await exitCodeOf(session, 'echo made > file && touch ~/own /tmp/own ../beside')).toBe(
        0,
      );
      expect(readFileSync(`${cwd}/file`, 'utf8')).toBe('made\n');
      expect(
        [`${stack.scratch.user}/own`, stack.scratch.path('beside')].filter(existsSync),
      ).toEqual([]);
      for (const path of ['/usr/x', '/etc/x', '/x', '/run/holdfast/hooks'])
        expect(await printed(session, `touch ${path}`)).toContain('Read-only');
      expect(await exitCodeOf(session, 'mount -o remount,rw /usr')).not.toBe(0);
      expect(await exitCodeOf(session, 'unshare --user true')).not.toBe(0);
    });

    it("can't see Holdfast's state, its sockets or other processes", async () => {
      const { home, layout } = stack.scratch;
      const [socket] = readdirSync(layout.keepers);
      expect(await printed(session, `ls ${home}`)).toContain('No such file');
      expect(await exitCodeOf(session, `test -e ${layout.keepers}/${socket}`)).toBe(1);
      expect(
        await printed(
          session,
          'find / -type s -not -path "/proc/*" -not -path "/usr/*" 2>/dev/null',
        ),
      ).toBe('');
      const processes = await printed(session, 'ps -e -o comm=');
      expect(processes.split('\n')).toEqual(['bwrap', 'bash', 'ps']);
      expect(await exitCodeOf(session, `kill -0 ${other.facts.pid}`)).toBe(1);
      expect(await printed(session, 'ls /proc/self/fd | xargs')).toBe('0 1 2 3');
    });

    it("can't inject terminal input", async () => {
      const script = 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b"x")';
      expect(await printed(session, `python3 -c '${script}'`)).toContain('PermissionError');
    });

    it("reaches the host's loopback only if it is online", async () => {
      const exitCode = await exitCodeOf(session, `(: </dev/tcp/127.0.0.1/${stack.nats.port})`);
      expect(exitCode).toBe(profile === 'online' ? 0 : 1);
    });

    it('has monitors that see what it sees', async () => {
      const own = await shell(profile, { env: { WORD: 'carried' } });
      const outside = createServer().listen(0, '127.0.0.1');
      onTestFinished(() => outside.close());
      await once(outside, 'listening');
      symlinkSync(stack.scratch.home, `${own.facts.cwd}/link`);
      // None of these is ever met.
      await monitor(own, { kind: 'path_exists', path: stack.scratch.home });
      await monitor(own, { kind: 'path_exists', path: 'link/node' });
      await monitor(own, { kind: 'custom_probe', command: `test -e ${stack.scratch.home}` });
      symlinkSync(
        `${stack.scratch.home}/keepers/../../${basename(own.facts.cwd)}`,
        `${own.facts.cwd}/round`,
      );
      await monitor(own, { kind: 'path_exists', path: 'round' });
      if (profile === 'offline')
        await monitor(own, { kind: 'tcp_ready', port: outside.address().port });
      const server =
        'import http.server as h; s = h.HTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler); print("port", s.server_port, flush=True); s.serve_forever()';
      await own.exec(`python3 -c '${server}' 2>/dev/null &`);
      const port = Number((await seen(own, /port \d+/)).match.slice(5));
      const expected = [
        await monitor(own, { kind: 'path_changed', path: 'here' }),
        await monitor(own, { kind: 'path_exists', path: '/tmp/there' }),
        await monitor(own, { kind: 'path_exists', path: 'absolute' }),
        await monitor(own, { kind: 'tcp_ready', port }),
        await monitor(own, { kind: 'http_ready', url: `http://localhost:${port}/here` }),
        await monitor(own, {
          kind: 'custom_probe',
          command: `test "$WORD" = carried -a -e here -a -e /tmp/there && bash -c ': </dev/tcp/127.0.0.1/${port}'`,
        }),
      ];
      await own.exec('touch here /tmp/there; ln -s /tmp/there absolute');
      expect(await matched(own, expected.length)).toEqual(expected.sort());
      await own.delete();
    });

    it('delivers Ctrl-C and other signals to a program that traps them', async () => {
      const script =
        'trap "echo interrupted" INT; trap "echo asked; exit 7" TERM; echo ready; while :; do sleep 0.05; done';
      const program = await stack.sh(script, { sandbox: profile, cwd: newDirectory() });
      await program.write({ keys: ['ctrl+c'] });
      await seen(program, 'interrupted');
      await program.signal('terminate');
      await program.wait(EXIT);
      expect(program.facts.exitCode).toBe(7);
    });
  });

  it.each(['bash', 'zsh', 'fish', 'sh'])(
    'runs, interrupts and ends commands in %s',
    async (name) => {
      const session = await shell('offline', { shell: name, profile: 'user' });
      expect(await session.exec('echo one; sh -c "exit 3"')).toMatchObject({
        output: 'one\n',
        exitCode: 3,
        cwd: session.facts.cwd,
      });
      const { commandId } = await session.exec({
        command: `sh -c 'echo $((6 * 7)); exec sleep 600'`,
        until: match('42'),
      });
      expect((await session.call('terminal.inspect', {})).foreground.command).toMatch(/sleep 600/);
      await session.write({ keys: ['ctrl+c'] });
      expect(await session.exec({ commandId })).toMatchObject({
        status: 'finished',
        exitCode: 130,
      });
      await session.write({ text: 'exit 5', enter: true });
      await session.wait(EXIT);
      expect(session.facts.exitCode).toBe(5);
      expect(String(await outputOf(session))).not.toMatch(/process group|job control|pgrp/);
    },
  );

  it('is detected waiting for a password, and accepts one', async () => {
    const argv = ['python3', '-c', 'import getpass; print(len(getpass.getpass()))'];
    const session = await stack.client.start({
      argv,
      sandbox: 'offline',
      env: { PATH: '/usr/bin' },
    });
    await reached(session, INPUT);
    expect(session.facts.activity).toEqual({
      state: 'needs_input',
      confidence: 'certain',
      secret: true,
    });
    await session.write({ text: 'hunter2', enter: true, secret: true });
    await seen(session, '7');
  });

  it('gets its environment unchanged, without exposing it to bubblewrap or in command lines', async () => {
    const env = { 'ODD-NAME': ' a  "b" ${HOME} \\n\n#', LD_PRELOAD: '/missing.so', EMPTY: '' };
    const session = await stack.client.start({
      argv: ['env', '-0'],
      env,
      pty: false,
      sandbox: 'online',
    });
    const given = String(await outputOf(session)).split('\0');
    expect(given).toEqual(
      expect.arrayContaining(Object.entries(env).map((pair) => pair.join('='))),
    );
    expect(given.join()).not.toContain('CARRIED');
    expect(
      String(await outputOf(session, { stream: 'stderr' })).match(/missing\.so/g),
    ).toHaveLength(1);
    const secret = `s${Math.random()}`;
    await stack.sh('echo ready; sleep 600', {
      sandbox: 'offline',
      cwd: newDirectory(),
      env: { KEY: secret },
    });
    expect(allPids().filter((pid) => readProc(`${pid}/cmdline`)?.includes(secret))).toEqual([]);
  });

  it('leaves no process behind, even a detached one with an empty environment', async () => {
    const hidden = () =>
      allPids().filter((pid) => readProc(`${pid}/cmdline`) === 'sleep\x006002\0');
    const session = await shell();
    await session.exec('(env -i setsid --fork sleep 6002)');
    await eventually('it to run', () => hidden().length === 1);
    await session.close();
    await eventually('it to end', () => hidden().length === 0);
  });

  it('gets the directories that its profile adds', async () => {
    for (const name of ['tools', 'cache']) mkdirSync(`${stack.scratch.user}/${name}`);
    writeFileSync(`${stack.scratch.user}/tools/greet`, '#!/bin/sh\necho hello', { mode: 0o755 });
    const session = await shell('tools');
    expect(await printed(session, '~/tools/greet | tee ~/cache/kept')).toBe('hello');
    expect(await printed(session, 'touch ~/tools/x')).toContain('Read-only');
    expect(readdirSync(`${stack.scratch.user}/cache`)).toEqual(['kept']);
    const argv = [`${stack.scratch.user}/tools/greet`];
    await failsWith(
      stack.client.start({ argv, sandbox: 'offline' }),
      'startup_failed',
      'in its sandbox',
    );
  });

  it('rejects a directory that would defeat the sandbox, and an unknown profile', async () => {
    const { home, user, directory } = stack.scratch;
    const cache = `${user}/.cache/holdfast`;
    mkdirSync(cache, { recursive: true });
    for (const cwd of [
      home,
      `${home}/sessions`,
      user,
      directory,
      '/',
      '/etc',
      '/usr/bin',
      `${ROOT}dist`,
      '/var/tmp',
      cache,
    ])
      await failsWith(shell('offline', { cwd }), 'forbidden', "can't be given");
    await failsWith(shell('constructor'), 'invalid_request', 'offline, online, tools');
  });

  it("can't change Holdfast's code in its own directory", async () => {
    const session = await shell('offline', { cwd: ROOT });
    expect(
      await exitCodeOf(
        session,
        'test -w docs && ! test -w dist/keeper.js && ! test -w node_modules',
      ),
    ).toBe(0);
  });

  it('is started by the CLI with --sandbox, and does not inherit the environment', async () => {
    const env = { AMBIENT: 'leaked' };
    const script = 'echo $$ $AMBIENT $GIVEN; exit 3';
    // The CLI passes its environment on only to local services, so this can't use the shared stack.
    const scratch = ownScratch();
    const run = (...more) =>
      holdfast(scratch, ['run', ...more, '-e', 'GIVEN=given', '--clean', '-c', script], { env });
    const cwd = mkdtempSync(scratch.path('work-'));
    expect(await run('--sandbox', 'offline', '--cwd', cwd)).toMatchObject({
      stdout: '2 given\n',
      status: 3,
    });
    expect((await run()).stdout).toMatch(/^\d+ leaked given\n$/);
  });

  it("rejects a profile's path that has become a symlink", async () => {
    symlinkSync(newDirectory(), `${stack.scratch.user}/planted`);
    await failsWith(shell('linked'), 'forbidden', 'is a link');
  });
});

describeWith(['bwrap'], "the operator's limits", () => {
  async function stackWith(config, env) {
    const stack = new Stack({ homeName: 'work/me/deep/state', env });
    onTestFinished(() => stack.stop());
    const file = stack.scratch.path('work/me/etc/holdfast.yaml');
    mkdirSync(stack.scratch.path('work/me/etc'), { recursive: true });
    writeFileSync(file, config);
    stack.scratch.env.HOLDFAST_CONFIG = file;
    return stack.start();
  }

  it('restrict roots, shells and sandboxes, and hide state and config inside the working directory', async () => {
    const stack = await stackWith(`
      sessions: { roots: ['../../{owner}'], shells: [sh, bash] }
      sandbox: { required: [offline] }`);
    const root = stack.scratch.path('work/me');
    const session = await stack.client.start({ profile: 'clean' });
    expect(session.facts).toMatchObject({
      cwd: root,
      sandbox: 'offline',
      shell: expect.stringMatching(/\/sh$/),
    });
    expect((await session.exec('ls -A deep/state; cat etc/holdfast.yaml 2>/dev/null')).output).toBe(
      '',
    );
    for (const command of [
      'mv etc x',
      'mv deep x',
      'rm etc/holdfast.yaml',
      'touch deep/state/x',
      'umount deep/state',
    ])
      expect((await session.exec(command)).exitCode, command).toBeGreaterThan(0);
    const bare = await stack.client.start({
      command: 'echo "<$AMBIENT>"',
      callerEnv: { AMBIENT: 'leaked' },
      pty: false,
    });
    expect(String(await outputOf(bare))).toBe('<>\n');
    await stack.restartSupervisor();
    const condition = { kind: 'custom_probe', command: 'test -e made -a ! -e deep/state/node' };
    await session.call('terminal.monitor', {
      action: 'add',
      definition: { condition, checkIntervalMs: 50 },
    });
    expect(
      (await session.exec('touch made; ln -s .. up; ln -s ../missing dangling')).exitCode,
    ).toBe(0);
    await eventOf(session, 'monitor');

    for (const cwd of ['..', 'up', 'dangling', '/', '/missing', `${root}-too`, '~'])
      await failsWith(stack.client.start({ cwd }), 'forbidden', `within ${root}`);
    const other = await stack.connect({ owner: 'other' });
    await failsWith(other.start({ cwd: root }), 'forbidden', 'work/other');
    expect((await other.start({ argv: ['true'] })).facts.cwd).toBe(
      stack.scratch.path('work/other'),
    );
    await failsWith(
      stack.client.start({ sandbox: 'online' }),
      'forbidden',
      'must use the sandbox offline',
    );
    await runProgram('cp', ['/bin/true', `${root}/bash`]);
    for (const shell of ['python3', './bash', `${root}/bash`])
      await failsWith(stack.client.start({ shell }), 'forbidden', 'sh, bash');
    const planted = await stack.client.start({ shell: 'bash', env: { PATH: root } });
    expect(planted.facts.shell).toMatch(/\/bin\/bash$/);
  });

  it('leave no session when bubblewrap is missing or fails', async () => {
    const stack = await ownStack({ settings: { SANDBOX_BWRAP: '~/bwrap' } });
    const start = () => stack.client.start({ sandbox: 'online' });
    await failsWith(start(), 'startup_failed', 'Install bubblewrap');
    expect(readdirSync(stack.scratch.layout.sessions)).toEqual([]);

    const script = '#!/bin/sh\necho "bwrap: no permission" >&2; exit 1';
    writeFileSync(`${stack.scratch.user}/bwrap`, script, { mode: 0o755 });
    await failsWith(start(), 'startup_failed', 'bwrap: no permission');
    expect(readdirSync(stack.scratch.layout.sessions)).toEqual([]);
  });
});
