// Tells whether a call that repeats an idempotency key is the same call.
import { createHash } from 'node:crypto';
import { isPlainObject } from '../protocol/codec.js';
import { HoldfastError } from '../protocol/errors.js';
import type { Call } from '../protocol/methods.js';
import { INPUT_PARAMS } from '../protocol/terminal-methods.js';

/** A retry may differ in these. Typed input may be a secret, so not even its hash is kept. */
const LEFT_OUT = new Set<string>([
  ...['sessionId', 'idempotencyKey', 'requestId', 'caller', 'timeoutMs'],
  ...INPUT_PARAMS,
]);

export function hashOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 22);
}

function sortedKeys(_key: string, value: unknown): unknown {
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function fingerprintOf({ method, params }: Call): string {
  const compared = Object.entries(params).filter(([name]) => !LEFT_OUT.has(name));
  // A stream of writes has nothing to compare but the method, and so costs no hash.
  if (compared.length === 0) return method;
  return hashOf(method + JSON.stringify(Object.fromEntries(compared), sortedKeys));
}

export function idempotencyConflict(): HoldfastError {
  return new HoldfastError(
    'idempotency_conflict',
    'This idempotencyKey was used for a different call. Use a new key for each new call.',
  );
}
