// Parses a request body into a typed call, or throws an error that names the invalid param.
import type * as z from 'zod';
import { decodeParams, isPlainObject } from './codec.js';
import { because } from './error-causes.js';
import { HoldfastError, quote } from './errors.js';
import { isMethod, METHODS, type Call, type MethodName } from './methods.js';

/** The deepest nesting of params: the body, `monitors`, a definition and its condition. */
const PARAM_DEPTH = 4;

/** Validating more values than this could take seconds, if all of them were invalid. */
const MAX_VALUES = 20_000;

/**
 * Deletes null fields, which count as absent. Returns the number of values, stopping early past the
 * limit.
 */
function dropNulls(value: unknown, depth: number): number {
  if (depth === 0 || !(Array.isArray(value) || isPlainObject(value))) return 0;
  if (Array.isArray(value) && value.length > MAX_VALUES) return value.length;
  let count = 0;
  for (const [key, item] of Object.entries(value)) {
    if (item === null && !Array.isArray(value)) Reflect.deleteProperty(value, key);
    if ((count += 1 + dropNulls(item, depth - 1)) > MAX_VALUES) break;
  }
  return count;
}

function isMissing(issue: z.core.$ZodIssue): boolean {
  return issue.code === 'invalid_type' && issue.message.endsWith('received undefined');
}

function causeOf(issue: z.core.$ZodIssue): Record<string, unknown> {
  if (isMissing(issue)) return because('required');
  if (issue.code === 'custom' && issue.params?.cause) return issue.params;
  if (issue.code === 'too_big' && issue.inclusive) {
    const limit = Number(issue.maximum);
    if (issue.origin === 'string') return because('too_long', { limit });
    return because(issue.origin === 'array' ? 'too_many' : 'too_large', { limit });
  }
  if (issue.code === 'too_small' && issue.inclusive) {
    const limit = Number(issue.minimum);
    if (issue.origin === 'number') return because('too_small', { limit });
    if (limit === 1) return because('required');
  }
  return because('invalid_value');
}

function describeIssue(issue: z.core.$ZodIssue): { param: string; problem: string } {
  const path = issue.path.map(String);
  if (issue.code === 'unrecognized_keys') {
    const param = [...path, issue.keys[0]].join('.').slice(0, 200);
    return { param, problem: `${quote(param)} is not a known param` };
  }
  const param = path.join('.').slice(0, 200);
  // Zod's prefix adds nothing after the param's name.
  const problem = isMissing(issue) ? 'is required' : issue.message.replace(/^Invalid input: /, '');
  return { param, problem: param ? `${quote(param)}: ${problem}` : problem };
}

export function checkMethod(method: string): MethodName {
  if (isMethod(method)) return method;
  const names = Object.keys(METHODS);
  const sameFamily = names.filter((name) => name.split('.')[0] === method.split('.')[0]);
  const families = new Set(names.map((name) => name.replace(/\..*/, '.*')));
  const known = (sameFamily.length > 0 ? sameFamily : [...families]).join(', ');
  throw new HoldfastError('invalid_request', `${quote(method)} is not a method. Use: ${known}.`);
}

/** On the direct path, `sessionId` comes from the NATS subject. */
export function parseCall(method: string, body: Uint8Array, sessionId?: string): Call {
  return parseParams(checkMethod(method), decodeParams(body), sessionId);
}

/** Deletes the null fields of `input` in place. */
export function parseParams(
  method: MethodName,
  input: Record<string, unknown>,
  sessionId?: string,
): Call {
  if (dropNulls(input, PARAM_DEPTH) > MAX_VALUES) {
    throw new HoldfastError(
      'payload_too_large',
      `${method}: the params contain more than ${MAX_VALUES} values.`,
    );
  }
  const schema = METHODS[method].params;
  if (sessionId !== undefined) {
    if (!('sessionId' in schema.shape)) {
      throw new HoldfastError('invalid_request', `${method} must be sent on the "any" path.`);
    }
    if ((input.sessionId ??= sessionId) !== sessionId) {
      throw new HoldfastError(
        'invalid_request',
        `${method}: "sessionId" does not match the session in the subject.`,
      );
    }
  }
  const parsed = schema.safeParse(input);
  // The schema was chosen by `method`, which the compiler cannot follow.
  if (parsed.success) return { method, params: parsed.data } as Call;
  throw invalidParams(method, parsed.error);
}

export function invalidParams(method: string, error: z.ZodError): HoldfastError {
  const issues = error.issues.slice(0, 3).map(describeIssue);
  const problems = issues.map(({ problem }) => problem).join('; ');
  const [[first], param] = [error.issues, issues[0]?.param];
  return new HoldfastError(
    'invalid_request',
    `${method}: ${problems}.`,
    first && { ...causeOf(first), ...(param && { param }) },
  );
}
