// Writes bytes to a session no faster than its program reads them.
import { setTimeout as sleep } from 'node:timers/promises';
import type { TerminalHandle } from '../../client/session-handle.js';
import { HoldfastError } from '../../protocol/errors.js';

const INITIAL_BACKOFF_MS = 2;
const MAX_BACKOFF_MS = 250;

export async function writeWithBackpressure(
  session: TerminalHandle,
  bytes: Uint8Array,
  send: (chunk: Uint8Array) => Promise<unknown> = (chunk) => session.write(chunk),
): Promise<void> {
  let chunkBytes = 256 << 10;
  let backoffMs = INITIAL_BACKOFF_MS;
  while (bytes.length > 0) {
    try {
      const chunk = bytes.subarray(0, chunkBytes);
      await send(chunk);
      bytes = bytes.subarray(chunk.length);
      chunkBytes = Math.min(chunkBytes * 2, bytes.length);
      backoffMs = INITIAL_BACKOFF_MS;
    } catch (error) {
      if (!(error instanceof HoldfastError)) throw error;
      const full = error.code === 'capacity_exceeded' || error.code === 'storage_full';
      if (!full && (error.code !== 'payload_too_large' || chunkBytes === 1)) throw error;
      // The node may limit writes, or its input queue, to less than this chunk. Try a smaller one.
      if (!full || backoffMs === MAX_BACKOFF_MS)
        chunkBytes = Math.ceil(Math.min(chunkBytes, bytes.length) / 2);
      if (full) await sleep((backoffMs = Math.min(backoffMs * 2, MAX_BACKOFF_MS)));
    }
  }
}
