// A caller's pattern, compiled to search UTF-8 in time linear in its length.
import { RE2JS } from 're2js';
import { HoldfastError, messageOf, quote } from '../protocol/errors.js';
import type { Range } from '../protocol/session.js';

export interface Pattern {
  /** The first match that starts at `from` or later. */
  find(text: Buffer, from: number): Range | undefined;
  /** How far back from new text a match may begin. */
  reach: number;
}

const REGEX_REACH = 4096;

/** A search costs up to its text's length times this many steps. */
const MAX_PROGRAM_SIZE = 8192;

/** Too large an expression takes seconds even to compile, so its size is first overestimated. */
function sizeAtMost(source: string): number {
  let length = source.length;
  let factor = 1;
  for (const [, group, count] of source.matchAll(/(\))?\{(?:\d+,)?(\d+),?\}/g)) {
    if (group) factor = Math.min(factor * Math.max(1, Number(count)), 1000);
    else length += Number(count);
  }
  return length * factor;
}

function compileRegex(source: string): RE2JS {
  let problem = 'it repeats too much';
  try {
    const regex =
      sizeAtMost(source) <= 8 * MAX_PROGRAM_SIZE && RE2JS.compile(source, RE2JS.MULTILINE);
    if (regex && regex.programSize() <= MAX_PROGRAM_SIZE) return regex;
  } catch (error) {
    problem = messageOf(error).slice(0, 200);
  }
  throw new HoldfastError(
    'invalid_request',
    `The pattern ${quote(source)} is not a usable RE2 expression: ${problem}.`,
  );
}

export function compilePattern(source: string, regex: boolean): Pattern {
  if (!regex) {
    const literal = Buffer.from(source.replaceAll('\r\n', '\n'));
    return {
      reach: literal.length,
      find(text, from) {
        const start = text.indexOf(literal, from);
        return start < 0 ? undefined : { start, end: start + literal.length };
      },
    };
  }
  const compiled = compileRegex(source);
  return {
    reach: REGEX_REACH,
    find(text, from) {
      const matcher = compiled.matcher(text);
      return matcher.find(from) ? { start: matcher.start(), end: matcher.end() } : undefined;
    },
  };
}
