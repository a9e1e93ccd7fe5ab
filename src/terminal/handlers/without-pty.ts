// The errors for methods that need a PTY, in a session that has pipes.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import { METHODS, type SessionMethod } from '../../protocol/methods.js';
import { noScreen } from '../../session/validity.js';
import type { TerminalStore } from '../stored-state.js';

/** Returns `undefined` if the lack of a PTY is not why the method is invalid. */
export function rejectionWithoutPty(
  { description, finished }: Pick<TerminalStore, 'description' | 'finished'>,
  method: SessionMethod,
): HoldfastError | undefined {
  if (description.pty) return undefined;
  if (method === 'terminal.screen') return noScreen();
  if (finished || !METHODS[method].needsPty) return undefined;
  return new HoldfastError(
    'unsupported',
    'A session with pipes has no terminal, and so no size or interactive shell. Start it with a pty.',
    because('needs_pty'),
  );
}
