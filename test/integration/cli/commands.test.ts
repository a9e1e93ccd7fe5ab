import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { afterAll, describe, expect, it } from 'vitest';
import { holdfast, runProgram } from '../../support/fixtures.js';
import { isRunning } from '../../support/processes.js';
import { CLI, Scratch } from '../../support/scratch.js';

const scratch = new Scratch({ env: { HOLDFAST_LIMITS_SESSION_OUTPUT: '4MiB' } });
afterAll(() => scratch.remove());

const cli = (line, ...more) => {
  const options = typeof more.at(-1) === 'object' ? more.pop() : undefined;
  return holdfast(scratch, [...line.split(' '), ...more], options);
};
const json = async (...args) => JSON.parse((await cli(...args)).stdout);
const factsOf = async (sessionId) =>
  (await json('call session.get', JSON.stringify({ sessionId }))).result.session;

describe('run', () => {
  it('starts the services, and passes on stdin, both outputs, the directory, the environment and the exit code', async () => {
    const script = 'cat; pwd; echo "$GIVEN $FLAG $HOLDFAST_HOME."; echo oops >&2; exit 3';
    const result = await cli('run -e FLAG=b -- sh -c', script, {
      input: 'in\n',
      env: { GIVEN: 'a' },
    });
    expect(result).toMatchObject({
      status: 3,
      stdout: `in\n${scratch.user}\na b .\n`,
      stderr: 'oops\n',
    });
  });

  it('exits with 128 plus a signal, 124 on a timeout, and 125 when Holdfast fails', async () => {
    expect((await cli('run -c', 'kill -KILL $$')).status).toBe(137);
    expect((await cli('run -c', 'kill -40 $$')).status).toBe(168);
    expect(await cli('run --timeout 100ms -n slow sleep 600')).toMatchObject({
      status: 124,
      stderr: expect.stringContaining('slow is left running'),
    });
    expect(await cli('run no-such-program')).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('"no-such-program"'),
    });
    expect((await cli('run --no-such-flag true')).status).toBe(125);
    expect((await cli('run')).status).toBe(125);
  });

  it.each(['INT', 'TERM'])('forwards SIG%s', async (signal) => {
    const running = cli(
      'run -c',
      `trap 'exit 5' ${signal}; echo ready; while :; do sleep 0.05; done`,
      { input: null },
    );
    await once(running.child.stdout, 'data');
    running.child.kill(`SIG${signal}`);
    expect((await running).status).toBe(5);
  });

  it('detaches on SIGHUP, and the session keeps running', async () => {
    const running = cli('run -n hung-up -c', 'echo ready; sleep 600');
    await once(running.child.stdout, 'data');
    running.child.kill('SIGHUP');
    await running;
    expect(isRunning((await factsOf('hung-up')).pid)).toBe(true);
  });

  it('ends the program when the reader exits, as a pipeline would', async () => {
    const line = `"$0" "$1" run -n endless -c 'while echo y; do sleep 0.01; done' | head -n 1`;
    expect(
      (await runProgram('sh', ['-c', line, process.execPath, CLI], { env: scratch.env })).stdout,
    ).toBe('y\n');
    expect((await factsOf('endless')).lifecycle).toBe('closed');
  });

  it.concurrent(
    'applies backpressure for a slow reader, so that no output is evicted',
    async () => {
      const line = `"$0" "$1" run -n fast --idle-timeout 2500ms -c 'echo go; head -c 30000000 /dev/zero' |
      { head -c 3 >/dev/null; "$0" "$1" wait --quiet 4s fast; wc -c; }`;
      const result = await runProgram('sh', ['-c', line, process.execPath, CLI], {
        env: scratch.env,
      });
      expect(result).toMatchObject({ stdout: '30000000\n', stderr: '' });
    },
  );

  it.concurrent('fails at a gap if output was evicted anyway', async () => {
    const running = cli('run -n holed -c', 'read x; echo go; read x; head -c 30000000 /dev/zero', {
      input: null,
    });
    running.child.stdin.write('\n');
    await once(running.child.stdout, 'data');
    running.child.kill('SIGSTOP');
    await cli('call terminal.read', '{"sessionId":"holed","holdMs":0}');
    await cli('send holed --enter --exit');
    running.child.kill('SIGCONT');
    const { status, stdout, stderr } = await running;
    expect([status, stderr]).toEqual([125, expect.stringContaining('no longer kept')]);
    expect(stdout.length).toBeLessThan(4e6);
  });

  it.concurrent(
    'writes a large input to a program that is slow to start reading, and keeps the umask',
    async () => {
      const line = `umask 027; head -c 9000000 /dev/zero | "$0" "$1" run -c 'sleep 5; umask; wc -c' --clean`;
      const { stdout } = await runProgram('sh', ['-c', line, process.execPath, CLI], {
        env: scratch.env,
      });
      expect(stdout).toBe('0027\n9000000\n');
    },
  );

  it('sends end-of-file to a terminal after an unfinished line', async () => {
    expect((await cli('run --pty wc -c', { input: 'abc' })).stdout).toBe('abc3\r\n');
  });

  it('supports --pty and --json', async () => {
    expect((await cli('run --pty --cols 99 stty size')).stdout).toBe('24 99\r\n');
    const lines = (await cli('run --json echo hi')).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines).toMatchObject([
      { stream: 'stdout', offset: 0, data: btoa('hi\n') },
      { outcome: { exitCode: 0 } },
    ]);
  });
});

describe('the session commands', () => {
  it('drive a shell by name, id and id prefix', async () => {
    const { stdout } = await cli('start -n shell --clean', { env: { SHELL: '/bin/sh' } });
    expect(stdout).toMatch(/^term_[0-9a-f]{32}\n$/);
    const id = stdout.trim();
    expect(await cli('send --regex', '\\d\\d\\n', 'shell', 'echo', '$((6*7))')).toMatchObject({
      status: 0,
      stdout: '42\n\n',
    });
    await cli('send --match waiting', id, `sh -c 'echo waiting; exec sleep 600'`);
    expect((await cli('wait --match never --timeout 50ms', id.slice(0, 12))).status).toBe(124);
    expect(await cli('signal', id.slice(5, 13), 'TERM')).toMatchObject({ status: 0, stdout: '' });
    await cli('send shell --no-enter', 'exit');
    await cli('send shell -k space -k 9 -k enter');
    expect((await cli('wait shell')).status).toBe(9);
    expect((await cli('logs shell')).stdout).toContain('42\n');
    expect((await cli('logs --raw shell')).stdout).toContain('42\r\n');
    expect((await cli('events shell')).stdout).toMatch(
      /1 {2}created.*\n.*2 {2}running.*\n[^]* {2}exited {2}\{"exitCode":9.*\n$/,
    );
    expect((await cli('events')).stdout).toMatch(new RegExp(`${id.slice(0, 13)} +\\d+ +exited`));
    expect((await json('close --json shell')).session.lifecycle).toBe('closed');
    expect((await cli('close shell')).status).toBe(0);
    expect(await cli('rm shell nothing')).toMatchObject({
      status: 1,
      stderr: 'holdfast: There is no session "nothing". See "holdfast ls".\n',
    });
    expect(await cli('wait shell')).toMatchObject({
      status: 125,
      stderr: expect.stringContaining('no session "shell"'),
    });
  });

  it('follow the output and the events until the end, and read the tail', async () => {
    await cli('start -n piped --no-pty -c', 'echo first; cat; echo bad >&2');
    const [logs, text, events] = [
      cli('logs -f piped'),
      cli('logs -f --text --stream stdout piped'),
      cli('events -f --json --after 2 piped'),
    ];
    await cli('send piped --stdin --eof --exit', { input: 'a\rb\nlast' });
    expect(await logs).toMatchObject({ status: 0, stdout: 'first\na\rb\nlast', stderr: 'bad\n' });
    expect((await text).stdout).toBe('first\nb\nlast');
    expect((await cli('logs -n 1 piped')).stdout).toBe('last');
    expect((await cli('logs --from 6 piped')).stdout).toBe('a\rb\nlast');
    await cli('close piped');
    expect(
      (await events).stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).type),
    ).toEqual(['input', 'exited', 'closed']);
  });

  it('escape control sequences when listing sessions', async () => {
    await cli('start -l kind=odd --exit --title', '\x1b[2Jred\nline\x9b', 'false');
    const { stdout } = await cli('ls -l kind=odd');
    expect(stdout).toMatch(
      /^ID +NAME +STATE +AGE +DIRECTORY +COMMAND +TITLE\nterm_\w{8} +- +exited \(1\) +\d+s +\/\S+ +false +\\x1b\[2Jred\\x0aline\\x9b\n$/,
    );
    expect((await json('ls -l kind=odd --json')).sessions).toHaveLength(1);
    expect((await json('--json --owner other ls')).sessions).toEqual([]);
  });

  it('fail a start whose program exits, even with 0, before it is ready', async () => {
    expect(await cli('start --match ready true')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('ended before'),
    });
  });

  it('refuse to close everything from inside a session', async () => {
    const { status, stderr } = await cli(
      'run --',
      process.execPath,
      CLI,
      'down',
      '--close',
      '--home',
      scratch.home,
    );
    expect([status, stderr]).toEqual([2, expect.stringContaining('Detach first')]);
  });

  it('reject an ambiguous id prefix, and call any method', async () => {
    expect(await cli('call nothing.here')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('"invalid_request"'),
    });
    const ids = [];
    while (new Set(ids).size === ids.length)
      ids.push(
        (
          await json('call terminal.start -', { input: '{"argv":["true"]}' })
        ).result.session.sessionId.slice(0, 6),
      );
    expect(await cli('close', ids.at(-1))).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/matches \d+ ids/),
    });
  });
});

describe('every command', () => {
  it('prints help and exits with 0', async () =>
    expect(await cli('agent run --help')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Examples:'),
    }));

  it.each([
    ['start --rows 0 cat', 'Invalid --rows: it must be at least 1.'],
    ['start --rows 5000 cat', '--rows '],
    ['start --cwd /missing cat', '--cwd'],
  ])('names the option, not the param, when the supervisor rejects %j', async (line, text) =>
    expect(await cli(line)).toMatchObject({ status: 1, stderr: expect.stringContaining(text) }),
  );

  it.each([
    ['help strat', "unknown command 'strat'"],
    ['start --name a.b', "'a.b' is invalid. It must be 1 to 63 letters"],
  ])('explains the mistake in the command line %j', async (line, cause) =>
    expect(await cli(line)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) }),
  );

  it('names the key and the line of a mistake in the config file', async () => {
    writeFileSync(scratch.path('bad.yaml'), 'limits:\n  sessions: lots\n');
    const cause = expect.stringContaining('bad.yaml:2: limits.sessions must be');
    expect(await cli('ls --config', scratch.path('bad.yaml'))).toMatchObject({
      status: 1,
      stdout: '',
      stderr: cause,
    });
    expect(await cli('doctor --config', scratch.path('bad.yaml'))).toMatchObject({
      status: 1,
      stdout: cause,
    });
  });
});
