// Rewords errors for a person, and holds the errors and notices that the toasts show.
import { HoldfastError, type ErrorCode } from 'holdfast/browser';
import { Observable } from './observable.js';

/** The labels that the page uses for the params that a person fills in. */
const FIELD_NAMES = new Map(
  Object.entries({
    ...{ cwd: 'The directory', cwdRelative: 'The directory', path: "The file's name" },
    ...{ title: 'The title', command: 'The command', pattern: 'The search' },
    ...{ text: 'The text', answers: 'An answer', message: 'The message' },
  }),
);

/** A message that starts with a method's name is worded for programs, and is rewritten. */
const METHOD_PREFIX = /^[a-z]+\.\w+(?::| is not valid:) /;

/** A closing sentence that refers a program to another method. */
const METHOD_HINT = / (?:See [a-z]+\.\w+|[a-z]+\.\w+ shows (?:those that exist|the \w+))\.$/;

function rewordForPerson({ code, message, details = {} }: HoldfastError): string {
  if (code === 'revision_conflict' && 'revision' in details)
    return 'That has just been changed elsewhere. Look at it again, and then try again.';
  if (!METHOD_PREFIX.test(message))
    return message
      .replace(METHOD_HINT, '')
      .replace('a "cwd"', 'a directory')
      .replace('"cwd"', 'the directory');
  if (code === 'invalid_lifecycle')
    return `That can't be done now: ${message.replace(METHOD_PREFIX, '').replace(/ Valid now: .*/, '')}`;
  const [param = ''] = String(details.param).split('.');
  const field = FIELD_NAMES.get(param) ?? 'What was entered';
  if (code === 'payload_too_large') return `${field} is too long. Shorten it and try again.`;
  if (code !== 'invalid_request') return message.replace(METHOD_PREFIX, '');
  return `${field} is too long or not valid. Change it and try again.`;
}

export function messageOf(error: unknown): string {
  if (error instanceof HoldfastError) return rewordForPerson(error);
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof HoldfastError && error.code === code;
}

/** The last error from an action of the person's. */
export const lastError = new Observable<string | undefined>(undefined);

export function showError(error: unknown): void {
  lastError.set(messageOf(error));
}

const NOTICES_KEPT = 5;

/** The outcomes of cancelled actions. Unlike `lastError`, each stays until it is dismissed. */
export const notices = new Observable<string[]>([]);

export function showNotice(notice: string): void {
  notices.set([...notices.get().filter((each) => each !== notice), notice].slice(-NOTICES_KEPT));
}
