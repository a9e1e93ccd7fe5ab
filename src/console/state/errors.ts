// What has gone wrong, for a person.
import { HoldfastError, type ErrorCode } from 'holdfast/browser';
import { Observable } from './observable.js';

/** What the page calls the params that a person fills in. */
const FIELD_NAMES = new Map(
  Object.entries({
    ...{ cwd: 'The directory', cwdRelative: 'The directory', path: "The file's name" },
    ...{ title: 'The title', command: 'The command', pattern: 'The search' },
    ...{ text: 'The text', answers: 'An answer', message: 'The message' },
  }),
);

/** A message that begins with its method's name is about the call, in the protocol's terms. */
const ABOUT_CALL = /^[a-z]+\.\w+(?::| is not valid:) /;

/** A last sentence that sends a program to another method. */
const NEXT_CALL = / (?:See [a-z]+\.\w+|[a-z]+\.\w+ shows those that exist)\.$/;

function inPageTerms({ code, message, details = {} }: HoldfastError): string {
  if (code === 'revision_conflict' && 'revision' in details)
    return 'That has just been changed elsewhere. Look at it again, and then try again.';
  if (!ABOUT_CALL.test(message))
    return message
      .replace(NEXT_CALL, '')
      .replace('a "cwd"', 'a directory')
      .replace('"cwd"', 'the directory');
  if (code === 'invalid_lifecycle')
    return `That can't be done now: ${message.replace(ABOUT_CALL, '').replace(/ Valid now: .*/, '')}`;
  const [param = ''] = String(details.param).split('.');
  const field = FIELD_NAMES.get(param) ?? 'What was entered';
  if (code === 'payload_too_large') return `${field} is too long. Shorten it and try again.`;
  if (code !== 'invalid_request') return message.replace(ABOUT_CALL, '');
  return `${field} is too long or not valid. Change it and try again.`;
}

export function messageOf(error: unknown): string {
  if (error instanceof HoldfastError) return inPageTerms(error);
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof HoldfastError && error.code === code;
}

/** The last failure of something that the person did. */
export const lastError = new Observable<string | undefined>(undefined);

export function showError(error: unknown): void {
  lastError.set(messageOf(error));
}

const NOTICES_KEPT = 5;

/** What became of cancelled actions. Unlike a complaint, each stays on every page until it is dismissed. */
export const notices = new Observable<string[]>([]);

export function showNotice(notice: string): void {
  notices.set([...notices.get().filter((each) => each !== notice), notice].slice(-NOTICES_KEPT));
}
