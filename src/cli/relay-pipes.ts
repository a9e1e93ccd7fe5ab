// Joins this process's stdin, stdout and stderr to a session's, for a script or a pipeline.
import type { TerminalHandle } from '../client/session-handle.js';
import { codeOf } from '../protocol/errors.js';
import type { Stream } from '../protocol/session.js';
import type { Context } from './context.js';
import { feedInput } from './feed-input.js';
import { gapNotice } from './gap-notice.js';

/** The program waits for this reader, as in any pipeline. If this process dies, the hold runs out. */
export const HOLD_MS = 30_000;
const RENEW_MS = 1000;
const RENEW_BYTES = 128 << 10;

async function relayOutput(
  context: Context,
  session: TerminalHandle,
  stream: Stream,
  signal?: AbortSignal,
): Promise<void> {
  let [cursor, heldAt, holding] = [0, 0, false];
  const hold = (): void => {
    if (holding) return;
    [heldAt, holding] = [cursor, true];
    // What fails here fails the reading too.
    void Promise.allSettled([
      session.read({ stream, cursor, format: 'raw', maxBytes: 1, holdMs: HOLD_MS }),
    ]).then(() => {
      holding = false;
      if (cursor - heldAt >= RENEW_BYTES) hold();
    });
  };
  const renewal = setInterval(hold, RENEW_MS);
  try {
    for await (const chunk of session.output({ stream, signal })) {
      // What came after a hole would pass for whole output further down the pipeline.
      if (chunk.gap) throw new Error(gapNotice(stream, chunk.gap));
      if (context.json) await context.print({ stream, ...chunk });
      else await context.write(chunk.data, process[stream]);
      if ((cursor += chunk.data.length) - heldAt >= RENEW_BYTES) hold();
    }
  } finally {
    clearInterval(renewal);
  }
}

async function relayInput(session: TerminalHandle): Promise<void> {
  let lineOpen = false;
  try {
    for await (const chunk of process.stdin) {
      await feedInput(session, chunk);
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
  const streams: Stream[] = session.facts.pty ? ['stdout'] : ['stdout', 'stderr'];
  return new Promise((resolve, reject) => {
    Promise.all(streams.map((stream) => relayOutput(context, session, stream, signal))).then(
      resolve,
      reject,
    );
    relayInput(session).catch(reject);
  });
}
