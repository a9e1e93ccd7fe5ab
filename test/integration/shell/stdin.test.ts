import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, runProgram, sharedStack } from '../../support/fixtures.js';
import { CLI } from '../../support/scratch.js';
import { EXIT, expectSameBytes, failsWith, match } from '../../support/sessions.js';
import { describeShells, expectWorks, finished, shellWith } from './shell-support.js';

const stack = sharedStack();

/** A shell line, in which `hf` is the CLI. */
function script(line, options) {
  const hf = `hf() { c=$1; shift; '${process.execPath}' '${CLI}' $c --nats ${stack.nats.url} "$@"; }`;
  return runProgram('sh', ['-c', `${hf}; ${line}`], { env: stack.scratch.env, ...options });
}

describeShells([], "a command's piped stdin", (name, program) => {
  it('passes any bytes unchanged and without echo, and keeps unread bytes from the shell', async () => {
    const shell = await shellWith(stack, name, '', { program });
    const bytes = randomBytes(3 << 20);
    writeFileSync(`${shell.home}/given`, bytes);
    const options = { cwd: shell.home };
    expect(await script(`cat given | hf exec ${shell.id} 'cat >got'`, options)).toMatchObject({
      status: 0,
      stdout: '',
      stderr: '',
    });
    expectSameBytes(readFileSync(`${shell.home}/got`), bytes);
    expect(await script(`yes 'touch ran' | hf exec ${shell.id} 'head -n 1'`)).toMatchObject({
      status: 0,
      stdout: 'touch ran\n',
    });
    await expectWorks(shell);
    expect(readdirSync(shell.home)).not.toContain('ran');
  });
});

describe('holdfast exec', () => {
  it('accepts as stdin a file, a slow pipe, an empty pipe and a socket from Node', async () => {
    const { id } = await stack.shell();
    writeFileSync(stack.scratch.path('two'), 'a\nb\n');
    for (const [line, stdout, input] of [
      [`hf exec ${id} 'wc -l' <${stack.scratch.path('two')}`, '2\n'],
      [`(sleep 2; echo late) | hf exec ${id} 'read word; echo "<$word>"'`, '<late>\n'],
      [`seq 2 | hf exec ${id} 'sleep 0.3; wc -l </dev/stdin'`, '2\n'],
      [`seq 2 | while read n; do hf exec ${id} "echo n$n"; done`, 'n1\nn2\n'],
      [`echo abc | hf exec ${id} 'node -e "process.stdin.pipe(process.stdout)"'`, 'abc\n'],
      [`true | hf exec ${id} 'wc -c'`, '0\n'],
      [`hf exec ${id} 'wc -c'`, '3\n', 'abc'],
      [`hf exec ${id} --stdin 'wc -c'`, '0\n'],
      [`echo unused | hf exec ${id} --no-input 'wc -c'`, '0\n'],
    ])
      expect(await script(line, { input }), line).toMatchObject({ status: 0, stdout, stderr: '' });
  });

  it('does not pass an empty pipe to a shell that replaces this one', async () => {
    const shell = await stack.shell();
    expect((await script(`true | hf exec ${shell.id} 'exec bash --norc'`)).status).toBe(0);
    await expectWorks(shell);
  });

  it.each(['x=$(sleep 600)', 'while :; do :; done'])(
    'ends "%s" when it is terminated',
    async (command) => {
      const shell = await stack.shell();
      const running = holdfast(stack.scratch, [
        'exec',
        '--nats',
        stack.nats.url,
        shell.id,
        `echo begun; ${command}`,
      ]);
      await once(running.child.stdout, 'data');
      running.child.kill('SIGTERM');
      expect((await running).status).toBeOneOf([130, 143]);
      await expectWorks(shell);
    },
  );

  it('does not wait for a pipe that stays open, and warns when it closes a pipe early', async () => {
    const { id } = await stack.shell();
    const fifo = stack.scratch.path('idle');
    expect(await script(`mkfifo ${fifo}; hf exec ${id} 'echo ran' <>${fifo}`)).toMatchObject({
      status: 0,
      stdout: 'ran\n',
    });
    expect(await script(`yes | hf exec ${id} --timeout 6s 'read a; sleep 600'`)).toMatchObject({
      status: 124,
      stderr: expect.stringContaining('closed before all the input'),
    });
  });

  it('starts a session from a shell, and runs a command elsewhere', async () => {
    const cli = (command, ...args) =>
      holdfast(stack.scratch, [command, '--nats', stack.nats.url, ...args]);
    await cli('start', '--name', 'base', '--keep-env', '--clean');
    await cli('exec', 'base', 'cd /usr; export MINE=1');
    expect((await cli('run', '--from', 'base', '-c', 'echo $MINE $PWD')).stdout).toBe('1 /usr\n');
    expect((await cli('exec', 'base', '--queue', '--cwd', 'bin', 'pwd')).stdout).toBe('/usr/bin\n');
    expect((await cli('signal', 'base', 'KILL', '--job')).stderr).toContain('Nothing is running');
    const plain = await stack.shell();
    expect((await cli('run', '--from', plain.id, '-c', 'true')).stderr).toContain('--keep-env');
    expect((await cli('start', '--from', 'base', '--sandbox', 'offline')).stderr).toContain(
      'the same --sandbox',
    );
  });
});

describe('terminal.stdin', () => {
  it('keeps the pipe open while the supervisor is killed, and rejects input after its end', async () => {
    const shell = await stack.shell();
    const { commandId } = await shell.exec({ command: 'cat', stdin: 'pipe', timeoutMs: 0 });
    const feed = (params) => shell.call('terminal.stdin', { commandId, ...params });
    await feed({ text: 'one\n' });
    await shell.exec({ commandId, until: match('one') });
    await stack.restartSupervisor();
    await feed({ text: 'two\n', eof: true });
    expect(await shell.exec({ commandId })).toMatchObject(finished(0, 'one\ntwo\n'));
    await failsWith(feed({ text: 'x' }), 'not_found');
    await failsWith(shell.exec({ command: 'cat', stdin: 'pipe', nested: true }), 'invalid_request');
    await shell.exec({ command: 'exec true', stdin: 'pipe' });
    expect(await shell.wait(EXIT)).toMatchObject({ exitCode: 0 });
  });
});
