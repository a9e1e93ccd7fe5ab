// What has gone wrong, for a person.
import { HoldfastError, type ErrorCode } from 'holdfast/browser';
import { Cell } from './cell.js';

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, code: ErrorCode): boolean {
  return error instanceof HoldfastError && error.code === code;
}

/** The last failure of something that the person did. */
export const complaint = new Cell<string | undefined>(undefined);

export function complain(error: unknown): void {
  complaint.set(messageOf(error));
}
