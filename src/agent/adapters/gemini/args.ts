// Reads the options that a definition of Gemini CLI gives it, where they bear on approvals.
import { HoldfastError } from '../../../protocol/errors.js';
import { parseShellLine } from '../../policy/shell-line.js';

const ACP = /^--(?:experimental-?)?acp$/i;

/** A script for a shell, as in `sh -c 'gemini --acp "$@"'`, counts by its words. */
function wordsOf(arg: string): string[] {
  const words = parseShellLine(arg).commands.flat();
  return words.length > 1 && words.some((word) => ACP.test(word)) ? words : [arg];
}

/** Holdfast's policies are appended to the definition's arguments, so those must reach Gemini as options. */
export function checkArgs(args: string[]): void {
  const words = args.flatMap(wordsOf);
  const acp = words.findIndex((word) => ACP.test(word));
  const script = args.find((arg) => wordsOf(arg).length > 1);
  const passesOn = script === undefined || /\$\{?@/.test(script);
  if (passesOn && !(acp >= 0 && words.includes('--', acp))) return;
  throw new HoldfastError(
    'forbidden',
    `The definition of Gemini CLI would keep Holdfast's policies from it. ${passesOn ? 'Remove the "--" after "--acp".' : 'Have its script pass on its arguments with "$@".'}`,
  );
}

/** The values of an option that takes a list, under any of its spellings. Returns nothing if it is not given. */
export function optionValues(args: string[], ...names: string[]): string[] | undefined {
  // It also takes each name in camel case.
  const plain = (name: string): string => name.replace(/\b-\b/g, '').toLowerCase();
  const values = args.flatMap(wordsOf).flatMap((word, at, words) => {
    const [name = '', ...value] = word.split('=');
    if (!names.some((each) => plain(each) === plain(name))) return [];
    return value.length > 0 ? value.join('=') : (words[at + 1] ?? []);
  });
  if (values.length === 0) return undefined;
  return values.flatMap((value) => value.split(',').flatMap((each) => each.trim() || []));
}
