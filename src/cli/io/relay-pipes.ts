// Joins this process's stdin, stdout and stderr to a session's, for a script or a pipeline.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import type { Context } from '../commands/shared/context.js';
import { writeWithBackpressure } from './write-with-backpressure.js';
import { gapNotice } from './gap-notice.js';

/** The program waits for this reader, as in any pipeline. If this process dies, the hold runs out. */
export const HOLD_MS = 30_000;
const RENEW_MS = 1000;
const RENEW_BYTES = 128 << 10;

async function relayOutput(
  context: Context,
  session: TerminalHandle,
  signal?: AbortSignal,
): Promise<void> {
  const stream = session.facts.pty ? 'stdout' : 'both';
  const cursors = { stdout: 0, stderr: 0 };
  let [unheld, holding] = [0, false];
  const hold = (): void => {
    if (holding) return;
    [unheld, holding] = [0, true];
    const from = {
      cursor: cursors.stdout,
      ...(stream === 'both' && { stderrCursor: cursors.stderr }),
    };
    // What fails here fails the reading too.
    void Promise.allSettled([
      session.read({ ...from, stream, format: 'raw', maxBytes: 1, holdMs: HOLD_MS }),
    ]).then(() => {
      holding = false;
      if (unheld >= RENEW_BYTES) hold();
    });
  };
  const renewal = setInterval(hold, RENEW_MS);
  try {
    for await (const { stream: from = 'stdout', ...chunk } of session.output({ stream, signal })) {
      // What came after a hole would pass for whole output further down the pipeline.
      if (chunk.gap) throw new Error(gapNotice(from, chunk.gap));
      if (context.json) await context.print({ stream: from, ...chunk });
      else await context.write(chunk.data, process[from]);
      cursors[from] += chunk.data.length;
      if ((unheld += chunk.data.length) >= RENEW_BYTES) hold();
    }
  } finally {
    clearInterval(renewal);
  }
}

async function relayInput(session: TerminalHandle): Promise<void> {
  let lineOpen = false;
  try {
    for await (const chunk of process.stdin) {
      await writeWithBackpressure(session, chunk);
      lineOpen = chunk.at(-1) !== 0x0a;
    }
    // In a terminal, the first Ctrl-D only ends an unfinished line.
    if (lineOpen && session.facts.pty) await session.write({ eof: true });
    await session.write({ eof: true });
  } catch (error) {
    // A program need not read all of its input.
    if (codeOf(error) !== 'invalid_lifecycle') throw error;
  }
}

/** Resolves when the output has ended. */
export function relayPipes(
  context: Context,
  session: TerminalHandle,
  signal?: AbortSignal,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    relayOutput(context, session, signal).then(resolve, reject);
    relayInput(session).catch(reject);
  });
}
