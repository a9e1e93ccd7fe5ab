// Saves all of a session's retained output as a text file.
import type { Client, TerminalFacts } from 'holdfast/browser';
import { download } from '../components/download.js';
import { formatBytes } from '../components/format.js';
import { showNotice } from '../state/errors.js';
import { offsetOf } from './log-window.js';

/** The file is assembled in memory. This is what a session with pipes retains by default. */
const MAX_BYTES = 512 << 20;

/** The file ends at or soon after the output's present end, even if the program keeps printing. */
export async function downloadLog(
  client: Client,
  { sessionId, name, title }: TerminalFacts,
  onProgress: (share: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const { retained } = await client.call('terminal.lines', { sessionId }, { signal });
  const total = offsetOf(retained.end) - offsetOf(retained.start);
  if (total > MAX_BYTES)
    throw new Error(
      `This log is over ${formatBytes(MAX_BYTES)}. Save it with: holdfast logs ${sessionId}`,
    );
  const parts: Uint8Array[] = [];
  const encoder = new TextEncoder();
  let [at, hasGap] = [retained.start, false];
  for (let done = false; !done;) {
    const params = { sessionId, cursor: at.stdout, stderrCursor: at.stderr, peek: true };
    const page = await client.call('terminal.read', { ...params, stream: 'both' }, { signal });
    if (page.incomplete) throw new Error('The download stopped: the node is not answering.');
    const next = { stdout: page.range.end, stderr: page.stderrRange?.end ?? 0 };
    hasGap ||= parts.length > 0 && (page.gap ?? page.stderrGap) !== undefined;
    done = offsetOf(next) === offsetOf(at) || offsetOf(next) >= offsetOf(retained.end);
    const unfinished = done ? [page.partial, page.stderrPartial].filter(Boolean).join('\n') : '';
    parts.push(encoder.encode(`${page.text}${unfinished}`));
    at = next;
    onProgress(Math.min(1, (offsetOf(at) - offsetOf(retained.start)) / (total || 1)));
  }
  const fileName = (name ?? title).replace(/[^\p{L}\p{N}_]+/gu, '-').slice(0, 60);
  download(`${fileName.replace(/^-|-$/g, '') || sessionId}.log`, parts);
  if (hasGap) showNotice('The download lacks some output, which was discarded while it ran.');
}
