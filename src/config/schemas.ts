// The building blocks of the settings' zod schemas. Each accepts both a YAML value, and the text or
// JSON of a flag or an environment variable. A schema is built only when its setting is given.
import * as z from 'zod/mini';
import { isPlainObject } from '../protocol/codec.js';
import { NAME_PATTERN } from '../protocol/names.js';
import type { ValueKind } from './values.js';

export type Schema<T> = z.ZodMiniType<T>;

export interface SchemaKind<T> {
  /** Completes the error message "<setting> must be …". */
  expected: string;
  /** Relative paths resolve against `directory`. */
  schema(directory: string): Schema<T>;
}

/** A list that is validated entry by entry, so that an error can name the entry at fault. */
export interface ReaderKind<T> {
  readEntries(given: unknown, directory: string): T | EntryProblem;
}

export class EntryProblem {
  constructor(
    /** Completes a sentence that begins with the setting's name. */
    readonly problem: string,
    /** Absent if the list as a whole is at fault. */
    readonly index?: number,
  ) {}
}

function preprocess<T>(normalize: (given: unknown) => unknown, schema: Schema<T>): Schema<T> {
  return z.pipe(z.transform(normalize), schema);
}

/** JSON may hold a number or a boolean where YAML and the environment hold text. */
function scalarText(): Schema<string> {
  return z.pipe(
    z.union([z.string(), z.number(), z.boolean()]),
    z.transform((given) => String(given).trim()),
  );
}

/** Accepts text that `kind` can read, and returns what it reads. */
export function scalar<T>(kind: ValueKind<T>, directory: string): Schema<T> {
  const read = z.transform((text: string, { issues }) => {
    const value = kind.read(text, directory);
    if (value !== undefined) return value;
    issues.push({ code: 'custom', input: text });
    return z.NEVER;
  });
  return z.pipe(scalarText(), read);
}

/** The schema of a whole setting of a scalar kind. */
export function fromValueKind<T>(kind: ValueKind<T>): SchemaKind<T> {
  return {
    expected: kind.expected,
    schema(directory) {
      const single = scalar(kind, directory);
      if (!kind.acceptsList) return single;
      const joined = z.pipe(
        z.array(single),
        z.transform((items): unknown => items.join(',')),
      );
      return z.union([single, z.pipe(joined, single)]);
    },
  };
}

/** Validates a map as a list of entries, because `z.record` silently drops a `__proto__` key. */
function mapFromEntries<T>(key: Schema<string>, value: Schema<T>): Schema<Record<string, T>> {
  return z.pipe(
    z.array(z.tuple([key, value])),
    z.transform((entries) => Object.fromEntries(entries)),
  );
}

function splitPairs(given: unknown): unknown {
  if (typeof given === 'string') return given.split(',').map((pair) => pair.split(/=(.*)/s, 2));
  return isPlainObject(given) ? Object.entries(given) : undefined;
}

export const pairs: SchemaKind<Record<string, string>> = {
  expected: 'a map of names to text, or KEY=VALUE,KEY=VALUE',
  schema: () =>
    preprocess(
      splitPairs,
      mapFromEntries(z.string().check(z.trim(), z.minLength(1)), scalarText()),
    ),
};

function splitItems(given: unknown): unknown {
  if (Array.isArray(given)) return given;
  return typeof given === 'string' ? given.split(',') : [given];
}

export function listOf<T>(item: ValueKind<T>): SchemaKind<T[]> {
  return {
    expected: `a list, or items with commas between them, each ${item.expected}`,
    schema: (directory) => preprocess(splitItems, z.array(scalar(item, directory))),
  };
}

/** For an allowlist, where an empty list could mean either "none" or "any". */
export function nonEmptyListOf<T>(item: ValueKind<T>): SchemaKind<T[]> {
  const list = listOf(item);
  return {
    expected: `${list.expected}, and not empty`,
    schema: (directory) => list.schema(directory).check(z.minLength(1)),
  };
}

/** Returns the entries of a map, which an environment variable holds as JSON. */
function entriesOf(given: unknown): unknown {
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
  definition: SchemaKind<T>['schema'],
): SchemaKind<Record<string, T>> {
  return {
    expected: `a map of names, each to ${fields}`,
    schema: (directory) =>
      preprocess(
        entriesOf,
        mapFromEntries(z.string().check(z.regex(NAME_PATTERN)), definition(directory)),
      ),
  };
}
