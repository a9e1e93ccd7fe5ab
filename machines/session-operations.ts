// The list of operations in a session's context.
import type { Operation } from '../src/protocol/session.js';

/** Older operations are dropped, because the whole context is written to the journal at each transition. */
const OPERATIONS_KEPT = 16;

export function isDeleting({ type, status }: Operation): boolean {
  return type === 'delete' && status === 'running';
}

/** A running delete is never dropped, because the chart erases the session only if it finds one. */
export function withOperation(operations: Operation[], operation: Operation): Operation[] {
  const all = [...operations, operation];
  const deleting = all.find(isDeleting);
  return all.filter((each, index) => each === deleting || index >= all.length - OPERATIONS_KEPT);
}

/** Applies `change`, such as a final status, to every running operation. */
export function withRunningSettled(
  operations: Operation[],
  change: Partial<Operation>,
): Operation[] {
  return operations.map((each) => (each.status === 'running' ? { ...each, ...change } : each));
}
