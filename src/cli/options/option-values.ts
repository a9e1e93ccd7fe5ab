// Parsers for option values, in the form that commander expects.
import { InvalidArgumentError } from 'commander';
import { count, duration, type ValueKind } from '../../config/values.js';
import type { Caller } from '../../protocol/caller.js';
import { NAME_PATTERN, NAME_RULE } from '../../protocol/names.js';

function parserOf<T>(kind: ValueKind<T>): (text: string) => T {
  return (text) => {
    const value = kind.read(text, '.');
    if (value === undefined) throw new InvalidArgumentError(`It must be ${kind.expected}.`);
    return value;
  };
}

export const parseWholeNumber = parserOf({
  ...count(0, Number.MAX_SAFE_INTEGER),
  expected: 'a whole number',
});

export const parseDuration = parserOf(duration());

export function parseName(text: string): string {
  if (NAME_PATTERN.test(text)) return text;
  throw new InvalidArgumentError(`It must be ${NAME_RULE}.`);
}

/** Adds one `KEY=VALUE` of a repeatable option. */
export function collectPairs(
  text: string,
  earlier: Record<string, string> = {},
): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('It must be KEY=VALUE.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

/** Adds one value of a repeatable option. */
export function collectValues(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function parseCaller(text: string): Pick<Caller, 'kind'> & Partial<Caller> {
  const [kind, id] = text.split(/:(.*)/s);
  if ((kind === 'human' || kind === 'agent') && id !== '') return { kind, id };
  throw new InvalidArgumentError('It must be human, agent, human:NAME or agent:NAME.');
}
