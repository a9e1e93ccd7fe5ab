// Fingerprints a call, to detect an idempotency key that is reused for a different call.
import { isPlainObject } from '../protocol/codec.js';
import { HoldfastError } from '../protocol/errors.js';
import { METHODS, type Call } from '../protocol/methods.js';
import { INPUT_PARAMS } from '../protocol/terminal-methods.js';
import { hashOf } from '../system/hash.js';

/** A retry may differ in these params. */
const IGNORED_PARAMS = new Set<string>([
  // One session can be addressed by its name or its id, and forwarding replaces a name with the id.
  'sessionId',
  'idempotencyKey',
  'requestId',
  'caller',
  'timeoutMs',
]);

/** Typed input may be a secret, so not even its hash is kept. */
const IGNORED_WRITE_PARAMS = new Set<string>([...IGNORED_PARAMS, ...INPUT_PARAMS]);

/** A `JSON.stringify` replacer that makes equal params serialize identically. */
function sortKeysAndHashBytes(_key: string, value: unknown): unknown {
  if (!isPlainObject(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(
    entries.map(([name, each]) => [name, each instanceof Uint8Array ? hashOf(each) : each]),
  );
}

export function fingerprintOf({ method, params }: Call): string {
  const ignored = METHODS[method].secretInput ? IGNORED_WRITE_PARAMS : IGNORED_PARAMS;
  const compared = Object.entries(params).filter(([name]) => !ignored.has(name));
  // Writes usually have nothing left to compare, so the hot path needs no hash.
  if (compared.length === 0) return method;
  return hashOf(method + JSON.stringify(Object.fromEntries(compared), sortKeysAndHashBytes));
}

export function idempotencyConflict(): HoldfastError {
  return new HoldfastError(
    'idempotency_conflict',
    'This idempotencyKey was used for a different call. Use a new key for each new call.',
  );
}
