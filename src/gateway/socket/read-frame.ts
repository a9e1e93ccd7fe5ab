// Parses a WebSocket frame into a request.
import type { RawParams } from '../../client/transport.js';
import { decodeObject, isPlainObject } from '../../protocol/codec.js';
import { messageOf } from '../../protocol/errors.js';
import { FramingError } from './frame-error.js';
import { isPtyMethod } from './pty-sessions.js';

/** The id used in the reply to a frame that has no usable id. */
const NO_ID = 'invalid';

const MAX_ID_LENGTH = 256;

export interface SocketRequest {
  id: string | number;
  method: string;
  params: RawParams;
  /** When the request was sent, on the gateway's clock as the client estimates it from replies. */
  sentAt?: number;
}

/** Returns the request, or an error with the id to reply to. */
export function readFrame(
  data: Buffer,
): SocketRequest | { id: SocketRequest['id']; error: FramingError } {
  let id: SocketRequest['id'] = NO_ID;
  const invalid = (message: string): { id: SocketRequest['id']; error: FramingError } => ({
    id,
    error: new FramingError('INVALID_REQUEST', message),
  });
  let frame: RawParams;
  try {
    frame = decodeObject(data, 'frame', 'one object');
  } catch (error) {
    return invalid(messageOf(error));
  }
  const { type, method, params } = frame;
  const sentAt = typeof frame.sentAt === 'number' ? frame.sentAt : undefined;
  if (
    (typeof frame.id === 'string' && frame.id.length > 0 && frame.id.length <= MAX_ID_LENGTH) ||
    typeof frame.id === 'number'
  )
    id = frame.id;
  else
    return invalid(
      `A request needs an "id": a number, or a string of 1 to ${MAX_ID_LENGTH} characters.`,
    );
  if (type !== 'req' || typeof method !== 'string')
    return invalid('A request is {"type": "req", "id", "method", "params"}.');
  if (isPlainObject(params) || params === undefined || params === null)
    return { id, method, params: params ?? {}, sentAt };
  // The `pty.*` methods have their own error codes (docs/gateway.md), with one for any bad params.
  return isPtyMethod(method)
    ? { id, error: new FramingError('INVALID_PARAMS', '"params" must be an object.') }
    : invalid('"params" must be an object.');
}
