// What Codex's commands really are: the line inside the shell that wraps it, and whether it only reads.
import { parseShellLine, UNKNOWN } from '../../policy/shell-line.js';

/**
 * Codex asks unless its own allow rules cover every command of a line. So a hook puts this
 * command, which does nothing and which no such rule names, before each line.
 */
export const MARK = ': holdfast; ';

const SYSTEM_SHELL = /^(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/bin\/(?:ba|z|da)?sh$/;

/** The model can name the shell. Any but the system's or the user's stays in the line, to be judged. */
export function lineIn(wrapped: string, usersShell?: string): string {
  const { commands, opaque, hasEffects } = parseShellLine(wrapped);
  const [[shell = '', flag = '', line = '', ...rest] = [], ...others] = commands;
  const isPlain =
    !opaque && !hasEffects && rest.length + others.length === 0 && !line.includes(UNKNOWN);
  const isKnown = SYSTEM_SHELL.test(shell) || (shell === usersShell && /\/(?:ba|z)sh$/.test(shell));
  if (!isPlain || !isKnown || !/^-l?c$/.test(flag)) return wrapped;
  return line.startsWith(MARK) ? line.slice(MARK.length) : line;
}

interface Reader {
  flags: RegExp;
  /** The options whose value is the next word. */
  valued?: RegExp;
  /** What its first operand must be, if that is no path. */
  first?: RegExp;
}

const LINES: Reader = { flags: /^-[nc]?\d+$/, valued: /^-[nc]$/ };

/** With these options none of them writes, runs a program, or follows a link that it comes across. */
const READERS = new Map<string, Reader>(
  Object.entries({
    cat: { flags: /^-[nbsAETv]+$/ },
    head: LINES,
    tail: LINES,
    nl: { flags: /^-ba$/ },
    wc: { flags: /^-[lwcm]+$/ },
    ls: { flags: /^-[1aAlhtrRSFdp]+$/ },
    pwd: { flags: /^-[LP]$/ },
    sed: { flags: /^-n$/, first: /^\d+(?:,(?:\d+|\$))?p(?:;\d+(?:,\d+)?p)*$/ },
    grep: { flags: /^-(?:[nilcvwoEFHh]+|[ABCm]\d+)$/, valued: /^-[ABCm]$/, first: /^/ },
    rg: {
      flags: /^-(?:[nilcvwoFHNSs]+|[ABCm]\d+|-(?:files|line-number|no-heading|ignore-case))$/,
      valued: /^-(?:[ABCmgt]|-glob|-type)$/,
      first: /^/,
    },
  }),
);

function operandsOf([program = '', ...words]: string[]): string[] | undefined {
  const reader = READERS.get(program);
  if (!reader || words.some((word) => word.includes(UNKNOWN))) return undefined;
  const operands: string[] = [];
  let listsFiles = false;
  for (let word; (word = words.shift()) !== undefined;) {
    // Some systems take an option that follows an operand for a file, so its value must pass for one.
    if (reader.valued?.test(word)) {
      if (/^[/~=]|\.\./.test(words.shift() ?? '')) return undefined;
    } else if (!word.startsWith('-')) operands.push(word);
    else if (reader.flags.test(word)) listsFiles ||= word === '--files';
    else return undefined;
  }
  if (reader.first && !listsFiles && !reader.first.test(operands.shift() ?? '')) return undefined;
  // To zsh, this is the path of a program.
  if (operands.some((path) => path.startsWith('='))) return undefined;
  return operands.length > 0 ? operands : ['.'];
}

/** Codex has no tool for reading, and uses commands. Returns nothing unless reading is all that the line does. */
export function pathsRead(line: string, cwd: string): string[] | undefined {
  const { commands, opaque, hasEffects } = parseShellLine(line);
  if (opaque || hasEffects || commands.length === 0) return undefined;
  const all = commands.map(operandsOf);
  if (all.includes(undefined)) return undefined;
  // A `..` or a `~` is kept, so that a person is asked.
  return all
    .flatMap((paths) => paths ?? [])
    .map((path) => (/^[/~]/.test(path) ? path : path === '.' ? cwd : `${cwd}/${path}`));
}
