// The list of operations in a session's context.
import type { Operation } from '../src/protocol/session.js';

/** Older operations are forgotten, since the context is journalled whole. */
const OPERATIONS_KEPT = 16;

export function isDeleting({ type, status }: Operation): boolean {
  return type === 'delete' && status === 'running';
}

/** A delete under way is never forgotten, since it is what has the session erased. */
export function added(operations: Operation[], operation: Operation): Operation[] {
  const all = [...operations, operation];
  const deleting = all.find(isDeleting);
  return all.filter((each, index) => each === deleting || index >= all.length - OPERATIONS_KEPT);
}

export function settled(operations: Operation[], change: Partial<Operation>): Operation[] {
  return operations.map((each) => (each.status === 'running' ? { ...each, ...change } : each));
}
