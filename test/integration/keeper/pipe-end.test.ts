// kqueue never reports that a named pipe's last writer has closed it, so nothing may wait for that.
import { closeSync, readFileSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { DiskBackpressure } from '../../../src/keeper/daemon/disk-backpressure.js';
import { closePipes, namedPipes } from '../../../src/keeper/daemon/make-pipes.js';
import { OutputRecorder } from '../../../src/keeper/daemon/output-recorder.js';
import { LogWriter } from '../../../src/store/log-writer.js';
import { sharedStack } from '../../support/fixtures.js';
import { inDirectory } from '../../support/directories.js';
import { describeWith } from '../../support/needs.js';
import { EXIT, outputOf } from '../../support/sessions.js';

it("a keeper reads its child's last output and EOF without any event loop notification", () =>
  inDirectory(async (directory) => {
    const { stdout, ...others } = await namedPipes(directory);
    const log = new LogWriter(directory, 'stdout', 1 << 20, { rows: 1, cols: 1 });
    const source = { fd: stdout.read, watch: () => new Socket() };
    const recorder = new OutputRecorder(source, log, new DiskBackpressure(() => {}), () => {});
    const ended = recorder.ended().then(() => 'ended');
    expect(await Promise.race([ended, sleep(100, 'open')])).toBe('open');
    writeSync(stdout.write, 'late');
    closeSync(stdout.write);
    await ended;
    expect([recorder.finish(), readFileSync(`${directory}/stdout.0`, 'utf8')]).toEqual([
      true,
      'late',
    ]);
    closeSync(stdout.read);
    closePipes(others);
  }));

describe('on the portable platform', () => {
  const stack = sharedStack({ env: { HOLDFAST_PLATFORM: 'portable' } });

  /** Counts its stdin. On macOS such a program would never see EOF on a named pipe. */
  const COUNT = `
    const { dev } = fs.fstatSync(0);
    const named = fs.fstatSync(0).isFIFO() && dev === fs.statSync(".").dev;
    let count = 0;
    process.stdin.on("data", (bytes) => (count += bytes.length));
    process.stdin.on("end", () => console.log(named ? "would hang" : count));`;

  it("a program sees the end of its session's stdin, after more than the kernel holds", async () => {
    const argv = [process.execPath, '-e', COUNT];
    const session = await stack.client.start({ argv, pty: false, cwd: stack.scratch.user });
    for (let count = 0; count < 4; count++) await session.write({ data: Buffer.alloc(200_000) });
    await session.write({ eof: true, until: EXIT });
    expect(String(await outputOf(session))).toBe('800000\n');
  });

  it('input to a program that has closed its stdin is reported as discarded', async () => {
    const session = await stack.sh('exec <&-; echo ready; sleep 600', { pty: false });
    await session.write('unread');
    await expect
      .poll(() => session.write('more').catch(({ code }) => code))
      .toBe('invalid_lifecycle');
  });

  for (const name of ['bash', 'zsh'])
    describeWith([name], `in ${name}`, () => {
      it("a command sees the end of its piped stdin, and the shell keeps the command's variables", async () => {
        const shell = await stack.shell(name);
        const command = `read first; '${process.execPath}' -e '${COUNT}'`;
        const { commandId } = await shell.exec({ command, stdin: 'pipe', timeoutMs: 0 });
        await shell.call('terminal.stdin', { commandId, text: 'one\nabc', eof: true });
        expect(await shell.exec({ commandId })).toMatchObject({ exitCode: 0, output: '3\n' });
        expect((await shell.exec('echo $first')).output).toBe('one\n');
      });
    });
});
