// The syntax of names and ids. Each is safe as a NATS subject token and as a file name.
import { HoldfastError, quote } from './errors.js';

export const NAME_PATTERN = /^[A-Za-z0-9_-]{1,63}$/;
export const NAME_RULE = '1 to 63 letters, digits, "_" or "-"';

const SESSION_ID_PATTERN = /^(?:term|agent)_[0-9a-f]{32}$/;

export function isSessionId(text: string): boolean {
  return SESSION_ID_PATTERN.test(text);
}

export function checkName(what: string, name: string): string {
  if (NAME_PATTERN.test(name)) return name;
  throw new HoldfastError('invalid_request', `The ${what} ${quote(name)} must be ${NAME_RULE}.`);
}

/** Converts arbitrary text, such as a user or host name, to the closest valid name. */
export function toName(text: string): string {
  return text.replace(/[^A-Za-z0-9_-]/g, '_').slice(0, 63) || '_';
}
