// Builds the input that runs a command in a POSIX shell that Holdfast did not start, as after
// `ssh`. Such a shell has no hooks and can't read our files, so the command and its marks are typed
// in full.
import { directoryWord, NO_PAGERS } from './dialects.js';
import { posixQuote, printfFormat } from './quoting.js';
import type { CommandOptions } from './shell-files.js';

/** Splits encoded text into lines that fit the smallest line-mode limit of any kernel. */
const PIECE = /(?:\\\d{3}|[^\\]){1,200}/g;

/** Returns the lines that assign the text to a variable, encoded as a `printf` format. */
function assignments(name: string, text: string): string[] {
  const pieces = printfFormat(text).match(PIECE) ?? [''];
  return pieces.map((piece, at) => ` ${name}=${at > 0 ? `$${name}` : ''}'${piece}'`);
}

export function nestedInput(text: string, key: string, options: CommandOptions): string {
  const { cwd, stdin, subshell } = options;
  const changeDirectory = cwd && `cd -- ${directoryWord(cwd, posixQuote)}`;
  const lines = [
    ...assignments('__hf', text),
    ...(changeDirectory ? assignments('__hfd', changeDirectory) : []),
  ];
  const mark = (kind: string, rest: string, values: string): string =>
    `printf '\\033]133;${kind};holdfast=${key};by=0;id=${options.commandId}${rest}\\a'${values} >/dev/tty`;
  // `$__hfe` is `command`, which turns a syntax error into an exit code. It is empty in zsh, where
  // `command` runs only programs.
  const call = `${NO_PAGERS} $__hfe eval " $(printf "$__hf")"${stdin ? ' </dev/null' : ''}`;
  const inDirectory = changeDirectory ? `eval "$(printf "$__hfd")" && ${call}` : call;
  const run = `${subshell ? `( ${inDirectory} )` : inDirectory}; __hfs=$?${changeDirectory ? '; cd -- "$__hfp"' : ''}`;
  // Options such as `set -eux`, which scripts often begin with, are restored afterwards.
  const save = '__hfp=$PWD __hfo=$-; set -o | grep -q "pipefail.*on" && __hfo=$__hfo,';
  const restore =
    'set +eux; case $__hfo in *,*) ;; *) $__hfe set +o pipefail ;; esac; ' +
    'for __hf in e u x; do case $__hfo in *$__hf*) set -$__hf ;; esac; done';
  const detectZsh = `[ "\${ZSH_VERSION-}" ] && __hfe= || __hfe=command`;
  const end = mark('D;%s', ';cwd=%s', ' "$__hfs" "$PWD"');
  const line = `${mark('C', '', '')}; ${run}; { ${restore}; ${end}; } 2>/dev/null`;
  return `${lines.join('\n')}\n ${detectZsh}; ${save}\n ${line}\n`;
}
