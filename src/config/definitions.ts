// What agent and MCP server definitions share: field schemas, and readable validation errors.
import * as z from 'zod/mini';
import { isPlainObject } from '../protocol/codec.js';
import { quote } from '../protocol/errors.js';
import type { Schema } from './schemas.js';
import { resolvePath } from './values.js';

/** Text that can be passed to a process, and so contains no NUL. */
export function processText(): z.ZodMiniString<string> {
  return z.string().check(z.regex(/^[^\0]*$/));
}

/** A bare name is kept for a PATH lookup. A path is made absolute. */
export function program(directory: string): Schema<string> {
  return z.pipe(
    processText().check(z.minLength(1)),
    z.transform((text) => (text.includes('/') ? resolvePath(text, directory) : text)),
  );
}

/** Each problem completes a sentence that begins with the definition's name. */
export interface Problems {
  notAMap: string;
  /** The allowed fields, each with what to say when its value is invalid. */
  fields: Record<string, string>;
  /** What to say when the fields are valid but don't make a complete definition. */
  incomplete: string;
}

/** Returns the definition, or its first problem. Problems never quote a value: it may be secret. */
export function readDefinition<T extends object>(
  schema: Schema<T>,
  given: unknown,
  { notAMap, fields, incomplete }: Problems,
): T | string {
  if (!isPlainObject(given)) return notAMap;
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const { issues } = result.error;
  // An unknown field is reported first, because a typo also makes the intended field missing.
  const [unknown] = issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys' ? issue.keys : [],
  );
  if (unknown !== undefined)
    return `has ${quote(unknown)}, which is not one of ${Object.keys(fields).join(', ')}`;
  return fields[String(issues[0]?.path[0])] ?? incomplete;
}
