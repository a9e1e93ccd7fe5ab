// Matches the patterns of `Bash(...)` rules against a parsed shell line.
import { UNKNOWN, type ShellLine } from './shell-line.js';

/** Joins words, so that a space inside a word is not mistaken for a word boundary. */
const WORD_SEPARATOR = '\x01';

/** Common programs that run the command given in their arguments. */
const WRAPPERS =
  /^(?:sudo|doas|su|env|exec|command|builtin|nohup|nice|ionice|taskset|chrt|time|timeout|setsid|stdbuf|flock|watch|xargs|parallel|find|busybox|noglob|strace|unshare|chroot|nsenter|script)$/;

/** Programs that can run commands which do not appear in the line. */
const SHELLS = /^(?:(?:ba|da|a|z|k|c|tc|fi)?sh|eval|source|\.|alias|trap)$/;

/** A longer command is not searched, and counts as a possible match. */
const MAX_WORDS = 64;

/** The literal pieces between a pattern's stars. */
type Glob = string[];

interface Pattern {
  /** The whole pattern and, if it ends in ` *`, also the pattern without that ending. */
  alternatives: Glob[];
  words: Glob[];
}

function compile(pattern: string): Pattern {
  const quoted = pattern.replace(/:\*$/, ' *').match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const words = quoted.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  const forms = words.at(-1) === '*' ? [words, words.slice(0, -1)] : [words];
  return {
    alternatives: forms.map((form) => form.join(WORD_SEPARATOR).split('*')),
    words: words.filter((word) => word !== '*').map((word) => word.split('*')),
  };
}

/** Matching each piece at its first occurrence is always correct, so no backtracking is needed. */
function matches(glob: Glob, text: string): boolean {
  const [first = '', last = ''] = [glob[0], glob.at(-1)];
  if (glob.length === 1 || !text.startsWith(first)) return glob.length === 1 && text === first;
  let at = first.length;
  for (const piece of glob.slice(1, -1)) {
    if ((at = text.indexOf(piece, at)) < 0) return false;
    at += piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

function matchesAny(patterns: Pattern[], command: string[]): boolean {
  const text = command.join(WORD_SEPARATOR);
  return patterns.some(({ alternatives }) => alternatives.some((glob) => matches(glob, text)));
}

function baseOf(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export function runsOthers(program: string): boolean {
  return WRAPPERS.test(baseOf(program)) || SHELLS.test(baseOf(program));
}

export function allowsLine(texts: string[], line: ShellLine): boolean {
  if (line.opaque || line.hasEffects || line.commands.length === 0) return false;
  const patterns = texts.map(compile);
  return line.commands.every((command) => matchesAny(patterns, command));
}

/** Whether a command might match indirectly, as `git -C . push` and `sudo git push` match `git push *`. */
function mayMatch(patterns: Pattern[], [path = '', ...args]: string[]): boolean {
  const program = baseOf(path);
  if (SHELLS.test(program)) return true;
  const wraps = WRAPPERS.test(program);
  const candidates = wraps
    ? patterns
    : patterns.filter(({ words: [first = ['', '']] }) => matches(first, program));
  if (candidates.length === 0) return false;
  // A wrapper's argument may be a whole command line, or an option joined to its value, as in `-Srm`.
  const words = wraps
    ? args.flatMap((arg) => arg.replace(/^-\w/, '$& ').split(/[\s;&|()<>`'"=]+/))
    : args;
  if (
    words.length > MAX_WORDS ||
    words.some(
      (word) => word.includes(UNKNOWN) || (wraps && SHELLS.test(baseOf(word)) && word !== '.'),
    )
  )
    return true;
  return candidates.some(({ words: wanted }) => {
    let found = 0;
    for (const word of [program, ...words]) {
      const glob = wanted[found];
      if (glob && (matches(glob, word) || matches(glob, baseOf(word)))) found++;
    }
    return found === wanted.length;
  });
}

/** For `deny` and `ask` rules: whether any command in the line certainly or possibly matches a pattern. */
export function touchesLine(
  texts: string[],
  { commands, opaque }: ShellLine,
): 'yes' | 'maybe' | 'no' {
  const patterns = texts.map(compile);
  if (patterns.length === 0) return 'no';
  const matchesCommand = (command: string[]): boolean =>
    matchesAny(patterns, command) ||
    matchesAny(patterns, command.with(0, baseOf(command[0] ?? '')));
  if (commands.some(matchesCommand)) return 'yes';
  return opaque || commands.some((command) => mayMatch(patterns, command)) ? 'maybe' : 'no';
}
