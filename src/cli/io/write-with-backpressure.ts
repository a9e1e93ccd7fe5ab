// Passes bytes to a session, at the pace at which its program reads them.
import { setTimeout as sleep } from 'node:timers/promises';
import type { TerminalHandle } from '../../client/session-handle.js';
import { HoldfastError } from '../../protocol/errors.js';

const FIRST_RETRY_MS = 2;
const LAST_RETRY_MS = 250;

export async function writeWithBackpressure(
  session: TerminalHandle,
  bytes: Uint8Array,
  send: (piece: Uint8Array) => Promise<unknown> = (piece) => session.write(piece),
): Promise<void> {
  let pieceBytes = 256 << 10;
  let retryMs = FIRST_RETRY_MS;
  while (bytes.length > 0) {
    try {
      const piece = bytes.subarray(0, pieceBytes);
      await send(piece);
      bytes = bytes.subarray(piece.length);
      pieceBytes = Math.min(pieceBytes * 2, bytes.length);
      retryMs = FIRST_RETRY_MS;
    } catch (error) {
      if (!(error instanceof HoldfastError)) throw error;
      const full = error.code === 'capacity_exceeded' || error.code === 'storage_full';
      if (!full && (error.code !== 'payload_too_large' || pieceBytes === 1)) throw error;
      // The node's limits may be lower than the defaults, its queue's among them.
      if (!full || retryMs === LAST_RETRY_MS)
        pieceBytes = Math.ceil(Math.min(pieceBytes, bytes.length) / 2);
      if (full) await sleep((retryMs = Math.min(retryMs * 2, LAST_RETRY_MS)));
    }
  }
}
