// What a shell's session knows of its processes without /proc.
import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, it } from 'vitest';
import { findProgram } from '../../../src/system/find-program.js';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { inForeground } from '../../support/processes.js';
import { failsWith, INPUT, match, PROMPT, reached } from '../../support/sessions.js';
import { expectWorks, finished } from './shell-support.js';

const stack = sharedStack({ env: { HOLDFAST_PLATFORM: 'portable' }, homeName: 'my state' });

for (const name of ['bash', 'zsh'])
  describeWith(['bash', 'zsh'], `${name} on the portable platform`, () => {
    it('reports the foreground job, and signals only that job', async () => {
      const shell = await stack.shell(name, { profile: 'user', until: PROMPT });
      await failsWith(
        shell.call('terminal.signal', { signal: 'kill', jobOnly: true }),
        'not_found',
      );
      const { commandId } = await shell.exec({ command: 'cd /usr; sleep 600', timeoutMs: 0 });
      await inForeground(shell, 'sleep');
      expect((await shell.call('terminal.inspect', {})).foreground).toMatchObject({
        command: 'sleep 600',
        cwd: '/usr',
      });
      await shell.call('terminal.signal', { signal: 'kill', jobOnly: true });
      expect(await shell.exec({ commandId })).toMatchObject(finished(137));
      await expectWorks(shell);
    });

    it('keeps working in a shell that has replaced itself', async () => {
      const shell = await stack.shell(name);
      for (const next of ['bash --norc', 'zsh -f']) {
        expect(await shell.exec(`exec ${next}`)).toMatchObject(finished(0));
        await expectWorks(shell);
      }
    });

    it('sends a secret to a password prompt, and not to the shell', async () => {
      const shell = await stack.shell(name, { until: PROMPT });
      const secret = { text: 'hunter2', enter: true, secret: true };
      await failsWith(shell.write({ ...secret, force: true }), 'terminal_busy');
      await shell.write({ text: 'read -s word; echo "length ${#word}"', enter: true });
      await reached(shell, INPUT);
      await shell.write(secret);
      await reached(shell, match('length 7'));
    });

    it('runs from a path with spaces', async () => {
      const directory = stack.scratch.path(`my ${name}`);
      mkdirSync(directory);
      symlinkSync(findProgram(name, process.env.PATH), `${directory}/${name}`);
      await expectWorks(await stack.shell(`${directory}/${name}`));
    });
  });
