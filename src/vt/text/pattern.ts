// Compiles a user's literal or RE2 pattern into a search that runs in time linear in the text.
import { RE2JS } from 're2js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, messageOf, quote } from '../../protocol/errors.js';
import type { Range } from '../../protocol/session.js';

export interface Pattern {
  /** The first match that starts at `from` or later. */
  find(text: Buffer, from: number): Range | undefined;
  /** How far before new text a match may start. */
  reach: number;
  /** The worst-case steps per byte searched. 0 for a literal, which is always fast. */
  costPerByte: number;
}

const REGEX_REACH = 4096;

/** A search costs up to its text's length times this many steps. */
const MAX_PROGRAM_SIZE = 8192;

/** Limits the characters that case folding visits, to a few milliseconds of compiling. */
const MAX_FOLDING = 70_000;
const CLASS_COST = 1000;

const MAX_CACHED = 32;

/** An upper bound, computed first because a huge expression takes seconds just to compile. */
function estimateProgramSize(source: string): number {
  let length = source.length;
  let factor = 1;
  // An empty `\Q\E` may stand between a group and its count.
  for (const [, group, count] of source.matchAll(/(\)|\\E)?\{(?:\d+,)?(\d+),?\}/g)) {
    if (group) factor = Math.min(factor * Math.max(1, Number(count)), 1000);
    else length += Number(count);
  }
  return length * factor;
}

/** An upper bound. When ignoring case, the compiler visits each character of a range or class. */
function estimateFoldingCost(source: string): number {
  const classes = source.match(/\\p/gi)?.length ?? 0;
  if (!/\(\?[a-z-]*i/i.test(source)) return classes * CLASS_COST;
  let characters = classes * CLASS_COST * 8;
  for (const [, hex, plain] of source.matchAll(/-(?:\\x\{([\da-f]+)\}|(\P{ASCII}))/giu)) {
    characters += hex ? parseInt(hex, 16) : (plain?.codePointAt(0) ?? 0);
  }
  return characters;
}

/** A long wait is sent as many short calls, each with the same expression. */
const cache = new Map<string, RE2JS>();

function compileRegex(source: string): RE2JS {
  let problem = 'it repeats too much, or ignores case over too wide a range';
  try {
    const cheap =
      estimateProgramSize(source) <= 8 * MAX_PROGRAM_SIZE &&
      estimateFoldingCost(source) <= MAX_FOLDING;
    const regex = cache.get(source) ?? (cheap && RE2JS.compile(source, RE2JS.MULTILINE));
    if (regex && regex.programSize() <= MAX_PROGRAM_SIZE) {
      if (cache.size >= MAX_CACHED) cache.clear();
      cache.set(source, regex);
      return regex;
    }
  } catch (error) {
    // RE2 quotes the pattern with the multiline flag prepended, which the user did not write.
    problem = messageOf(error).replace('(?m)', '').slice(0, 200);
  }
  throw new HoldfastError(
    'invalid_request',
    `The pattern ${quote(source)} is not a usable RE2 expression: ${problem}.`,
    because('invalid_pattern', { problem }),
  );
}

export function compilePattern(source: string, regex: boolean): Pattern {
  if (!regex) {
    const literal = Buffer.from(source.replaceAll('\r\n', '\n'));
    return {
      reach: literal.length,
      costPerByte: 0,
      find(text, from) {
        const start = text.indexOf(literal, from);
        return start < 0 ? undefined : { start, end: start + literal.length };
      },
    };
  }
  const compiled = compileRegex(source);
  return {
    reach: REGEX_REACH,
    costPerByte: compiled.programSize(),
    find(text, from) {
      const matcher = compiled.matcher(text);
      return matcher.find(from) ? { start: matcher.start(), end: matcher.end() } : undefined;
    },
  };
}
