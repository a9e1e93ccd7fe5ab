// The kinds of value that a setting can have, as zod schemas. Each kind accepts both a YAML value and
// the text of a flag or an environment variable.
//
// Every CLI command loads the settings, so start-up time matters here: this uses zod/mini, and builds
// a schema only when the user has given a value for it.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { splitServers } from '../protocol/address.js';
import { isPlainObject } from '../protocol/codec.js';
import { NAME_PATTERN, NAME_RULE } from '../protocol/names.js';

export type Schema<T> = z.ZodMiniType<T>;

export interface ValueKind<T> {
  /** Completes the error message "<setting> must be …". */
  expected: string;
  /** Relative paths resolve against `directory`. */
  schema(directory: string): Schema<T>;
  /** Returns `undefined` if the schema rejects the value. */
  read(given: unknown, directory: string): T | undefined;
}

/** A kind that is written as a single word, and so can have a default. */
export interface ScalarKind<T> extends ValueKind<T> {
  /** Converts text without validating it, so that a default costs no schema. */
  convert(text: string): T;
}

function kind<T>(expected: string, schema: ValueKind<T>['schema']): ValueKind<T> {
  return { expected, schema, read: (given, directory) => schema(directory).safeParse(given).data };
}

/** Normalises a value, then validates the result. */
function preprocess<T>(normalize: (given: unknown) => unknown, schema: Schema<T>): Schema<T> {
  return z.pipe(z.transform(normalize), schema);
}

/** JSON may hold a number or a boolean where YAML and the environment hold text. */
function textOf(given: unknown): string | undefined {
  return ['string', 'number', 'boolean'].includes(typeof given) ? String(given).trim() : undefined;
}

function scalarKind<T>(
  expected: string,
  convert: (text: string) => T,
  schema: () => Schema<T>,
): ScalarKind<T> {
  const normalize = (given: unknown): T | undefined => {
    const text = textOf(given);
    return text === undefined ? undefined : convert(text);
  };
  return { ...kind(expected, () => preprocess(normalize, schema())), convert };
}

export function matching(pattern: RegExp, expected: string): ScalarKind<string> {
  return scalarKind(expected, String, () => z.string().check(z.regex(pattern)));
}

export const name = matching(NAME_PATTERN, NAME_RULE);

export const host = matching(/^(?:[\w.-]+|[\da-f:.]+)$/i, 'a host name or an address');

/** Expands a leading `~`, and makes the path absolute. */
export function resolvePath(text: string, directory: string): string {
  return resolve(
    directory,
    text.trim().replace(/^~(?=\/|$)/, () => homedir()),
  );
}

export const path: ValueKind<string> = kind('a path', (directory) =>
  z.pipe(
    preprocess(textOf, z.string().check(z.minLength(1))),
    z.transform((text) => resolvePath(text, directory)),
  ),
);

const FLAG_WORDS = { truthy: ['true', 'yes', 'on', '1'], falsy: ['false', 'no', 'off', '0'] };

export const flag: ScalarKind<boolean> = {
  ...kind('true or false', () => preprocess(textOf, z.stringbool(FLAG_WORDS))),
  convert: (text) => FLAG_WORDS.truthy.includes(text),
};

/** Multiplies a number by the factor of its unit. Returns NaN for any other text. */
function parseQuantity(text: string, units: ReadonlyMap<string, number>): number {
  const [, digits, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/i.exec(text) ?? [];
  // A fraction without a unit is ambiguous: 2.048 may mean 2048.
  if (unit === '' && digits?.includes('.')) return NaN;
  return Number(digits) * (units.get(unit.toLowerCase()) ?? NaN);
}

function quantity(
  units: ReadonlyMap<string, number>,
  min: number,
  max: number,
  expected: string,
): ScalarKind<number> {
  return scalarKind(
    expected,
    (text) => parseQuantity(text, units),
    () => z.number().check(z.gte(min), z.lte(max), z.overwrite(Math.round)),
  );
}

const NO_UNIT = new Map([['', 1]]);

export function count(min: number, max: number): ScalarKind<number> {
  return quantity(NO_UNIT, min, max, `a whole number from ${min} to ${max}`);
}

const SIZE_UNITS = new Map(
  Object.entries({
    ...{ '': 1, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12 },
    ...{ kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 },
  }),
);

/** A size in bytes. */
export function size(min: number, max = Number.MAX_SAFE_INTEGER): ScalarKind<number> {
  const bounds = max === Number.MAX_SAFE_INTEGER ? `at least ${min}` : `${min} to ${max}`;
  return quantity(SIZE_UNITS, min, max, `a size such as 512KiB or 2GB (${bounds} bytes)`);
}

const TIME_UNITS = new Map(
  Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }),
);

/** A duration in ms. The unit is required, because a bare number could mean ms or seconds. */
export function duration(minMs = 0): ScalarKind<number> {
  const minimum = minMs > 0 ? `, of at least ${minMs}ms` : '';
  const expected = `a time with its unit, such as 500ms, 30s, 5m, 2h or 7d${minimum}`;
  return quantity(TIME_UNITS, minMs, Number.MAX_SAFE_INTEGER, expected);
}

/** Validates a map as a list of entries, because `z.record` silently drops a `__proto__` key. */
function mapFromEntries<T>(key: Schema<string>, value: Schema<T>): Schema<Record<string, T>> {
  return z.pipe(
    z.array(z.tuple([key, value])),
    z.transform((entries) => Object.fromEntries(entries)),
  );
}

export const pairs: ValueKind<Record<string, string>> = kind(
  'a map of names to text, or KEY=VALUE,KEY=VALUE',
  () =>
    preprocess(
      (given) =>
        isPlainObject(given)
          ? Object.entries(given)
          : textOf(given)
              ?.split(',')
              .map((pair) => pair.split(/=(.*)/s, 2)),
      mapFromEntries(z.string().check(z.trim(), z.minLength(1)), preprocess(textOf, z.string())),
    ),
);

export function listOf<T>(item: ValueKind<T>): ValueKind<T[]> {
  return kind(`a list, or items with commas between them, each ${item.expected}`, (directory) =>
    preprocess(
      (given) => (Array.isArray(given) ? given : textOf(given)?.split(',')),
      z.array(item.schema(directory)),
    ),
  );
}

/** For an allowlist, where an empty list could mean either "none" or "any". */
export function nonEmptyListOf<T>(item: ValueKind<T>): ValueKind<T[]> {
  const list = listOf(item);
  return kind(`${list.expected}, and not empty`, (directory) =>
    list.schema(directory).check(z.minLength(1)),
  );
}

const NATS_SERVER = /^(?:(?:nats|tls):\/\/)?[^\s/]+\/?$/;

function serverList(given: unknown): string[] {
  return [given].flat().flatMap((each) => splitServers(textOf(each)?.replace(/,\s+/g, ',') ?? ''));
}

/** One server or several. The result joins them with commas. */
export const natsAddress: ValueKind<string> = kind(
  'an address such as nats://user:password@host:4222, or a list of them',
  () =>
    z.pipe(
      preprocess(serverList, z.array(z.string().check(z.regex(NATS_SERVER))).check(z.minLength(1))),
      z.transform((servers) => servers.join(',')),
    ),
);

/** Returns the entries of a map, which an environment variable holds as JSON. */
function entriesOf(given: unknown): [string, unknown][] | undefined {
  try {
    const map: unknown = typeof given === 'string' ? JSON.parse(given) : given;
    return isPlainObject(map) ? Object.entries(map) : undefined;
  } catch {
    // The JSON parser's message would quote the value, which may contain a secret.
    return undefined;
  }
}

/** A map from names to definitions. `fields` describes a definition in error messages. */
export function mapOf<T>(
  fields: string,
  definition: ValueKind<T>['schema'],
): ValueKind<Record<string, T>> {
  return kind(`a map of names, each to ${fields}`, (directory) =>
    preprocess(
      entriesOf,
      mapFromEntries(z.string().check(z.regex(NAME_PATTERN)), definition(directory)),
    ),
  );
}
