// Uploads the large fields of a prompt, file or package as blobs before the call, because NATS
// limits the size of a message.
import { isPlainObject } from '../protocol/codec.js';
import type { RawParams } from './transport.js';

const CHUNK_BYTES = 128 << 10;

/** A call whose inputs total at most this length is sent unchanged. */
const MAX_INLINE_TOTAL = 64 << 10;

/** In a larger call, each field over this length becomes a blob. */
const MAX_INLINE_FIELD = 2 << 10;

type PutBlob = (chunk: {
  blobId: string;
  offset: number;
  data: Uint8Array;
  final: boolean;
}) => Promise<unknown>;

function lengthOf(value: unknown): number {
  return typeof value === 'string' || value instanceof Uint8Array ? value.length : 0;
}

function bytesOf(field: string, value: unknown): Uint8Array | undefined {
  if (value instanceof Uint8Array) return field === 'data' ? value : undefined;
  if (field === 'text') return new TextEncoder().encode(String(value));
  try {
    const binary = atob(String(value));
    return new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  } catch {
    // Invalid base64 is sent unchanged, and the supervisor rejects it with a proper error.
    return undefined;
  }
}

/**
 * Derives the id from the content, so that a repeated call has identical params. The hash is not
 * cryptographic, since browsers offer no digest outside a secure context. A collision is safe: the
 * node rejects different bytes for a complete blob.
 */
function contentId(bytes: Uint8Array): string {
  const sums = [0x0100_0193, 0x5bd1_e995, 0x27d4_eb2f].map((factor) =>
    bytes.reduce((sum, byte) => Math.imul(sum ^ (sum >>> 15) ^ byte, factor), factor),
  );
  return [bytes.length, ...sums].map((number) => (number >>> 0).toString(36)).join('-');
}

/** Returns the params with each large field replaced by a reference to its uploaded blob. */
export async function uploadLargeInputs(params: RawParams, put: PutBlob): Promise<RawParams> {
  const blocks: unknown[] = Array.isArray(params.input) ? params.input : [];
  const total = [params, ...blocks].reduce(
    (sum: number, each) => sum + lengthOf(Object(each).text) + lengthOf(Object(each).data),
    0,
  );
  if (total <= MAX_INLINE_TOTAL) return params;
  const replaceWithBlob = async (container: RawParams): Promise<RawParams> => {
    const field = ['text', 'data'].find((each) => lengthOf(container[each]) > MAX_INLINE_FIELD);
    const bytes = field && bytesOf(field, container[field]);
    if (!bytes) return container;
    const blobId = contentId(bytes);
    for (let offset = 0; offset < bytes.length; offset += CHUNK_BYTES) {
      await put({
        blobId,
        offset,
        data: bytes.subarray(offset, offset + CHUNK_BYTES),
        final: offset + CHUNK_BYTES >= bytes.length,
      });
    }
    return { ...container, [field]: { blobId } };
  };
  const input = [];
  for (const block of blocks)
    input.push(isPlainObject(block) ? await replaceWithBlob(block) : block);
  return { ...(await replaceWithBlob(params)), ...(input.length > 0 && { input }) };
}
