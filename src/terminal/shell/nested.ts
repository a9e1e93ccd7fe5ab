// What is typed to run a command in a POSIX shell that Holdfast did not start, and can't give a file.
import { NO_PAGERS, posixCall, type Invocation } from './dialects.js';
import { printfFormat } from './quoting.js';

/** Encoded, a line stays under the least that a kernel's line mode takes. */
const PIECE = /(?:\\\d{3}|[^\\]){1,200}/g;

export function nestedInput(
  text: string,
  key: string,
  how: Pick<Invocation, 'commandId' | 'noInput' | 'subshell'>,
): string {
  const pieces = printfFormat(text).match(PIECE) ?? [''];
  const lines = pieces.map((piece, at) => ` __hf=${at > 0 ? '$__hf' : ''}'${piece}'`);
  const mark = (kind: string, rest: string, values: string): string =>
    `printf '\\033]133;${kind};holdfast=${key};by=0;id=${how.commandId}${rest}\\a'${values} >/dev/tty`;
  // zsh's `command` runs only programs. Elsewhere it makes a syntax error a status.
  const run = posixCall(`${NO_PAGERS} $__hfe eval " $(printf "$__hf")"`, how);
  const choose = `[ "\${ZSH_VERSION-}" ] && __hfe= || __hfe=command`;
  const end = mark('D;%s', ';cwd=%s', ' "$?" "$PWD"');
  return `${lines.join('\n')}\n ${choose}; ${mark('C', '', '')}; ${run}; ${end}\n`;
}
