// A caller's pattern, compiled to search UTF-8 in time linear in its length.
import { RE2JS } from 're2js';
import { HoldfastError, messageOf, quote } from '../../protocol/errors.js';
import type { Range } from '../../protocol/session.js';

export interface Pattern {
  /** The first match that starts at `from` or later. */
  find(text: Buffer, from: number): Range | undefined;
  /** How far back from new text a match may begin. */
  reach: number;
  /** The most that a search takes for each byte. 0 for plain text, which is quick. */
  costPerByte: number;
}

const REGEX_REACH = 4096;

/** A search costs up to its text's length times this many steps. */
const MAX_PROGRAM_SIZE = 8192;

/** In characters: a few milliseconds of compiling. */
const MAX_FOLDING = 70_000;
const CLASS_COST = 1000;

const RECENT_KEPT = 32;

/** Too large an expression takes seconds even to compile, so its size is first overestimated. */
function sizeAtMost(source: string): number {
  let length = source.length;
  let factor = 1;
  // An empty `\Q\E` may stand between a group and its count.
  for (const [, group, count] of source.matchAll(/(\)|\\E)?\{(?:\d+,)?(\d+),?\}/g)) {
    if (group) factor = Math.min(factor * Math.max(1, Number(count)), 1000);
    else length += Number(count);
  }
  return length * factor;
}

/** Ignoring case, the compiler goes through each character of a range, and of a Unicode class. */
function foldingAtMost(source: string): number {
  const classes = source.match(/\\p/gi)?.length ?? 0;
  if (!/\(\?[a-z-]*i/i.test(source)) return classes * CLASS_COST;
  let characters = classes * CLASS_COST * 8;
  for (const [, hex, plain] of source.matchAll(/-(?:\\x\{([\da-f]+)\}|(\P{ASCII}))/giu)) {
    characters += hex ? parseInt(hex, 16) : (plain?.codePointAt(0) ?? 0);
  }
  return characters;
}

/** A wait that goes in slices gives the same expression again and again. */
const recent = new Map<string, RE2JS>();

function compileRegex(source: string): RE2JS {
  let problem = 'it repeats too much, or ignores case over too wide a range';
  try {
    const cheap =
      sizeAtMost(source) <= 8 * MAX_PROGRAM_SIZE && foldingAtMost(source) <= MAX_FOLDING;
    const regex = recent.get(source) ?? (cheap && RE2JS.compile(source, RE2JS.MULTILINE));
    if (regex && regex.programSize() <= MAX_PROGRAM_SIZE) {
      if (recent.size >= RECENT_KEPT) recent.clear();
      recent.set(source, regex);
      return regex;
    }
  } catch (error) {
    problem = messageOf(error).replace('(?m)', '').slice(0, 200);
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
