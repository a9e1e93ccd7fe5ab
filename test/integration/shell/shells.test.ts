import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import {
  dataOf,
  failsWith,
  INPUT,
  match,
  numbers,
  PROMPT,
  reached,
} from '../../support/sessions.js';
import { inForeground } from '../../support/processes.js';
import { expectWorks, finished, SHELLS } from './shell-support.js';

const stack = sharedStack();

const MENU = `python3 -c '
import sys, termios, tty
before = termios.tcgetattr(0); tty.setcbreak(0)
print("> one\\n  two", flush=True)
key = sys.stdin.read(3); termios.tcsetattr(0, termios.TCSANOW, before)
print("chose", "two" if key[2] == "B" else "one")'`;

for (const name of SHELLS) {
  const fish = name === 'fish';
  const either = (posix, forFish) => (fish ? forFish : posix);
  const open = (params) => stack.shell(name, params);

  describeWith([name, 'python3', 'git', 'less'], `exec in ${name}`, () => {
    it('returns the exit code and output, and keeps the directory, variables, functions and $?', async () => {
      const shell = await open();
      mkdirSync(stack.scratch.path(`${name} dïrectory;x`));
      const cwd = stack.scratch.path(`${name} dïrectory;x`);
      const define = either(
        'kept=1; greet() { echo "hi $1"; }',
        'set kept 1; function greet; echo "hi $argv"; end',
      );
      expect(await shell.exec(`cd '${cwd}'; ${define}`)).toMatchObject({
        ...finished(0, ''),
        cwd,
        truncated: false,
      });
      expect(await shell.exec('greet $kept; printf "a\\tb"; false')).toMatchObject(
        finished(1, 'hi 1\na\tb'),
      );
      expect(await shell.exec(`echo ${either('$?', '$status')}; pwd`)).toMatchObject(
        finished(0, `1\n${cwd}\n`),
      );
      expect(await shell.exec('')).toMatchObject({ status: 'finished', output: '' });
    });

    it('returns stderr too, and never the exit code of the previous command', async () => {
      const shell = await open();
      expect(await shell.exec('echo out; sh -c "echo error >&2; exit 3"')).toMatchObject(
        finished(3, 'out\nerror\n'),
      );
      expect(await shell.exec(either('x=1', 'set x 1'))).toMatchObject(finished(0));
    });

    it('does not blame a command for a background job that stops meanwhile', async () => {
      const shell = await open();
      await shell.exec(
        `sh -c 'while [ ! -e stop-$0 ]; do sleep 0.02; done; rm stop-$0; kill -STOP $$' ${name} &`,
      );
      const command = `sh -c 'touch stop-${name}; while [ -e stop-${name} ]; do sleep 0.02; done; sleep 0.1; read x; exit 7'`;
      const { commandId } = await shell.exec(command);
      await shell.write({ enter: true });
      expect(await shell.exec({ commandId })).toMatchObject(finished(7));
    });

    it('mistakes neither a child shell nor a typed read for its prompt', async () => {
      const shell = await open();
      await shell.exec(either('set -a; PS1="(v) ${PS1-}"', 'true'));
      const { commandId, status } = await shell.exec('sh -i; sh -c "exit 5"');
      expect(status).toBe('needs_input');
      await shell.write({ eof: true });
      expect(await shell.exec({ commandId })).toMatchObject(finished(5));
      await reached(shell, PROMPT);
      expect(
        (await shell.write({ text: 'true\nread x\n', until: [PROMPT, INPUT] })).outcome.index,
      ).toBe(1);
    });

    it('accepts a heredoc, a trailing comment, a trailing & and 100 kB of text', async () => {
      const shell = await open();
      const heredoc = either("cat <<'END'\n\ta $b ! é\nEND", "printf '%s\\n' '\ta $b ! é' |\ncat");
      expect(await shell.exec(heredoc)).toMatchObject(finished(0, '\ta $b ! é\n'));
      expect(await shell.exec("echo one # it's; exit 3")).toMatchObject(finished(0, 'one\n'));
      expect(await shell.exec('sleep 600 &')).toMatchObject(finished(0));
      expect((await shell.exec('jobs')).output).toContain('sleep 600');
      const long = `printf %s '${'x'.repeat(100_000)}' | wc -c`;
      expect(await shell.exec(long)).toMatchObject(finished(0, '100000\n'));
    });

    it.each(["echo 'unclosed", 'echo "unclosed', 'if true', 'echo $(', 'echo )', 'echo a |'])(
      'returns an exit code for the syntax error in %s',
      async (text) => {
        const shell = await open();
        const ran = await shell.exec(text);
        expect(ran.status).toBe('finished');
        expect(ran.exitCode).toBeGreaterThan(0);
        await expectWorks(shell);
      },
    );

    it('still works after a virtualenv, a new prompt and new prompt hooks', async () => {
      const shell = await open();
      const venv = stack.scratch.path(`${name}-venv`);
      execFileSync('python3', ['-m', 'venv', '--without-pip', venv]);
      const changes = [
        either(`. ${venv}/bin/activate`, `source ${venv}/bin/activate.fish`),
        either("PS1='> '", "function fish_prompt; echo '> '; end"),
        either(
          "PROMPT_COMMAND='echo noise'; precmd() { echo noise; }",
          'function noise -e fish_prompt; echo noise; end',
        ),
        either(
          'unset PROMPT_COMMAND PS0 PS1 precmd_functions',
          'functions -e (functions -a | string match "__holdfast*")',
        ),
      ];
      for (const change of changes) {
        expect(await shell.exec(change)).toMatchObject(finished(0, ''));
        await expectWorks(shell);
      }
      expect((await shell.exec('echo $VIRTUAL_ENV')).output).toBe(`${venv}\n`);
    });

    it('ignores a false end mark, even a copy of a real one', async () => {
      const shell = await open();
      await shell.exec('true');
      await reached(shell, PROMPT);
      const copy = stack.scratch.path(`${name}-marks`);
      writeFileSync(copy, (await shell.read({ format: 'raw' })).data);
      const ran = await shell.exec(
        `printf '\\033]133;D;0\\a\\033]133;A\\a'; cat ${copy}; sleep 0.2; sh -c 'echo late; exit 5'`,
      );
      expect(ran).toMatchObject(finished(5, expect.stringMatching(/late\n$/)));
      await expectWorks(shell);
    });

    it('does not append a command to a half-typed one', async () => {
      const shell = await open({ until: PROMPT });
      const made = stack.scratch.path(`${name}-joined`);
      await shell.write(`touch ${made}`);
      await failsWith(shell.exec('echo hi'), 'terminal_busy', 'Half a line');
      await shell.write({ keys: ['ctrl+u'] });
      await expectWorks(shell);
      await shell.write({ text: `touch ${made} 'unclosed`, enter: true });
      await failsWith(shell.exec('echo hi'), 'terminal_busy', 'the rest of a typed command');
      await shell.write({ keys: ['ctrl+c'] });
      await expectWorks(shell);
      const waiting = await shell.exec({ command: 'sleep 0.5', timeoutMs: 200 });
      await shell.write(`touch ${made}`);
      await shell.exec({ commandId: waiting.commandId });
      await failsWith(shell.exec('echo hi'), 'terminal_busy', 'Half a line');
      expect(existsSync(made)).toBe(false);
    });

    it('discards keys and query replies that a program left unread', async () => {
      const shell = await open();
      const gate = stack.scratch.path(`typed-in-${name}`);
      const { commandId } = await shell.exec({
        command: `printf '\\033[6n\\033[c'; echo asked; sh -c 'until [ -e ${gate} ]; do sleep 0.02; done'`,
        until: match('asked'),
      });
      await shell.write('q');
      writeFileSync(gate, '');
      await shell.exec({ commandId });
      await expectWorks(shell);
    });

    it('names the command that is running, whether an exec or typed', async () => {
      const shell = await open();
      const { commandId, status } = await shell.exec({
        command: 'echo begun; sleep 600',
        until: match('begun'),
      });
      expect(status).toBe('running');
      await expect(shell.exec('true')).rejects.toMatchObject({
        code: 'terminal_busy',
        message: expect.stringContaining('sleep 600'),
        details: { commandId },
      });
      await inForeground(shell, 'sleep');
      await shell.write({ keys: ['ctrl+c'] });
      expect(await shell.exec({ commandId })).toMatchObject(finished(130));
      await reached(shell, PROMPT);
      await shell.write({ text: 'sleep 601', enter: true });
      await failsWith(shell.exec('true'), 'terminal_busy', 'sleep 601');
      await inForeground(shell, 'sleep');
      await shell.signal('interrupt');
      await expectWorks(shell);
    });

    it('finishes git log in a long history, and leaves the pager to typed commands', async () => {
      const shell = await open({ env: { PAGER: 'less' } });
      const commits = Array.from(
        { length: 300 },
        (_, at) => `commit refs/heads/main\ncommitter a <a@example.com> ${at} +0000\ndata 2\nc\n`,
      );
      const repository = stack.scratch.path(`${name}-git`);
      execFileSync('git', ['init', '-q', '-b', 'main', repository]);
      execFileSync('git', ['-C', repository, 'fast-import', '--quiet'], {
        input: commits.join('\n'),
      });
      const ran = await shell.exec({ command: `git -C ${repository} log`, maxBytes: 100_000 });
      expect(ran).toMatchObject(finished(0));
      expect(ran.output.match(/^commit /gm)).toHaveLength(300);
      await shell.write({ text: 'echo "<$PAGER|$GIT_PAGER>"', enter: true });
      await reached(shell, match('<less|>'));
    });

    it('distinguishes a log line that ends in a colon from a menu that waits for arrows', async () => {
      const shell = await open();
      const logging = await shell.exec({
        command: "printf 'Downloading:'; sleep 600",
        timeoutMs: 1500,
      });
      expect(logging).toMatchObject({
        status: 'running',
        output: 'Downloading:',
        session: { activity: { state: 'busy' } },
      });
      await shell.signal('interrupt');
      const menu = await shell.exec(MENU);
      expect(menu).toMatchObject({ status: 'needs_input', output: '> one\n  two\n' });
      await shell.write({ keys: ['arrow_down'] });
      expect(await shell.exec({ commandId: menu.commandId, from: menu.range.end })).toMatchObject(
        finished(0, 'chose two\n'),
      );
    });

    it("returns early for the shell's own read, and not if stdin is null", async () => {
      const shell = await open();
      const asked = await shell.exec('read answer; echo "got $answer"');
      expect(asked.status).toBe('needs_input');
      await shell.write({ text: 'yes', enter: true });
      expect(await shell.exec({ commandId: asked.commandId })).toMatchObject(
        finished(0, expect.stringMatching(/got yes\n$/)),
      );
      expect(await shell.exec({ command: 'cat; echo none', stdin: 'null' })).toMatchObject(
        finished(0, 'none\n'),
      );
      await expectWorks(shell);
    });

    it('is not affected by a subshell, not even by its exit', async () => {
      const shell = await open();
      const command = either('cd /; inner=1; set -e; exit 4', 'cd /; set -gx inner 1; exit 4');
      expect(await shell.exec({ command, subshell: true })).toMatchObject({
        ...finished(4),
        cwd: stack.scratch.user,
      });
      expect((await shell.exec('echo "<$inner>"')).output).toBe('<>\n');
    });

    it('reports a suspended job, even if a later command in its list succeeds', async () => {
      const shell = await open();
      const asked = await shell.exec("sh -c 'read line; exit 6'; echo AFTER");
      await shell.write({ keys: ['ctrl+z'] });
      const stopped = await shell.exec({ commandId: asked.commandId });
      expect([stopped.status, stopped.exitCode]).toEqual(['stopped', undefined]);
      await expectWorks(shell);
      const resumed = await shell.exec('fg');
      expect(resumed.status).toBe('needs_input');
      await shell.write({ enter: true });
      expect((await shell.exec({ commandId: resumed.commandId })).status).toBe('finished');
    });

    it('keeps working in a shell that has replaced itself', async () => {
      const shell = await open();
      for (const next of ['bash --norc', 'zsh -f', 'fish --no-config', 'dash']) {
        expect(await shell.exec(`exec ${next}`)).toMatchObject(finished(0));
        await expectWorks(shell);
      }
    });

    it('returns the exit code with which a command ended the shell', async () => {
      const shell = await open();
      expect(await shell.exec("exec sh -c 'echo bye; exit 9'")).toMatchObject({
        ...finished(9, 'bye\n'),
        session: { lifecycle: 'exited', exitCode: 9 },
      });
      await failsWith(shell.exec('true'), 'invalid_lifecycle');
      const killed = await open();
      expect(await killed.exec(`kill -KILL ${either('$$', '$fish_pid')}; sleep 5`)).toMatchObject(
        finished(137),
      );
    });

    it('runs commands in a nested shell', async () => {
      const shell = await open();
      const outer = await shell.exec(
        `${fish ? 'bash --norc' : name === 'zsh' ? 'zsh -f' : name} -i`,
      );
      expect(outer.status).toBe('needs_input');
      await failsWith(shell.exec('true'), 'terminal_busy');
      const nested = (command) => shell.exec({ command, nested: true });
      expect(await nested('cd /; inner="a\t!b"')).toMatchObject({ ...finished(0, ''), cwd: '/' });
      expect(
        await nested(`cat <<END # ${'long '.repeat(2000)}\n$inner é\nEND\nfalse`),
      ).toMatchObject(finished(1, 'a\t!b é\n'));
      expect((await nested("echo 'unclosed")).exitCode).toBeGreaterThan(0);
      await failsWith(nested('exit 3'), 'unsupported', 'status is unknown');
      expect(await shell.exec({ commandId: outer.commandId })).toMatchObject(finished(3));
      await expectWorks(shell);
    });

    it("leaves the user's start-up files working and unchanged", async () => {
      const home = stack.scratch.path(`${name}-home`);
      const [file, text] = {
        bash: [
          '.bashrc',
          "alias hello='echo aliased'; PS1='mine> '; PROMPT_COMMAND='prompts=$((prompts+1))'; set -o vi\n",
        ],
        zsh: [
          '.zshrc',
          "alias hello='echo aliased'; PS1='mine> '; precmd() { prompts=$((prompts+1)); }; bindkey -v\n",
        ],
        fish: [
          '.config/fish/config.fish',
          "alias hello 'echo aliased'; function fish_prompt; set -g prompts 1; echo 'mine> '; end; fish_vi_key_bindings\n",
        ],
        dash: ['.profile', "alias hello='echo aliased'; PS1='mine> '; prompts=1\n"],
      }[name];
      mkdirSync(`${home}/.config/fish`, { recursive: true });
      // Without this directory, fish starts a scan of the manual pages.
      mkdirSync(`${home}/.local/share/fish/generated_completions`, { recursive: true });
      writeFileSync(`${home}/${file}`, text);
      const shell = await open({ profile: 'user', env: { HOME: home } });
      expect(await shell.exec('hello; test $prompts -gt 0')).toMatchObject(
        finished(0, 'aliased\n'),
      );
      await reached(shell, match('mine>'));
      await shell.write({ text: 'hello', enter: true, until: PROMPT });
      await expectWorks(shell);
      expect(readFileSync(`${home}/${file}`, 'utf8')).toBe(text);
    });

    if (name !== 'dash') {
      it('records the commands that a person types', async () => {
        const shell = await open({ until: PROMPT });
        for (const text of ['echo "100% é"; false', '', 'sh -c "exit 3"']) {
          expect((await shell.write({ text, enter: true, until: PROMPT })).outcome.kind).toBe(
            'condition_met',
          );
        }
        await shell.exec('true');
        const { commands } = await shell.call('terminal.inspect', {});
        expect(
          commands.map(({ command, exitCode, caller }) => [command, exitCode, caller?.kind]),
        ).toEqual([
          ['echo "100% é"; false', 1, undefined],
          ['sh -c "exit 3"', 3, undefined],
          ['true', 0, 'agent'],
        ]);
        const { start, end } = commands[0].range;
        expect((await shell.read({ cursor: start, maxBytes: end - start })).text).toBe('100% é\n');
        expect(await dataOf(shell, 'command_started')).toHaveLength(3);
        expect((await dataOf(shell, 'command_finished')).map(({ exitCode }) => exitCode)).toEqual([
          1, 3, 0,
        ]);
      });
    }

    if (name === 'bash' || name === 'zsh') {
      it("does not interfere with a subshell's exit, the options, or a pager that the command sets", async () => {
        const shell = await open();
        expect(
          (
            await shell.exec(
              "f() { exit 2; }; f | cat; (trap 'echo cleanup >&2' EXIT; exit 3); export GIT_PAGER=most",
            )
          ).output,
        ).toBe('cleanup\n');
        await shell.write({ text: 'echo "<$GIT_PAGER ${PAGER-unset} ${-//[^E]/}>"', enter: true });
        await reached(shell, match('<most unset >'));
      });

      it("runs a command in vi's command mode", async () => {
        const shell = await open();
        await shell.exec('set -o vi');
        await reached(shell, PROMPT);
        await shell.write({ keys: ['escape', 'ctrl+u'] });
        await expectWorks(shell);
      });

      it.each([
        ['exit 3; echo NO', 3],
        ['false; exit; echo NO', 1],
        ['f() { exit 4; }; for i in 1 2; do f; echo NO; done; echo NO', 4],
        ['set -e; sh -c "exit 5"; echo NO', 5],
        ['set -euo pipefail; f() { false | true; echo NO; }; f; echo NO', 1],
        ['set -e; false || true; (exit 6); echo NO', 6],
        ['set -e; x=$(exit 7); echo NO', 7],
        ["trap '' INT; exit 8; echo NO", 8],
        ['set -eu', 0],
        ['return 9; echo NO', 9],
      ])('survives %s, and has -e and -u off afterwards', async (command, exitCode) => {
        const shell = await open();
        await shell.exec('kept=1');
        expect(await shell.exec(command)).toMatchObject(finished(exitCode, ''));
        expect(await shell.exec('false; echo "$kept$unset"')).toMatchObject(finished(0, '1\n'));
        expect((await shell.read()).text).not.toMatch(/^NO/m);
        await shell.write({ text: 'exit 2', enter: true });
        expect(await shell.wait({ kind: 'exit' })).toEqual({ kind: 'exited', exitCode: 2 });
      });
    }

    describe('whatever a command does to its shell', () => {
      const POSIX_DISRUPTIONS = [
        ...[
          'set -x',
          'set -v',
          'set -a',
          'set -C',
          'set -f',
          'set +m',
          'set -e',
          'set -u',
          'IFS=x',
          'PATH=',
          'unset PWD',
        ],
        ...[
          "trap 'echo trapped' INT EXIT",
          "trap '' INT",
          'trap - INT',
          'alias printf=false set=false builtin=false',
        ],
        ...[
          'printf() { :; }',
          'readonly PS1 PS2',
          'stty raw -echo',
          'stty -opost -icrnl',
          'cd /tmp; umask 777',
        ],
        ...[
          'exec >/dev/null',
          'exec 2>/dev/null',
          'exec >&- 2>&-',
          'exec 3>&1 9</dev/null',
          'exec </dev/null',
        ],
        ...['unset __holdfast __holdfast_id __holdfast_key', 'set -eu; echo $unset', 'set -o vi'],
      ];
      const DISRUPTIONS = {
        bash: [
          ...POSIX_DISRUPTIONS,
          ...[
            "trap 'false' ERR DEBUG RETURN",
            'trap - ERR',
            'set -o posix',
            'set +o emacs',
            'shopt -u promptvars',
          ],
          ...[
            'readonly PROMPT_COMMAND PS0',
            'BASH_XTRACEFD=1; set -x',
            'unset -f $(compgen -A function)',
          ],
        ],
        zsh: [
          ...POSIX_DISRUPTIONS,
          ...[
            'emulate sh',
            'setopt ksharrays shwordsplit rcquotes warncreateglobal',
            'TRAPZERR() { :; }',
            'unsetopt zle',
          ],
          ...['setopt errreturn', 'setopt localoptions localtraps', "unfunction -m '*'"],
        ],
        fish: [
          'set fish_trace 1',
          'set PATH',
          'function printf; end',
          'set -e __holdfast',
          'stty raw -echo',
          'exit 3',
          "trap 'echo trapped' INT",
        ],
        dash: [...POSIX_DISRUPTIONS, 'set -e; false', 'exit 3'],
      }[name];

      /** Expects one of these exit codes, or an error that says what is wrong. */
      async function expectNothingFalse(running, exitCodes) {
        const ran = await running.catch((error) => error);
        if (ran instanceof Error)
          expect(['terminal_busy', 'invalid_lifecycle', 'unsupported']).toContain(ran.code);
        else
          expect(ran).toMatchObject({ status: 'finished', exitCode: expect.toBeOneOf(exitCodes) });
        return ran;
      }

      /** After these the shell has ended. */
      const FATAL = ['exec </dev/null', 'set -eu; echo $unset', 'set -e; false', 'exit 3'];

      it.concurrent.each(DISRUPTIONS)('no exit code is wrong after %s', async (disruption) => {
        const shell = await open();
        const fatal = FATAL.includes(disruption);
        await expectNothingFalse(shell.exec(disruption), fatal ? [0, 1, 2, 3, 127] : [0]);
        for (const exitCode of [7, 0]) {
          const ran = await expectNothingFalse(shell.exec(`/bin/sh -c 'exit ${exitCode}'`), [
            exitCode,
          ]);
          if (!fatal) expect(ran).toMatchObject(finished(exitCode));
        }
      });

      it('fails with a clear error for a command that removed the hooks and was then interrupted', async () => {
        const shell = await open();
        const strip = either(
          'unset PROMPT_COMMAND precmd_functions; PS1=',
          'functions -e __holdfast_postexec __holdfast_prompt',
        );
        const { commandId } = await shell.exec({
          command: `${strip}; echo begun; sleep 600`,
          until: match('begun'),
        });
        await inForeground(shell, 'sleep');
        await shell.write({ keys: ['ctrl+c'] });
        await expectNothingFalse(
          shell.exec({ commandId }).then(async (ran) => {
            if (ran.status !== 'needs_input') return ran;
            await reached(shell, PROMPT);
            return shell.exec({ commandId });
          }),
          [130],
        );
        await expectWorks(shell);
      });
    });
  });
}

describeWith(['bash', 'python3'], 'exec', () => {
  it('keeps the head and the tail of long output, and returns the range of the rest', async () => {
    const shell = await stack.shell();
    const { output, truncated, omitted, range } = await shell.exec({
      command: 'seq 100000',
      maxBytes: 1000,
    });
    expect([truncated, Buffer.byteLength(output) <= 1000]).toEqual([true, true]);
    const [head, tail] = output.split(`[... ${omitted.end - omitted.start} bytes left out ...]\n`);
    let middle = '';
    for (let cursor = omitted.start; cursor < omitted.end;) {
      const page = await shell.read({ cursor, maxBytes: omitted.end - cursor });
      [middle, cursor] = [middle + page.text, page.range.end];
    }
    expect(head + middle + tail === numbers(100_000)).toBe(true);
    expect(range.end - range.start).toBe(numbers(100_000, '\r\n').length);
  });

  it('counts the text of a progress bar, and not its frames', async () => {
    const shell = await stack.shell();
    const ran = await shell.exec({
      command: 'for i in $(seq 5000); do printf "\\r%s" $i; done; echo',
      maxBytes: 100,
    });
    expect(ran).toMatchObject({ output: '5000\n', truncated: false });
  });

  it('does not let a wait match the command that it shows', async () => {
    const shell = await stack.shell();
    const ran = await shell.exec({ command: 'read -r; echo DONE', until: match('DONE') });
    expect(ran.status).toBe('needs_input');
    expect((await shell.screen()).text).toContain('read -r; echo DONE');
    expect((await shell.wait(match('DONE'), { timeoutMs: 0 })).kind).toBe('timeout');
  });

  it('runs a command once for a key, and once among callers who race', async () => {
    const shell = await stack.shell();
    const params = { command: 'echo $((++runs))', idempotencyKey: 'once' };
    const first = await shell.exec(params);
    expect(await shell.exec(params)).toMatchObject({
      commandId: first.commandId,
      output: '1\n',
      replayed: true,
    });
    await failsWith(shell.exec({ ...params, command: 'other' }), 'idempotency_conflict');
    const results = await Promise.allSettled(
      Array.from({ length: 8 }, () => shell.exec('sleep 0.1; echo $((++runs))')),
    );
    const outputs = results.flatMap(({ value }) => value?.output ?? []);
    expect(results.filter(({ reason }) => reason && reason.code !== 'terminal_busy')).toEqual([]);
    expect(new Set(outputs).size).toBe(outputs.length);
    expect((await shell.exec('echo $runs')).output).toBe(`${1 + outputs.length}\n`);
  });

  it('runs many in a row, and keeps the last hundred', async () => {
    const shell = await stack.shell('bash', { env: { HISTFILE: stack.scratch.path('history') } });
    for (let count = 0; count < 130; count++) {
      expect(await shell.exec(`echo ${count}; (exit ${count})`)).toMatchObject(
        finished(count, `${count}\n`),
      );
    }
    const { commands } = await shell.call('terminal.inspect', {});
    expect(commands.map(({ exitCode }) => exitCode)).toEqual(
      Array.from({ length: 100 }, (_, at) => at + 30),
    );
    await failsWith(shell.exec({ commandId: 'cmd_gone' }), 'not_found');
    expect((await shell.exec('history')).output).not.toContain('holdfast');
  });

  it('works in a shell that was started as a program, and rejects other programs', async () => {
    await expectWorks(await stack.client.start({ argv: ['bash', '--norc'] }));
    const python = await stack.client.start({ argv: ['python3', '-q'], until: INPUT });
    await failsWith(python.exec('true'), 'unsupported', 'not an interactive');
    await failsWith((await stack.sh('read line')).exec('true'), 'unsupported');
    await failsWith(
      (await stack.sh('read line', { pty: false })).exec('true'),
      'unsupported',
      'pipes',
    );
  });

  it('waits for a slow start-up file, and types nothing into one that asks a question', async () => {
    const HOME = stack.scratch.path('asking-home');
    mkdirSync(HOME);
    writeFileSync(`${HOME}/.bashrc`, 'read -p "Update? " answer; sleep 1\n');
    const shell = await stack.shell('bash', { profile: 'user', env: { HOME }, until: INPUT });
    await failsWith(shell.exec('true'), 'terminal_busy', 'asking something');
    await shell.write({ text: 'no', enter: true });
    expect(await shell.exec('echo $answer')).toMatchObject(finished(0, 'no\n'));
  });

  it('gets past a start-up file that fails, or that keeps the hooks from loading', async () => {
    const HOME = stack.scratch.path('broken-home');
    mkdirSync(HOME);
    writeFileSync(`${HOME}/.profile`, '. "$HOME/missing"\n');
    await expectWorks(await stack.shell('sh', { profile: 'user', env: { HOME } }));
    writeFileSync(`${HOME}/.profile`, 'echo slow; sleep 600\n');
    const slow = await stack.shell('sh', { profile: 'user', env: { HOME }, until: match('slow') });
    await slow.write({ keys: ['ctrl+c'], until: PROMPT });
    await expectWorks(slow);
  });

  it('keeps to its timeout while the keeper is stalled, and later returns the exit code', async () => {
    const shell = await stack.shell('bash', { until: PROMPT });
    const keeper = stack.keeperOf(shell);
    process.kill(keeper, 'SIGSTOP');
    const sent = await shell
      .exec({ command: '(exit 4)', timeoutMs: 100 })
      .finally(() => process.kill(keeper, 'SIGCONT'));
    expect(sent.status).toBe('running');
    expect(await shell.exec({ commandId: sent.commandId })).toMatchObject(finished(4));
  });
});
