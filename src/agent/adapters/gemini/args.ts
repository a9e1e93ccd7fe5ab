// Reads the options in a Gemini CLI definition's arguments that affect approvals.
import { HoldfastError } from '../../../protocol/errors.js';
import { parseShellLine } from '../../policy/shell-line.js';

const ACP = /^--(?:experimental-?)?acp$/i;

/** Splits a wrapper's shell script, as in `sh -c 'gemini --acp "$@"'`, into words. */
function wordsOf(arg: string): string[] {
  const words = parseShellLine(arg).commands.flat();
  return words.length > 1 && words.some((word) => ACP.test(word)) ? words : [arg];
}

/**
 * Throws unless the `--policy` options that Holdfast appends to the arguments will reach Gemini.
 */
export function checkArgs(args: string[]): void {
  const words = args.flatMap(wordsOf);
  const acp = words.findIndex((word) => ACP.test(word));
  const script = args.find((arg) => wordsOf(arg).length > 1);
  const forwardsArgs = script === undefined || /\$\{?@/.test(script);
  if (forwardsArgs && !(acp >= 0 && words.includes('--', acp))) return;
  throw new HoldfastError(
    'forbidden',
    `The definition of Gemini CLI prevents Holdfast from passing its policies. ${forwardsArgs ? 'Remove the "--" after "--acp".' : 'Make its script forward its arguments with "$@".'}`,
  );
}

/**
 * Returns the values of a list option, under any of its spellings, or `undefined` if it is absent.
 */
export function optionValues(args: string[], ...names: string[]): string[] | undefined {
  // Gemini also accepts each name in camel case.
  const normalize = (name: string): string => name.replace(/\b-\b/g, '').toLowerCase();
  const values = args.flatMap(wordsOf).flatMap((word, index, words) => {
    const [name = '', ...value] = word.split('=');
    if (!names.some((each) => normalize(each) === normalize(name))) return [];
    return value.length > 0 ? value.join('=') : (words[index + 1] ?? []);
  });
  if (values.length === 0) return undefined;
  return values.flatMap((value) => value.split(',').flatMap((each) => each.trim() || []));
}
