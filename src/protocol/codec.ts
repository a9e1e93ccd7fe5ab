// Encodes and decodes request and reply bodies, in MessagePack or JSON.
import { HoldfastError, messageOf, type ErrorBody } from './errors.js';
import { checkPlainMsgpack, pack, unpack } from './msgpack.js';

export type Encoding = 'msgpack' | 'json';

/** `clock` is a reading of the node's clock, for a request that had a deadline. */
export type Reply<Result = object> = { clock?: string } & (
  { ok: true; result: Result } | { ok: false; error: ErrorBody }
);

/** Whether the node rejected the request because its deadline had passed. */
export function isLate(reply: Reply | NoReplyReason): boolean {
  return typeof reply === 'object' && !reply.ok && reply.error.details?.late === true;
}

/** Why a request got no reply. Only after `no_responders` is it certain that nothing happened. */
export type NoReplyReason = 'no_responders' | 'timeout' | 'interrupted';

/** A message on a session's output subject. */
export interface LiveChunk {
  offset: number;
  data: Uint8Array;
  stream?: 'stderr';
}

const utf8 = new TextDecoder('utf-8', { fatal: true });
const BYTE_ORDER_MARK = 0xef;

/** A MessagePack map never starts with an ASCII byte, and JSON always does. */
export function encodingOf(body: Uint8Array): Encoding {
  const first = body[0] ?? 0;
  return first < 0x80 || first === BYTE_ORDER_MARK ? 'json' : 'msgpack';
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    !ArrayBuffer.isView(value)
  );
}

/** An empty body means no params. */
export function decodeParams(body: Uint8Array): Record<string, unknown> {
  return decodeObject(body, 'body', 'one object of params');
}

/** Errors call the input `noun`, and say that it must be `expected`. */
export function decodeObject(
  body: Uint8Array,
  noun: string,
  expected: string,
): Record<string, unknown> {
  if (body.length === 0) return {};
  const encoding = encodingOf(body);
  let decoded: unknown;
  try {
    if (encoding === 'msgpack') checkPlainMsgpack(body);
    decoded = encoding === 'json' ? JSON.parse(utf8.decode(body)) : unpack(body);
  } catch (error) {
    // The parser's message may quote the body, which may contain a typed password.
    const cause = messageOf(error).replace(/, (\.\.\.)?".*/s, '');
    const name = encoding === 'json' ? 'JSON' : 'MessagePack';
    throw new HoldfastError('invalid_request', `The ${noun} is not valid ${name}: ${cause}.`);
  }
  if (isPlainObject(decoded)) return decoded;
  throw new HoldfastError('invalid_request', `The ${noun} must be ${expected}.`);
}

function bytesAsBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  if (!(original instanceof Uint8Array)) return value;
  return Buffer.from(original.buffer, original.byteOffset, original.length).toString('base64');
}

/** JSON with bytes as base64. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, bytesAsBase64, indent);
}

export function encode(value: unknown, encoding: Encoding): Uint8Array {
  return encoding === 'msgpack' ? pack(value) : Buffer.from(toJson(value));
}
