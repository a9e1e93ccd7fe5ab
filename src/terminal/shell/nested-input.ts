// What is typed to run a command in a POSIX shell that Holdfast did not start, and can't give a file.
import { directoryWord, NO_PAGERS } from './dialects.js';
import { posixQuote, printfFormat } from './quoting.js';
import type { CommandOptions } from './shell-files.js';

/** Encoded, a line stays under the least that a kernel's line mode takes. */
const PIECE = /(?:\\\d{3}|[^\\]){1,200}/g;

/** The lines that give a variable the text, as a `printf` format. */
function assignments(name: string, text: string): string[] {
  const pieces = printfFormat(text).match(PIECE) ?? [''];
  return pieces.map((piece, at) => ` ${name}=${at > 0 ? `$${name}` : ''}'${piece}'`);
}

export function nestedInput(text: string, key: string, how: CommandOptions): string {
  const { cwd, stdin, subshell } = how;
  const enter = cwd && `cd -- ${directoryWord(cwd, posixQuote)}`;
  const lines = [...assignments('__hf', text), ...(enter ? assignments('__hfd', enter) : [])];
  const mark = (kind: string, rest: string, values: string): string =>
    `printf '\\033]133;${kind};holdfast=${key};by=0;id=${how.commandId}${rest}\\a'${values} >/dev/tty`;
  // zsh's `command` runs only programs. Elsewhere it makes a syntax error a status.
  const call = `${NO_PAGERS} $__hfe eval " $(printf "$__hf")"${stdin ? ' </dev/null' : ''}`;
  const placed = enter ? `eval "$(printf "$__hfd")" && ${call}` : call;
  const run = `${subshell ? `( ${placed} )` : placed}; __hfs=$?${enter ? '; cd -- "$__hfp"' : ''}`;
  // The options that a script's preamble sets are put back.
  const save = '__hfp=$PWD __hfo=$-; set -o | grep -q "pipefail.*on" && __hfo=$__hfo,';
  const restore =
    'set +eux; case $__hfo in *,*) ;; *) $__hfe set +o pipefail ;; esac; ' +
    'for __hf in e u x; do case $__hfo in *$__hf*) set -$__hf ;; esac; done';
  const choose = `[ "\${ZSH_VERSION-}" ] && __hfe= || __hfe=command`;
  const end = mark('D;%s', ';cwd=%s', ' "$__hfs" "$PWD"');
  const line = `${mark('C', '', '')}; ${run}; { ${restore}; ${end}; } 2>/dev/null`;
  return `${lines.join('\n')}\n ${choose}; ${save}\n ${line}\n`;
}
