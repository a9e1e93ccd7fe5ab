// Whether the pattern of a `Bash(...)` rule covers a shell line.
import { basename } from 'node:path';
import { UNKNOWN, type ShellLine } from './shell-line.js';

/** Joins words, so that a space inside one is not taken for the end of it. */
const BETWEEN = '\x01';

/** These run a command that their arguments name. */
const WRAPPERS =
  /^(?:sudo|doas|su|env|exec|command|builtin|nohup|nice|ionice|time|timeout|setsid|stdbuf|flock|watch|xargs|find|busybox|noglob)$/;

/** These run commands that the line need not show. */
const SHELLS = /^(?:(?:ba|da|z|k|fi)?sh|eval|source|\.|alias|trap)$/;

function wordsOf(pattern: string): string[] {
  const words = pattern.replace(/:\*$/, ' *').match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

/** `*` is any text. Taking each piece at its first place is never wrong, so nothing is tried twice. */
function globMatches(glob: string, text: string): boolean {
  const [first = '', ...pieces] = glob.split('*');
  const last = pieces.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of pieces) {
    const found = at < 0 ? -1 : text.indexOf(piece, at);
    at = found < 0 ? -1 : found + piece.length;
  }
  return at >= 0 && text.length - last.length >= at && text.endsWith(last);
}

function covers(pattern: string[], command: string[]): boolean {
  const [glob, text] = [pattern.join(BETWEEN), command.join(BETWEEN)];
  return (
    globMatches(glob, text) ||
    (glob.endsWith(`${BETWEEN}*`) && globMatches(glob.slice(0, -2), text))
  );
}

export function allowsLine(patterns: string[], line: ShellLine): boolean {
  const parsed = patterns.map(wordsOf);
  const isAllowed = (command: string[]): boolean => parsed.some((each) => covers(each, command));
  return (
    !line.opaque && !line.hasEffects && line.commands.length > 0 && line.commands.every(isAllowed)
  );
}

/** As `git -C . push` and `sudo git push` do of `git push *`. */
function mayComeTo(pattern: string[], [program = '', ...args]: string[]): boolean {
  if (SHELLS.test(program)) return true;
  const wraps = WRAPPERS.test(program);
  if (!wraps && !globMatches(pattern[0] ?? '', program)) return false;
  if (args.some((arg) => arg.includes(UNKNOWN) || (wraps && SHELLS.test(basename(arg)))))
    return true;
  const wanted = pattern.filter((word) => word !== '*');
  for (const word of [program, ...args.flatMap((arg) => (wraps ? arg.split(/\s+/) : arg))]) {
    if ([word, basename(word)].some((each) => globMatches(wanted[0] ?? '', each))) wanted.shift();
  }
  return wanted.length === 0;
}

/** For a rule that forbids: whether some command of the line surely fits a pattern, or might. */
export function touchesLine(patterns: string[], line: ShellLine): 'yes' | 'maybe' | 'no' {
  const parsed = patterns.map(wordsOf);
  const commands = line.commands.flatMap((command) => [
    command,
    command.with(0, basename(command[0] ?? '')),
  ]);
  const some = (test: typeof covers): boolean =>
    parsed.some((pattern) => commands.some((command) => test(pattern, command)));
  if (some(covers)) return 'yes';
  return parsed.length > 0 && (line.opaque || some(mayComeTo)) ? 'maybe' : 'no';
}
