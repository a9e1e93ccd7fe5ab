// Forwards the signals that this process receives to a session's foreground job.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { exitCodeForSignal } from '../../system/signals.js';
import { errorText } from './error-text.js';
import type { Notices } from './output.js';

const FORWARDED = { SIGINT: 'interrupt', SIGTERM: 'terminate', SIGQUIT: 'quit' } as const;

/** If forwarding takes this long, the signal ends this process instead. */
const FORWARD_TIMEOUT_MS = 10_000;

export function forwardSignals(
  output: Notices,
  starting: Promise<TerminalHandle>,
  { jobOnly }: { jobOnly?: true } = {},
): void {
  for (const [signal, name] of Object.entries(FORWARDED)) {
    process.on(signal, async () => {
      const timeout = setTimeout(() => {
        output.notify('The signal could not be forwarded. The session may still be running.');
        process.exit(exitCodeForSignal(signal));
      }, FORWARD_TIMEOUT_MS);
      try {
        const session = await starting;
        await session.signal(name, { jobOnly }).catch((error: unknown) => {
          // When the shell itself is the job, only an interrupt stops the command and spares the
          // shell.
          if (codeOf(error) === 'unsupported') return session.signal('interrupt', { jobOnly });
          throw error;
        });
      } catch (error) {
        // These two codes mean that the job has just exited, which needs no message.
        if (codeOf(error) !== 'invalid_lifecycle' && codeOf(error) !== 'not_found')
          output.notify(errorText(error));
      }
      clearTimeout(timeout);
    });
  }
}
