// Errors of the WebSocket framing and of the `pty.*` methods, which use OpenClaw's upper-case
// codes.
import type { ErrorCode, HoldfastError } from '../../protocol/errors.js';
import type { FrameError } from '../../protocol/frames.js';

type FramingCode =
  | 'NOT_FOUND'
  | 'FORBIDDEN'
  | 'RESOURCE_LIMIT'
  | 'PAYLOAD_TOO_LARGE'
  | 'INVALID_PARAMS'
  | 'UNAVAILABLE'
  | 'INVALID_REQUEST';

export class FramingError extends Error {
  constructor(
    readonly code: FramingCode,
    message: string,
    readonly details?: Record<string, unknown>,
  ) {
    super(message);
  }

  toJSON(): FrameError {
    const { code, message, details } = this;
    return {
      code,
      message,
      details,
      retryable: code === 'UNAVAILABLE' || code === 'RESOURCE_LIMIT',
    };
  }
}

const FRAMING_CODES: Partial<Record<ErrorCode, FramingCode>> = {
  session_not_found: 'NOT_FOUND',
  invalid_lifecycle: 'NOT_FOUND',
  forbidden: 'FORBIDDEN',
  unauthenticated: 'FORBIDDEN',
  lease_conflict: 'FORBIDDEN',
  capacity_exceeded: 'RESOURCE_LIMIT',
  storage_full: 'RESOURCE_LIMIT',
  payload_too_large: 'PAYLOAD_TOO_LARGE',
  invalid_request: 'INVALID_PARAMS',
  startup_failed: 'INVALID_PARAMS',
  cursor_gap: 'INVALID_PARAMS',
};

/** Converts a protocol error. `details.reason` keeps the protocol's own code. */
export function framingErrorOf({ code, message }: HoldfastError): FramingError {
  return new FramingError(
    FRAMING_CODES[code] ?? 'UNAVAILABLE',
    // The client called a `pty.*` method, so drop the name of the method that it was mapped to.
    message.replace(/^terminal\.\w+: /, ''),
    { reason: code },
  );
}
