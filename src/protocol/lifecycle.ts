// Kept apart from the schemas, so that a client can use it without loading them.
import type { Lifecycle } from './session.js';

/** A finished session prints no more, has freed its name and no longer counts as live. */
export function isFinished(lifecycle: Lifecycle): boolean {
  return lifecycle !== 'created' && lifecycle !== 'running';
}
