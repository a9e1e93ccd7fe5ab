// Takes a request out of a WebSocket's frame.
import type { RawParams } from '../../client/transport.js';
import { decodeParams, isPlainObject } from '../../protocol/codec.js';
import { messageOf } from '../../protocol/errors.js';
import { FramingError } from './frame-error.js';
import { isPtyMethod } from './pty-sessions.js';

/** Stands in an answer to a frame that has no usable id. */
const NO_ID = 'invalid';

export interface SocketRequest {
  id: string | number;
  method: string;
  params: RawParams;
  /** By the gateway's clock, as the client reckons it from the `clock` of its answers. */
  sentAt?: number;
}

/** Gives the request, or what is wrong with the frame and the id to tell it under. */
export function readFrame(
  data: Buffer,
): SocketRequest | { id: SocketRequest['id']; fault: FramingError } {
  let id: SocketRequest['id'] = NO_ID;
  const fault = (message: string): { id: SocketRequest['id']; fault: FramingError } => ({
    id,
    fault: new FramingError('INVALID_REQUEST', message),
  });
  let frame: RawParams;
  try {
    frame = decodeParams(data);
  } catch (error) {
    return fault(messageOf(error).replace('body', 'frame').replace(' of params', ''));
  }
  const { type, method, params } = frame;
  const sentAt = typeof frame.sentAt === 'number' ? frame.sentAt : undefined;
  if (
    (typeof frame.id === 'string' && frame.id.length > 0 && frame.id.length <= 256) ||
    typeof frame.id === 'number'
  )
    id = frame.id;
  else return fault('A request needs an "id" of 1 to 256 characters.');
  if (type !== 'req' || typeof method !== 'string')
    return fault('A request is {"type": "req", "id", "method", "params"}.');
  if (isPlainObject(params) || params === undefined || params === null)
    return { id, method, params: params ?? {}, sentAt };
  return isPtyMethod(method)
    ? { id, fault: new FramingError('INVALID_PARAMS', '"params" must be an object.') }
    : fault('"params" must be an object.');
}
