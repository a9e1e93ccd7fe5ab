// Joins this process's stdin, stdout and stderr to a session's, for a script or a pipeline.
import type { SessionHandle } from '../client/session-handle.js';
import { codeOf } from '../protocol/errors.js';
import type { Range, Stream } from '../protocol/session.js';
import type { Context } from './context.js';
import { feedInput } from './feed-input.js';

export function gapNotice(stream: Stream, { start, end }: Range): string {
  return `Bytes ${start} to ${end} of ${stream} are no longer kept (limits.sessionOutput, limits.nodeOutput).`;
}

/** Gives false if some of the output had been evicted before it could be passed on. */
async function relayOutput(
  context: Context,
  session: SessionHandle,
  stream: Stream,
  signal?: AbortSignal,
): Promise<boolean> {
  let whole = true;
  for await (const chunk of session.output({ stream, signal })) {
    if (chunk.gap) context.say(gapNotice(stream, chunk.gap));
    whole &&= !chunk.gap;
    if (context.json) await context.print({ stream, ...chunk });
    else await context.write(chunk.data, process[stream]);
  }
  return whole;
}

async function relayInput(session: SessionHandle): Promise<void> {
  try {
    for await (const chunk of process.stdin) await feedInput(session, chunk);
    await session.write({ eof: true });
  } catch (error) {
    // A program need not read all of its input.
    if (codeOf(error) !== 'invalid_lifecycle') throw error;
  }
}

/** Resolves when the output has ended. Gives false if it had a gap. */
export function relayPipes(
  context: Context,
  session: SessionHandle,
  signal?: AbortSignal,
): Promise<boolean> {
  const streams: Stream[] = session.facts.pty ? ['stdout'] : ['stdout', 'stderr'];
  return new Promise((resolve, reject) => {
    relayInput(session).catch(reject);
    Promise.all(streams.map((stream) => relayOutput(context, session, stream, signal))).then(
      (whole) => resolve(!whole.includes(false)),
      reject,
    );
  });
}
