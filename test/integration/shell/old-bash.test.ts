// macOS's /bin/bash is 3.2, and its /bin/sh is that under another name. Elsewhere, OLD_BASH can name one.
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findProgram } from '../../../src/system/find-program.js';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { EXIT } from '../../support/sessions.js';
import { expectWorks, finished } from './shell-support.js';

const stack = sharedStack();

const BASH = findProgram('bash', process.env.PATH);
const OLD_BASH = process.env.OLD_BASH ?? (process.platform === 'darwin' ? '/bin/bash' : undefined);

/** A directory with a copy of bash that is labelled as that version. */
function bashLabelled(version) {
  const directory = mkdtempSync(stack.scratch.path('bin-'));
  const program = readFileSync(BASH, 'latin1').replace(/(?<=@\(#\)Bash version )\d\.\d/g, version);
  writeFileSync(`${directory}/bash`, program, { encoding: 'latin1', mode: 0o755 });
  return directory;
}

describeWith(['bash'], 'the default shell', () => {
  it('skips an old bash only for an interactive session that names no shell', async () => {
    const old = bashLabelled('3.2');
    const env = { PATH: `${old}:${process.env.PATH}` };
    const shellOf = async (params) =>
      (await stack.client.start({ profile: 'clean', env, ...params })).facts.shell;
    expect(await shellOf({})).not.toBe(`${old}/bash`);
    expect(await shellOf({ shell: 'bash' })).toBe(`${old}/bash`);
    expect(await shellOf({ command: 'true', until: EXIT })).toBe(`${old}/bash`);
  });
});

describe.each([BASH, OLD_BASH].filter(Boolean))('exec in %s', (program) => {
  it('survives exit, with and without a trap on interrupts', async () => {
    const shell = await stack.shell(program);
    expect(await shell.exec('exit 3\necho NO')).toMatchObject(finished(3, ''));
    await shell.exec("trap 'echo trapped' INT");
    expect(await shell.exec('exit 4\necho NO')).toMatchObject(finished(4, ''));
    expect((await shell.exec('trap -p INT')).output).toContain('echo trapped');
    await expectWorks(shell);
  });

  it.each(['clean', 'user'])(
    'works when it is started as sh, with the %s profile',
    async (profile) => {
      const home = mkdtempSync(stack.scratch.path(`${basename(program)}-`));
      mkdirSync(`${home}/bin`);
      symlinkSync(program, `${home}/bin/sh`);
      const shell = await stack.shell(`${home}/bin/sh`, { profile, cols: 40, env: { HOME: home } });
      expect(await shell.exec('kept=1; false')).toMatchObject(finished(1, ''));
      expect((await shell.exec("echo 'unclosed")).exitCode).toBeGreaterThan(0);
      expect(await shell.exec('exec 3>&1')).toMatchObject(finished(0, ''));
      expect(await shell.exec('echo "$kept $PAGER" >&3')).toMatchObject(finished(0, '1 cat\n'));
      await expectWorks(shell);
    },
  );
});
