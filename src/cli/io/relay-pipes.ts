// Connects this process's stdin, stdout and stderr to a session's, for scripts and pipelines.
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { gapNotice } from './gap-notice.js';
import type { Output } from './output.js';
import { writeWithBackpressure } from './write-with-backpressure.js';

const LF = 0x0a;

/**
 * A hold applies backpressure: the program waits for this reader, as in any pipeline. If this
 * process dies, the hold expires after this long.
 */
export const HOLD_MS = 30_000;
const RENEW_MS = 1000;
const RENEW_BYTES = 128 << 10;

async function relayOutput(
  output: Output,
  session: TerminalHandle,
  signal?: AbortSignal,
): Promise<void> {
  const stream = session.facts.pty ? 'stdout' : 'both';
  const cursors = { stdout: 0, stderr: 0 };
  let [bytesSinceRenewal, renewing] = [0, false];
  const renewHold = (): void => {
    if (renewing) return;
    [bytesSinceRenewal, renewing] = [0, true];
    const from = {
      cursor: cursors.stdout,
      ...(stream === 'both' && { stderrCursor: cursors.stderr }),
    };
    // Errors are ignored here, because the read loop below gets them too.
    void Promise.allSettled([
      session.read({ ...from, stream, format: 'raw', maxBytes: 1, holdMs: HOLD_MS }),
    ]).then(() => {
      renewing = false;
      if (bytesSinceRenewal >= RENEW_BYTES) renewHold();
    });
  };
  const renewal = setInterval(renewHold, RENEW_MS);
  try {
    for await (const { stream: from = 'stdout', ...chunk } of session.output({ stream, signal })) {
      // Fail on a gap, since the rest of the pipeline would take the output as complete.
      if (chunk.gap) throw new Error(gapNotice(from, chunk.gap));
      if (output.json) await output.print({ stream: from, ...chunk });
      else await output.write(chunk.data, process[from]);
      cursors[from] += chunk.data.length;
      if ((bytesSinceRenewal += chunk.data.length) >= RENEW_BYTES) renewHold();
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
      lineOpen = chunk.at(-1) !== LF;
    }
    // In a terminal, the first Ctrl-D only ends an unfinished line.
    if (lineOpen && session.facts.pty) await session.write({ eof: true });
    await session.write({ eof: true });
  } catch (error) {
    // The program has exited without reading all of its input, which is not an error.
    if (codeOf(error) !== 'invalid_lifecycle') throw error;
  }
}

/** Resolves when the output has ended. */
export function relayPipes(
  output: Output,
  session: TerminalHandle,
  signal?: AbortSignal,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    relayOutput(output, session, signal).then(resolve, reject);
    relayInput(session).catch(reject);
  });
}
