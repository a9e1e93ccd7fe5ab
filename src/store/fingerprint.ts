// Tells whether a call that repeats an idempotency key is the same call.
import { isPlainObject } from '../protocol/codec.js';
import { HoldfastError } from '../protocol/errors.js';
import { METHODS, type Call } from '../protocol/methods.js';
import { INPUT_PARAMS } from '../protocol/terminal-methods.js';
import { hashOf } from '../system/hash.js';

/** A retry may differ in these. */
const LEFT_OUT = new Set<string>([
  'sessionId',
  'idempotencyKey',
  'requestId',
  'caller',
  'timeoutMs',
]);

/** Typed input may be a secret, so not even its hash is kept. */
const LEFT_OUT_OF_WRITES = new Set<string>([...LEFT_OUT, ...INPUT_PARAMS]);

function canonical(_key: string, value: unknown): unknown {
  if (!isPlainObject(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(
    entries.map(([name, each]) => [name, each instanceof Uint8Array ? hashOf(each) : each]),
  );
}

export function fingerprintOf({ method, params }: Call): string {
  const leftOut = METHODS[method].secretInput ? LEFT_OUT_OF_WRITES : LEFT_OUT;
  const compared = Object.entries(params).filter(([name]) => !leftOut.has(name));
  // A stream of writes has nothing to compare but the method, and so costs no hash.
  if (compared.length === 0) return method;
  return hashOf(method + JSON.stringify(Object.fromEntries(compared), canonical));
}

export function idempotencyConflict(): HoldfastError {
  return new HoldfastError(
    'idempotency_conflict',
    'This idempotencyKey was used for a different call. Use a new key for each new call.',
  );
}
