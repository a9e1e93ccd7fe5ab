// The gateway's WebSocket frames. Text frames are JSON. A client that connects with a binary frame
// gets MessagePack.
import type { Range, Stream } from './session.js';

/** The supported versions of OpenClaw's gateway protocol. Both use the same frames. */
export const FRAME_PROTOCOL = 3;
export const LATEST_FRAME_PROTOCOL = 4;

/** Large enough for the biggest write, however it is escaped. */
export const MAX_FRAME_BYTES = 2 << 20;

/** WebSocket close codes. */
export const CLOSE = {
  goingAway: 1001,
  wrongVersion: 1002,
  refused: 1008,
  tooBig: 1009,
  tryLater: 1013,
} as const;

export interface FrameError {
  code: string;
  message: string;
  details?: Record<string, unknown>;
  retryable?: boolean;
}

export type ServerFrame =
  | { type: 'res'; id: string | number; ok: true; payload: unknown; clock?: number }
  | { type: 'res'; id: string | number; ok: false; error: FrameError; clock?: number }
  | { type: 'event'; event: string; payload?: unknown };

/** The text that a gateway signs to reply to `identify`. The key is the token's hash. */
export function identityText(nonce: string): string {
  return `gateway|${nonce}`;
}

/** The payload of `session.output`. */
export interface OutputPayload {
  sessionId: string;
  subscriptionId?: string;
  stream?: Stream;
  offset: number;
  data: Uint8Array;
  gap?: Range;
}
