// Turns whatever was thrown into words for a person, and holds what the toasts show.
import { HoldfastError, type ErrorCode } from 'holdfast/browser';
import { wordingOf } from './error-wording.js';
import { Observable } from './observable.js';

/** Why an action was not done. The page throws one for what it checks itself. */
export class Refusal extends Error {
  constructor(
    message: string,
    /** The `name` of each field that could fix it. The message goes beside the first one present. */
    readonly fields: string[] = [],
    /** For a cause outside the form: calls `resolved` once it has gone. Returns how to stop. */
    readonly watch?: (resolved: () => void) => () => void,
  ) {
    super(message);
  }
}

export function refusalOf(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (!(error instanceof HoldfastError))
    return new Refusal(error instanceof Error ? error.message : String(error));
  const [message, ...fields] = wordingOf(error);
  return new Refusal(message, fields);
}

export function messageOf(error: unknown): string {
  return refusalOf(error).message;
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof HoldfastError && error.code === code;
}

/** The last error from an action that has no field. The next action, or another view, clears it. */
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
