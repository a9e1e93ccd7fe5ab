import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { inForeground } from '../../support/processes.js';
import { EXIT, numbers, PROMPT } from '../../support/sessions.js';

const stack = sharedStack();

const cli = ([command, ...args], options) =>
  holdfast(stack.scratch, [command, '--nats', stack.nats.url, ...args], options);

describe('holdfast exec', () => {
  it("prints a command's full output, exits with its exit code, and forwards an interrupt", async () => {
    const shell = await stack.shell();
    const { id } = shell;
    expect(
      await cli(['exec', id, '--', 'x=3;', 'printf', '"a\\\\nb";', '(exit $x)']),
    ).toMatchObject({ status: 3, stdout: 'a\nb', stderr: '' });
    expect((await cli(['exec', id, 'seq 200000'])).stdout === numbers(200_000)).toBe(true);
    expect(JSON.parse((await cli(['exec', '--json', id, 'echo $x'])).stdout)).toMatchObject({
      exitCode: 0,
      output: '3\n',
    });
    const running = cli(['exec', id, 'echo begun; sleep 600']);
    await once(running.child.stdout, 'data');
    await inForeground(shell, 'sleep');
    running.child.kill('SIGINT');
    expect(await running).toMatchObject({ status: 130, stdout: expect.stringMatching(/^begun\n/) });
    expect(await cli(['exec', 'nothing', 'true'])).toMatchObject({ status: 125 });
  });

  it('leaves a command running if it asks for input or times out, and says how to continue', async () => {
    const { id } = await stack.shell();
    const asked = await cli(['exec', id, 'read -sp "Password: " x; echo "${#x}"']);
    expect(asked).toMatchObject({
      status: 124,
      stdout: 'Password: ',
      stderr: expect.stringContaining('--secret'),
    });
    expect((await cli(['ls'])).stdout).toContain('running (needs input)');
    expect((await cli(['send', id, '--secret', 'hunter2'])).status).toBe(2);
    expect(await cli(['send', id, '--secret', '--prompt'], { input: 'hunter2\n' })).toMatchObject({
      status: 0,
    });
    expect(await cli(['exec', id, '--id', asked.stderr.match(/cmd_\w+/)[0]])).toMatchObject({
      status: 0,
      stdout: 'Password: 7\n',
    });
    expect(await cli(['exec', id, '--timeout', '200ms', 'sleep 600'])).toMatchObject({
      status: 124,
      stderr: expect.stringContaining('still running'),
    });
    expect((await cli(['inspect', id])).stdout).toMatch(
      /State +busy[^]*Foreground +\d+ sleep 600[^]*cmd_\w+ +0 [^]*cmd_\w+ +running/,
    );
  });
});

describe('the commands that read a session', () => {
  it('print its screen, and the lines that match a pattern', async () => {
    const { id } = await stack.sh("seq 30; printf 'x\\033[1my'", { rows: 3, until: EXIT });
    expect((await cli(['screen', id, '--scrollback', '1'])).stdout).toBe('28\n29\n30\nxy\n');
    expect((await cli(['screen', id, '--format', 'ansi'])).stdout).toContain('x\x1b[0;1my');
    expect(await cli(['search', id, '-E', '^[12]0$', '-C', '1'])).toMatchObject({
      status: 0,
      stdout: '    9\n27: 10\n    11\n--\n    19\n67: 20\n    21\n',
    });
    expect(await cli(['search', id, 'absent'])).toMatchObject({ status: 1, stdout: '' });
  });
});

describe('holdfast monitor and lease', () => {
  it('add a monitor, wait for its event and acknowledge it', async () => {
    const shell = await stack.shell('bash', { until: PROMPT });
    const { id } = shell;
    expect((await cli(['monitor', id, '--regex', 'e\\x1b|err\\w+', '--repeat'])).stdout).toBe(
      'mon_1\n',
    );
    const waiting = cli(['monitor', id, '--exists', 'made', '--check-every', '50ms', '--wait']);
    await shell.exec('touch made');
    expect(await waiting).toMatchObject({ status: 0, stdout: '1 mon_2 matched\n' });
    await shell.exec('echo error');
    expect((await cli(['monitor', id, 'events'])).stdout).toBe(
      '1 mon_2 matched\n2 mon_1 matched error\n',
    );
    expect(await cli(['monitor', id, '--wait', '--timeout', '100ms'])).toMatchObject({
      status: 124,
      stdout: '',
    });
    await cli(['monitor', id, 'pause', 'mon_1']);
    expect((await cli(['monitor', id])).stdout).toMatch(/mon_1 +paused +1 +output_matches/);
    expect((await cli(['monitor', id, '--exit', '--input'])).status).toBe(2);
  });

  it("hold a lease in a caller's name", async () => {
    const { id } = await stack.sh('cat');
    expect((await cli(['lease', id, 'acquire', '--as', 'agent:deploy'])).stdout).toMatch(
      /^agent:deploy until /,
    );
    expect(await cli(['send', id, 'x'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('"deploy" holds the lease'),
    });
    expect((await cli(['send', id, 'x', '--as', 'agent:deploy'])).status).toBe(0);
    expect((await cli(['lease', id, 'revoke'])).stdout).toBe('free\n');
  });
});
