import { existsSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { describeIf, describeWith } from '../../support/needs.js';
import { inForeground } from '../../support/processes.js';
import { failsWith, match, PROMPT, reached } from '../../support/sessions.js';
import { describeShells, expectWorks, finished, shellWith } from './shell-support.js';

const stack = sharedStack();

const linesOf = (shell, file) =>
  readFileSync(`${shell.home}/${file}`, 'utf8').split('\n').slice(0, -1);

async function type(shell, text) {
  await reached(shell, PROMPT);
  const { outcome } = await shell.write({ text, enter: true, until: PROMPT });
  expect(outcome.kind).toBe('condition_met');
}

async function interrupted(shell) {
  const { commandId } = await shell.exec({
    command: 'echo begun; sleep 600',
    until: match('begun'),
  });
  await inForeground(shell, 'sleep');
  await shell.write({ keys: ['ctrl+c'] });
  expect(await shell.exec({ commandId })).toMatchObject(finished(130));
}

/** Alternates execs and typed commands, with editing keys between them. */
async function expectSharedUse(shell) {
  for (let round = 0; round < 2; round++) {
    await expectWorks(shell);
    await type(shell, `echo typed${round} >>typed`);
    await shell.write({ keys: ['arrow_up', 'arrow_down'] });
    await expectWorks(shell);
    await reached(shell, PROMPT);
    await shell.write('ech');
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await shell.write({ keys: ['ctrl+w'] });
    await interrupted(shell);
  }
  expect(linesOf(shell, 'typed')).toEqual(['typed0', 'typed1']);
}

describeShells(['starship', 'direnv', 'tmux'], 'a real set-up', (name, program) => {
  const open = (rc, params) => shellWith(stack, name, rc, { program, ...params });
  const hook = (command) => (name === 'fish' ? `${command} | source` : `eval "$(${command})"`);

  if (name !== 'dash') {
    it('works with starship and direnv, which see each exit code and directory', async () => {
      const shell = await open(`${hook(`starship init ${name}`)}\n${hook(`direnv hook ${name}`)}`, {
        keepEnvironment: true,
        files: {
          '.config/starship.toml':
            'format = "$directory\\n$status> "\n[status]\ndisabled = false\nformat = "status=$status"\n',
          'project/.envrc': 'export FROM_DIRENV=yes\n',
        },
      });
      await expectSharedUse(shell);
      await shell.exec('sh -c "exit 23"');
      await reached(shell, match('status=23'));
      expect(await shell.exec('direnv allow project; cd project')).toMatchObject(finished(0));
      expect((await shell.call('terminal.environment', {})).env.FROM_DIRENV).toBe('yes');
      expect(await shell.exec('echo $FROM_DIRENV')).toMatchObject(finished(0, 'yes\n'));
    });
  }

  it('works in another shell that a start-up file starts in its place', async () => {
    const shell = await open('exec zsh -f', { env: { FIXED: 'explicit' } });
    if (name !== 'fish') {
      expect(
        await shell.exec('echo $FIXED; env | grep -e HOLDFAST_ENV -e HOLDFAST_RESTORE'),
      ).toMatchObject(finished(1, 'explicit\n'));
    }
    await expectSharedUse(shell);
  });

  // These mostly wait for timeouts.
  it.concurrent.each(['exec tmux', 'tmux'])(
    'names a start-up file that runs "%s"',
    async (line) => {
      const rc = `test -z "$TMUX" && ${line} -S "$HOME/tmux" -f /dev/null new sh`;
      const shell = await open(rc);
      const error = await shell.exec({ command: 'touch ran', timeoutMs: 60_000 }).catch((e) => e);
      expect(error.message).toMatch(/start-up files .*"tmux/);
      expect(existsSync(`${shell.home}/ran`)).toBe(false);
      await shell.close();
    },
  );

  it.concurrent('reports the outcome of a nested command under tmux as unknown', async () => {
    const shell = await open('');
    await shell.exec({
      command: `tmux -S "$HOME/tmux" -f /dev/null new "PS1=inner-'>' sh"`,
      until: match('inner->'),
    });
    await failsWith(
      shell.exec({ command: 'echo once >>runs', nested: true }),
      'unsupported',
      'outcome is unknown',
    );
    expect(linesOf(shell, 'runs')).toEqual(['once']);
    await shell.close();
  });
});

const SHARED = {
  'zsh-autosuggestions': '/usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh',
  'zsh-syntax-highlighting': '/usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh',
  'zsh-theme-powerlevel9k': '/usr/share/powerlevel9k/powerlevel9k.zsh-theme',
  liquidprompt: '/usr/share/liquidprompt/liquidprompt',
  'bash-completion': '/usr/share/bash-completion/bash_completion',
};

describeIf(
  Object.values(SHARED).every(existsSync),
  Object.keys(SHARED).join(', '),
  'plugins',
  () => {
    const sourcing = (...names) => names.map((each) => `source ${SHARED[each]}`).join('\n');

    it.each([
      ['zsh', ['zsh-autosuggestions', 'zsh-syntax-highlighting', 'zsh-theme-powerlevel9k']],
      ['zsh', ['liquidprompt']],
      ['bash', ['liquidprompt', 'bash-completion']],
    ])('work in %s: %s', async (name, plugins) => {
      const first = name === 'zsh' ? 'bindkey -e; autoload -U compinit; compinit -u' : '';
      await expectSharedUse(await shellWith(stack, name, `${first}\n${sourcing(...plugins)}`));
    });
  },
);

describeWith(['bash', 'zsh'], "the user's own hooks", () => {
  const PREEXEC = `before() { [[ $armed ]] || return 0; armed=; echo "$BASH_COMMAND" >>~/log; }`;
  const FROM_HISTORY = `before() { [[ $armed ]] || return 0; armed=; history 1 | cut -c8- >>~/log; }`;
  const ARMED_LAST = "PROMPT_COMMAND='echo $? >>~/statuses; armed=1'; trap before DEBUG";

  it.each([
    ['at once', `${PREEXEC}\n${ARMED_LAST}`],
    ['and reads the history', `${FROM_HISTORY}\n${ARMED_LAST}`],
    [
      'at the first prompt',
      `${PREEXEC}\nPROMPT_COMMAND='trap before DEBUG; PROMPT_COMMAND="echo \\$? >>~/statuses; armed=1"; echo 0 >~/statuses; armed=1'`,
    ],
  ])("see each of bash's commands, with a DEBUG trap that is set %s", async (_, rc) => {
    const shell = await shellWith(stack, 'bash', rc);
    await type(shell, 'echo 1');
    await type(shell, 'sh -c "exit 2"');
    await expectWorks(shell);
    await type(shell, 'echo 3');
    await interrupted(shell);
    await type(shell, 'echo 4');
    expect(await shell.exec('exit 9')).toMatchObject(finished(9, ''));
    await reached(shell, PROMPT);
    await shell.write('echo');
    await failsWith(shell.exec('true'), 'terminal_busy', 'Half a line');
    await type(shell, ' 5');
    const trigger = '\\. "$__holdfast"';
    expect(linesOf(shell, 'log').map((line) => line.trim())).toEqual([
      'echo 1',
      'sh -c "exit 2"',
      trigger,
      'echo 3',
      trigger,
      'echo 4',
      trigger,
      'echo 5',
    ]);
    expect(linesOf(shell, 'statuses').slice(0, 7).join()).toBe('0,0,2,7,0,130,0');
    const { commands } = await shell.call('terminal.inspect', {});
    expect(
      commands.filter(({ caller }) => !caller).map((each) => [each.command, each.exitCode]),
    ).toEqual([
      ['echo 1', 0],
      ['sh -c "exit 2"', 2],
      ['echo 3', 0],
      ['echo 4', 0],
      ['echo 5', 0],
    ]);
    expect((await shell.exec('history')).output).not.toContain('holdfast');
  });

  it("keep bash's ERR trap out of functions or subshells", async () => {
    const shell = await stack.shell('bash');
    const command = 'x=$(false; echo value); f() { false; :; }; f; echo $x; false; :';
    for (const first of ["trap 'echo failed' ERR; ", ''])
      expect(await shell.exec(first + command)).toMatchObject(finished(0, 'value\nfailed\n'));
  });

  it('see the next command when the trap comes from a command', async () => {
    const shell = await shellWith(stack, 'bash', PREEXEC);
    await shell.exec(ARMED_LAST);
    await type(shell, 'echo 1');
    expect(linesOf(shell, 'log')).toEqual(['echo 1']);
  });

  it.each(['bash', 'zsh'])('are unchanged after a command, in %s', async (name) => {
    const shell = await shellWith(
      stack,
      name,
      "function exit { echo bye; }; trap 'echo failed' ERR; trap 'echo stopped' INT",
    );
    const state = async (file) => {
      await type(shell, `{ trap; typeset -f exit; env | grep -v '^_='; } >${file}`);
      return linesOf(shell, file);
    };
    const before = await state('before');
    for (const command of ['true', 'false', 'exit 3']) await shell.exec(command);
    expect(await state('after')).toEqual(before);
  });

  it('do not keep the hooks from loading when .zshrc replaces their list, or has global aliases', async () => {
    const shell = await shellWith(
      stack,
      'zsh',
      "export FIXED=rc; precmd_functions=(); alias -g A='| head' C='| wc' L='| less' ZERR=x",
      { env: { FIXED: 'explicit' } },
    );
    await type(shell, 'echo $FIXED >fixed');
    expect(linesOf(shell, 'fixed')).toEqual(['explicit']);
    expect((await shell.call('terminal.inspect', {})).commands).toHaveLength(1);
    await expectSharedUse(shell);
  });
});
