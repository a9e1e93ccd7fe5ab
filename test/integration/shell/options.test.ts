import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { inForeground } from '../../support/processes.js';
import { failsWith, match, PROMPT, reached } from '../../support/sessions.js';
import { expectWorks, finished, SHELLS, shellWith } from './shell-support.js';

const stack = sharedStack();

for (const name of SHELLS) {
  describeWith([name], `exec in ${name}`, () => {
    it('runs a command in another directory, and leaves the shell where it was', async () => {
      const shell = await shellWith(stack, name, name === 'fish' ? '' : 'CDPATH=/');
      const { home } = shell;
      for (const directory of ["it's $here", 'usr', '-']) mkdirSync(`${home}/${directory}`);
      for (const [cwd, shown] of [
        ["it's $here", `${home}/it's $here`],
        ['usr', `${home}/usr`],
        ['-', `${home}/-`],
        ['~/usr', `${home}/usr`],
        ['/usr', '/usr'],
      ]) {
        expect(await shell.exec({ command: 'pwd; cd /; false', cwd })).toMatchObject({
          ...finished(1, `${shown}\n`),
          cwd: home,
        });
      }
      const missing = await shell.exec({ command: 'touch made', cwd: 'missing' });
      expect(missing.exitCode).toBeGreaterThan(0);
      expect(missing.output).toContain('missing');
      expect(existsSync(`${home}/made`)).toBe(false);
      const { commandId } = await shell.exec({
        ...{ command: 'echo begun; sleep 600', cwd: '/usr' },
        until: match('begun'),
      });
      await inForeground(shell, 'sleep');
      await shell.signal('interrupt');
      expect(await shell.exec({ commandId })).toMatchObject(finished(130));
      expect((await shell.exec('pwd')).output).toBe(`${home}\n`);
    });

    it('runs queued commands in order, and never one that has timed out', async () => {
      const shell = await shellWith(stack, name, '');
      const gate = `sh -c 'echo begun; until [ -e go ]; do sleep 0.02; done'`;
      await shell.exec({ command: gate, until: match('begun') });
      const queued = (text, timeoutMs = 60_000) =>
        shell.exec({ command: `echo ${text} >>order`, queue: true, timeoutMs });
      const all = Promise.all([1, 2, 3, 4].map((each) => queued(each)));
      await failsWith(queued('late', 300), 'terminal_busy', 'is running');
      await stack.sh(`touch "${shell.home}/go"`);
      expect((await all).map(({ exitCode }) => exitCode)).toEqual([0, 0, 0, 0]);
      expect((await queued(5)).exitCode).toBe(0);
      expect(readFileSync(`${shell.home}/order`, 'utf8')).toBe('1\n2\n3\n4\n5\n');
    });

    it('does not send the shell a signal that is meant for a job', async () => {
      const shell = await shellWith(stack, name, '');
      const kill = () => shell.signal('kill', { jobOnly: true });
      await shell.exec('true');
      await failsWith(kill(), 'not_found', 'Nothing is running');
      for (let ms = 0; ms < 20; ms++) {
        const { commandId } = await shell.exec({
          command: `sleep 0.0${String(ms).padStart(2, '0')}`,
          until: { kind: 'started' },
        });
        await kill().catch((error) => expect(error.code).toBe('not_found'));
        expect((await shell.exec({ commandId })).session.lifecycle).toBe('running');
      }
      const { commandId } = await shell.exec({ command: 'sleep 600', until: { kind: 'started' } });
      await kill();
      expect(await shell.exec({ commandId })).toMatchObject(finished(137));
      const reading = await shell.exec('read line');
      await failsWith(kill(), 'unsupported', 'its own process');
      await shell.signal('interrupt', { jobOnly: true });
      await shell.exec({ commandId: reading.commandId });
      await expectWorks(shell);
    });

    if (name === 'fish') return;
    const pipefail = name === 'dash' ? '' : 'o pipefail';
    const OPTIONS = name === 'zsh' ? 'setopt' : 'set +o';

    it('limits options such as set -e to the command that sets them', async () => {
      const shell = await stack.shell(name);
      const before = (await shell.exec(OPTIONS)).output;
      for (const command of [
        `set -eu${pipefail}; true`,
        `set -aCeux${pipefail}; true`,
        'set -v; set -o noglob',
        ...(name === 'dash'
          ? []
          : [
              `set -${name === 'bash' ? 'E' : ''}eux${pipefail}; false`,
              `set -ux${pipefail}; exit 3`,
            ]),
      ]) {
        await shell.exec(command);
        expect(await shell.exec('seq 100000 | head -1 && echo OK')).toMatchObject(
          finished(0, '1\nOK\n'),
        );
        expect((await shell.exec(OPTIONS)).output).toBe(before);
      }
      const { commandId } = await shell.exec({
        command: `set -ux${pipefail}; sh -c 'echo $((6*7)); exec sleep 600'`,
        until: match('42'),
      });
      await inForeground(shell, 'sleep');
      await shell.signal('interrupt');
      await shell.exec({ commandId });
      expect((await shell.exec(OPTIONS)).output).toBe(before);
    });

    it('keeps the options that the start-up files set, for execs and for typed commands', async () => {
      const shell = await shellWith(stack, name, `set -Cu${pipefail}`);
      const typedOptions = async (file) => {
        await reached(shell, PROMPT);
        await shell.write({ text: `${OPTIONS} >${file}`, enter: true, until: PROMPT });
        return readFileSync(`${shell.home}/${file}`, 'utf8');
      };
      const before = await typedOptions('before');
      expect((await shell.exec('echo x >before')).exitCode).toBeGreaterThan(0);
      expect((await shell.exec('echo "$missing"')).exitCode).toBeGreaterThan(0);
      await shell.exec(`set +Cu${pipefail}`);
      expect(await typedOptions('after')).toBe(before);
    });

    it('limits options to their command in a nested shell, and accepts cwd there', async () => {
      const shell = await stack.shell('bash');
      await shell.exec(`${name} ${{ bash: '--norc', zsh: '-f', dash: '' }[name]} -i`);
      const nested = (command, params) => shell.exec({ command, nested: true, ...params });
      await nested(`cd /; set -eu${pipefail}; true`);
      expect(await nested('false; seq 100000 | head -1 && echo "OK$missing"')).toMatchObject(
        finished(0, '1\nOK\n'),
      );
      expect(await nested('pwd', { cwd: 'usr' })).toMatchObject({
        ...finished(0, '/usr\n'),
        cwd: '/',
      });
    });
  });
}

// These mostly wait for timeouts.
describe.concurrent('exec', () => {
  it('withdraws a command that its shell does not start, so that it never runs later', async () => {
    const shell = await stack.shell();
    await shell.exec('true');
    await reached(shell, PROMPT);
    process.kill(shell.facts.pid, 'SIGSTOP');
    const made = stack.scratch.path('late');
    await failsWith(shell.exec(`touch ${made}`), 'terminal_busy', 'did not start');
    process.kill(shell.facts.pid, 'SIGCONT');
    await reached(shell, match('No such file'));
    await expectWorks(shell);
    expect(existsSync(made)).toBe(false);
  });

  it("keeps its queue position across the SDK's repeated calls", async () => {
    const shell = await shellWith(stack, 'bash', '');
    await shell.exec({ command: 'sleep 12', until: { kind: 'started' } });
    const queued = (text, timeoutMs) =>
      shell.exec({ command: `echo ${text} >>order`, queue: true, timeoutMs });
    const first = queued(1, 60_000);
    await failsWith(queued('late', 4000), 'terminal_busy');
    await Promise.all([first, queued(2, 60_000)]);
    expect(readFileSync(`${shell.home}/order`, 'utf8')).toBe('1\n2\n');
  });
});
