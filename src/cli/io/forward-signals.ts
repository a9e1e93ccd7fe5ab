// Gives the signals that this command gets to a session's foreground job.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import { exitCodeForSignal } from '../../system/signals.js';
import type { Context } from '../commands/shared/context.js';

const PASSED_ON = { SIGINT: 'interrupt', SIGTERM: 'terminate', SIGQUIT: 'quit' } as const;

/** A signal that can't be passed on for this long ends the command itself. */
const UNANSWERED_MS = 10_000;

export function forwardSignals(
  context: Context,
  starting: Promise<TerminalHandle>,
  { jobOnly }: { jobOnly?: true } = {},
): void {
  for (const [signal, name] of Object.entries(PASSED_ON)) {
    process.on(signal, async () => {
      const giveUp = setTimeout(() => {
        context.notify('The signal could not be passed on. The session may still be running.');
        process.exit(exitCodeForSignal(signal));
      }, UNANSWERED_MS);
      try {
        const session = await starting;
        await session.signal(name, { jobOnly }).catch((error: unknown) => {
          // Only an interrupt ends what the shell itself is running, and leaves the shell.
          if (codeOf(error) === 'unsupported') return session.signal('interrupt', { jobOnly });
          throw error;
        });
      } catch (error) {
        // It has just ended by itself.
        if (codeOf(error) !== 'invalid_lifecycle' && codeOf(error) !== 'not_found')
          context.notify(messageOf(error));
      }
      clearTimeout(giveUp);
    });
  }
}
