// Tells whether a shell line does nothing but read files, and which.
import { parseShellLine, UNKNOWN } from './shell-line.js';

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

/** Returns nothing unless reading is all that the line does. */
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
