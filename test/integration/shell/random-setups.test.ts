import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { RUNS } from '../../support/seed.js';
import { PROMPT, reached } from '../../support/sessions.js';
import { describeShells, finished, shellWith } from './shell-support.js';

const stack = sharedStack();

const each = (command, names) => names.split(' ').map((name) => `${command} ${name}`);

/** Lines of start-up files: options, hooks, key bindings, and things that they start. */
const LINES = {
  bash: [
    ...each('set -o', 'vi nounset errexit noclobber noglob allexport pipefail posix notify'),
    ...each('set -o', 'functrace errtrace ignoreeof physical'),
    ...each('set +o', 'history histexpand monitor emacs'),
    ...each('shopt -s', 'extglob nullglob failglob histverify nocasematch lithist autocd lastpipe'),
    ...each('shopt -u', 'promptvars interactive_comments expand_aliases'),
    ...['IFS=x', 'HISTCONTROL=ignoreboth:erasedups', 'HISTSIZE=0', "HISTIGNORE='*'", 'LC_ALL=C'],
    ...["PROMPT_COMMAND='history -a; false || :'", "PROMPT_COMMAND+=('PS2=more; PS0=')"],
    ...["trap ': $BASH_COMMAND' DEBUG", "trap ':' ERR", "trap ':' EXIT", "trap ':' RETURN"],
    ...[
      'alias .=false printf=false set=false',
      'cd() { false; }',
      'readonly PROMPT_COMMAND',
      'sleep 600 &',
      'stty -ixon',
    ],
    ...[
      '"\\C-u": "oops"',
      '"\\C-e": backward-char',
      '"\\C-j": backward-char',
      '"\\"": "\\C-v\\"\\C-v\\"\\C-b"',
      'Space: magic-space',
      '"\\e[A": history-search-backward',
      'TAB: menu-complete',
      '"\\C-^": clear-screen',
      'set enable-bracketed-paste off',
      'set keyseq-timeout 1',
      'set horizontal-scroll-mode on',
    ].map((binding) => `bind '${binding}'`),
  ],
  zsh: [
    ...each('setopt', 'nounset errexit errreturn noclobber noglob allexport pipefail ksharrays'),
    ...each('setopt', 'shwordsplit rcquotes extendedglob correctall histverify histignorespace'),
    ...each('setopt', 'localoptions localtraps warncreateglobal warnnestedvar autopushd nomonitor'),
    ...each('setopt', 'globsubst rcexpandparam ignorebraces posixbuiltins promptsubst nozle'),
    ...['emulate sh', 'emulate ksh', 'IFS=x', 'KEYTIMEOUT=1', 'LC_ALL=C', 'sleep 600 &'],
    ...['precmd() { PS2=more; }', 'preexec() { :; }', 'precmd_functions=()', 'chpwd() { :; }'],
    ...['TRAPZERR() { :; }', 'zshaddhistory() { :; }', "alias -g A='| head' C='| wc' L=x"],
    ...['alias .=false eval=false', 'bindkey -v', 'bindkey -e', 'bindkey -d', 'stty -ixon'],
    ...["bindkey -s '^U' oops", "bindkey '^J' backward-char", "bindkey ' ' magic-space"],
    ...['bindkey -N mine emacs; bindkey -A mine main', 'unset zle_bracketed_paste'],
    'pair() { LBUFFER+=\\" RBUFFER=\\"$RBUFFER; }; zle -N pair; bindkey \\" pair',
    'autoload -U compinit; compinit -u -D',
  ],
  fish: [
    ...['fish_vi_key_bindings', 'fish_hybrid_key_bindings', 'set fish_escape_delay_ms 300'],
    ...['set fish_autosuggestion_enabled 0', 'set fish_history ""', 'set IFS x', 'sleep 600 &'],
    ...["bind \\cu 'commandline -i oops'", 'bind \\n backward-char', 'bind \\ce backward-char'],
    ...["bind '(' 'commandline -i \"()\"' backward-char", 'abbr -a string false'],
    ...['function a -e fish_preexec; false; end', 'function b -e fish_postexec; false; end'],
    ...['function c -e fish_prompt; false; end', 'function cd; false; end', 'alias printf false'],
  ],
  dash: [
    ...each('set', '-u -e -C -f -a -b -I +m'),
    ...[
      'IFS=x',
      "trap ':' EXIT",
      'alias printf=false set=false .=false',
      'sleep 600 &',
      'PS2=more',
    ],
    ...['stty -ixon', 'stty kill ^X', 'stty erase ^H', 'stty werase undef', 'stty rprnt ^T'],
  ],
};

/** None of these ends the line or the shell. */
const KEYS = [
  ...['arrow_up', 'arrow_down', 'arrow_left', 'arrow_right', 'home', 'end', 'delete', 'f5'],
  ...['escape', 'tab', 'space', 'backspace', 'backspace', 'q', 'x', '0', 'alt+b', 'alt+backspace'],
  ...[...'aekuwwlrty'].map((letter) => `ctrl+${letter}`),
];

const READY = 'ready>';

/** What the screen shows from the last prompt on, without it. */
async function shownLine(shell) {
  await shell.wait({ kind: 'quiet', durationMs: 100 });
  const { text } = await shell.screen();
  return text.slice(text.lastIndexOf(READY) + READY.length).trim();
}

describeShells([], 'exec, with random start-up files and keys', (name, program) => {
  const prompt =
    name === 'fish'
      ? `function fish_prompt; echo '${READY} '; end; function fish_mode_prompt; end`
      : `PS1='${READY} '`;

  it(
    'returns the right result, or fails with the real cause',
    () =>
      fc.assert(
        fc.asyncProperty(
          fc.shuffledSubarray(LINES[name], { maxLength: 8 }),
          fc.array(fc.array(fc.constantFrom(...KEYS), { maxLength: 4 }), {
            minLength: 3,
            maxLength: 3,
          }),
          async (lines, rounds) => {
            const shell = await shellWith(stack, name, [prompt, ...lines].join('\n'), { program });
            const run = (round) =>
              shell.exec(`/bin/sh -c 'echo ${round} >>runs; echo out; exit ${round}'`);
            for (const [round, keys] of rounds.entries()) {
              await reached(shell, PROMPT);
              if (keys.length > 0) await shell.write({ keys });
              const line = await shownLine(shell);
              let ran = await run(round).catch((error) => error);
              if (ran instanceof Error) {
                expect(ran.message, line).toMatch(/^Half a line|editor does not answer/);
                // On a busy machine the echo may have come late. The kernel's reprint key is Holdfast's own.
                const shown = line || (await shownLine(shell)).replace(/\^[RT]/g, '').trim();
                expect(shown, ran.message).not.toBe('');
                await shell.write({ keys: ['ctrl+c'], until: PROMPT, timeoutMs: 1000 });
                // The first may only have ended a search.
                await shell.write({ keys: ['ctrl+c'] });
                ran = await run(round);
              }
              expect(ran, line).toMatchObject(finished(round, 'out\n'));
            }
            expect(readFileSync(`${shell.home}/runs`, 'utf8')).toBe('0\n1\n2\n');
            const { commands } = await shell.call('terminal.inspect', {});
            expect(commands.map(({ exitCode }) => exitCode)).toEqual([0, 1, 2]);
            await shell.close({ policy: 'force' });
          },
        ),
        { numRuns: Math.ceil(RUNS / 20), endOnFailure: true },
      ),
    RUNS * 1000,
  );
});
