// Detects shell lines that only read files, and lists those files.
import { parseShellLine, UNKNOWN } from './shell-line.js';

interface Reader {
  flags: RegExp;
  /** The options whose value is the next word. */
  valued?: RegExp;
  /** The pattern for the first operand, if that operand is not a path. */
  first?: RegExp;
}

const LINES: Reader = { flags: /^-[nc]?\d+$/, valued: /^-[nc]$/ };

/** With these options, these programs never write, run another program or follow symlinks recursively. */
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
    // Some systems treat an option after an operand as a file, so its value must be a safe path too.
    if (reader.valued?.test(word)) {
      if (/^[/~=]|\.\./.test(words.shift() ?? '')) return undefined;
    } else if (!word.startsWith('-')) operands.push(word);
    else if (reader.flags.test(word)) listsFiles ||= word === '--files';
    else return undefined;
  }
  if (reader.first && !listsFiles && !reader.first.test(operands.shift() ?? '')) return undefined;
  // zsh expands `=name` to the path of a program.
  if (operands.some((path) => path.startsWith('='))) return undefined;
  return operands.length > 0 ? operands : ['.'];
}

/** Returns the paths that the line reads, or `undefined` if it may do anything else. */
export function pathsRead(line: string, cwd: string): string[] | undefined {
  const { commands, opaque, hasEffects } = parseShellLine(line);
  if (opaque || hasEffects || commands.length === 0) return undefined;
  const all = commands.map(operandsOf);
  if (all.includes(undefined)) return undefined;
  // `..` and `~` are left unresolved, so that the path check asks a person.
  return all
    .flatMap((paths) => paths ?? [])
    .map((path) => (/^[/~]/.test(path) ? path : path === '.' ? cwd : `${cwd}/${path}`));
}
