// Reports how much a session has printed, without reading the output.
import type { Client } from 'holdfast/browser';
import { isLive } from '../state/status.js';
import { sleep } from '../state/timers.js';
import { offsetOf } from './log-window.js';

const WAIT_MS = 20_000;

/** A flood is reported at most this often. */
const REST_MS = 100;
const RETRY_MS = 1000;

/** Resolves when the session has finished, or `signal` aborts. */
export async function watchOutput(
  client: Client,
  sessionId: string,
  onOutput: (offset: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const probe = { sessionId, stream: 'both', format: 'raw', maxBytes: 1, peek: true } as const;
  for (let end = { stdout: 0, stderr: 0 }; !signal.aborted;) {
    const params = { ...probe, cursor: end.stdout, stderrCursor: end.stderr, waitMs: WAIT_MS };
    // The log reports its own failed reads, and the session's page reports a deletion.
    const page = await client.call('terminal.read', params, { signal }).catch(() => undefined);
    if (page && !page.incomplete) {
      end = { stdout: page.session.cursor, stderr: page.session.stderrCursor ?? 0 };
      onOutput(offsetOf(end));
      if (!isLive(page.session)) return;
    }
    await sleep(page && !page.incomplete ? REST_MS : RETRY_MS, signal);
  }
}
