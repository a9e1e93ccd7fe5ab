import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { EXIT, PROMPT, reached } from '../../support/sessions.js';
import { finished, homeWith, RC_FILES, SHELLS, shellWith } from './shell-support.js';

const stack = sharedStack();

const program = (says) => `#!/bin/sh\necho ${says}\n`;
const TOOLS = {
  'from-login/tool': program('login'),
  'from-login/python': program('shim'),
  'from-caller/tool': program('caller'),
  'from-caller/other': program('other'),
  'from-caller/seq': program('own-seq'),
};
const LOGIN = 'export PATH="$HOME/from-login:$PATH" CHOICE=login FIXED=login\n';

// This suite is first because it restarts the supervisor, which is quicker with few sessions.
describeWith(['bash'], 'a shell that reports its environment', () => {
  it('reports to a restarted supervisor', async () => {
    const shell = await stack.shell('bash', { keepEnvironment: true });
    const made = stack.scratch.path('made');
    await shell.exec({ command: 'export KEPT=1; read -r', until: { kind: 'input' } });
    await stack.restartSupervisor();
    await shell.write({ enter: true, until: PROMPT });
    expect(await shell.exec(`touch ${made}`)).toMatchObject(finished(0));
    await reached(shell, PROMPT);
    expect((await shell.call('terminal.environment', {})).env.KEPT).toBe('1');
  });

  it('is still known after a restart, with what changed while no supervisor ran', async () => {
    const shell = await stack.shell('bash', { keepEnvironment: true });
    const variables = async () => (await shell.call('terminal.environment', {})).env;
    await shell.exec('export STAGE=before');
    await stack.restartSupervisor();
    expect((await variables()).STAGE).toBe('before');
    const command = 'until [ -e go ]; do sleep 0.02; done; export STAGE=meanwhile';
    const { commandId } = await shell.exec({ command, timeoutMs: 0 });
    await stack.killSupervisor();
    writeFileSync(`${stack.scratch.user}/go`, '');
    const output = () => readFileSync(`${stack.directoryOf(shell)}/stdout.0`, 'utf8');
    await expect.poll(output).toMatch(new RegExp(`;D;0;[^\x07]*${commandId}[^]*;A;`));
    await stack.startSupervisor();
    expect((await variables()).STAGE).toBe('meanwhile');
  });

  it('writes no file in place of a pipe that is gone', async () => {
    const shell = await stack.shell('bash', { keepEnvironment: true });
    const { output } = await shell.exec(
      'pipe=${__holdfast%/*}/environment; rm "$pipe"; echo "$pipe"',
    );
    await shell.exec('true');
    expect(existsSync(output.trim())).toBe(false);
  });

  it('reports only its directory without keepEnvironment', async () => {
    const shell = await stack.shell('bash');
    await shell.exec('cd /usr');
    const { cwd, env } = await shell.call('terminal.environment', {});
    expect([cwd, env]).toEqual(['/usr', undefined]);
  });
});

for (const name of SHELLS) {
  const loginFile = { bash: '.profile', zsh: '.zprofile' }[name] ?? RC_FILES[name];

  /** What the command prints in an interactive shell, and when the shell is started for it alone. */
  async function printed(command, paramsFor) {
    const home = homeWith(stack, { ...TOOLS, [loginFile]: LOGIN });
    const { callerEnv, ...rest } = paramsFor(home);
    const params = { profile: 'user', callerEnv: { HOME: home, ...callerEnv }, ...rest };
    const once = await stack.shell(name, { ...params, command, pty: false, until: EXIT });
    const { output } = await (await stack.shell(name, params)).exec(command);
    expect((await once.read()).text).toBe(output);
    return output.replaceAll(home, '~');
  }

  describeWith([name, 'python3'], `the environment of ${name}`, () => {
    it("lets the login files win over the caller's variables, and env over both", async () => {
      expect(
        await printed(
          'tool; other; seq; echo $CHOICE $FIXED $KEPT; env | grep HOLDFAST_ENV',
          (home) => ({
            callerEnv: {
              PATH: `${home}/from-caller:/usr/bin:/bin`,
              CHOICE: 'caller',
              KEPT: 'kept',
            },
            env: { FIXED: 'explicit' },
          }),
        ),
      ).toBe('login\nother\nown-seq\nlogin explicit kept\n');
      expect(
        await printed('tool', (home) => ({ env: { PATH: `${home}/from-caller:/usr/bin` } })),
      ).toBe('caller\n');
    });

    it("keeps the caller's virtualenv ahead of what the login files add", async () => {
      const command = 'python -c "import sys; print(sys.prefix)"; tool';
      expect(
        await printed(command, (home) => {
          execFileSync('python3', ['-m', 'venv', '--without-pip', `${home}/my env`]);
          return {
            callerEnv: { VIRTUAL_ENV: `${home}/my env`, PATH: `${home}/my env/bin:/usr/bin:/bin` },
          };
        }),
      ).toBe('~/my env\nlogin\n');
      expect(
        await printed('tool', (home) => ({
          callerEnv: { CONDA_PREFIX: `${home}/not-active`, PATH: '/usr/bin:/bin' },
        })),
      ).toBe('login\n');
    });

    it("drops the login files' other variables with onlyEnv", async () => {
      const command = 'echo "<$CHOICE> <$FIXED> <$TERM>"';
      expect(await printed(command, () => ({ env: { FIXED: 'explicit' }, onlyEnv: true }))).toBe(
        '<> <explicit> <xterm-256color>\n',
      );
    });

    it('is reported, with the directory, after commands that are run or typed', async () => {
      const shell = await shellWith(stack, name, 'export FROM_RC=1', { keepEnvironment: true });
      const current = () => shell.call('terminal.environment', {});
      expect(await current()).toMatchObject({ cwd: shell.home, env: { FROM_RC: '1' } });
      await shell.exec(`cd /usr; export ODD='a=b\né' LONG=${'x'.repeat(100_000)}`);
      const { cwd, env } = await current();
      expect([cwd, env.ODD, env.LONG.length]).toEqual(['/usr', 'a=b\né', 100_000]);
      expect(Object.keys(env).filter((each) => /holdfast|PAGER/i.test(each))).toEqual([]);
      await shell.write({ text: 'export TYPED=yes', enter: true, until: PROMPT });
      await shell.exec({ command: 'sleep 600', cwd: '/', until: { kind: 'started' } });
      expect(await current()).toMatchObject({ cwd: '/usr', env: { TYPED: 'yes' } });
    });

    it('survives a command that ends the shell, and never reaches the disk', async () => {
      const secret = `secret-of-${name}`;
      const shell = await shellWith(stack, name, '', { keepEnvironment: true, env: { secret } });
      await shell.exec('cd /usr; export EARLIER=1');
      await shell.exec(
        `export LAST=1; ${{ fish: 'exit 3', dash: 'set -e; false' }[name] ?? 'set -eu; echo $missing'}`,
      );
      await shell.wait(EXIT);
      const { cwd, env } = await shell.call('terminal.environment', {});
      expect([cwd, env.EARLIER, env.secret, env.PAGER]).toEqual(['/usr', '1', secret, undefined]);
      // zsh runs no trap when it ends that way.
      expect(env.LAST).toBe(name === 'zsh' ? undefined : '1');
      expect(spawnSync('grep', ['-rl', secret, stack.scratch.home]).status).toBe(1);
    });
  });
}
