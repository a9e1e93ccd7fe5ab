// Sends the large parts of a prompt, an upload or a package ahead as blobs, since a NATS message holds only so much.
import { isPlainObject } from '../protocol/codec.js';
import type { RawParams } from './transport.js';

const PIECE_BYTES = 128 << 10;

/** A prompt of up to this length goes whole. Of a longer one, parts of up to the second do. */
const WHOLE_LENGTH = 64 << 10;
const PART_LENGTH = 2 << 10;

type Put = (piece: {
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
    // It goes as it is, to be refused.
    return undefined;
  }
}

/**
 * The same content gets the same id, so that a repeated call has the same params. A browser has no
 * digest outside a secure context, and the node refuses other bytes under a complete blob's id.
 */
function idOf(bytes: Uint8Array): string {
  const sums = [0x0100_0193, 0x5bd1_e995, 0x27d4_eb2f].map((factor) =>
    bytes.reduce((sum, byte) => Math.imul(sum ^ (sum >>> 15) ^ byte, factor), factor),
  );
  return [bytes.length, ...sums].map((number) => (number >>> 0).toString(36)).join('-');
}

export async function uploadLargeInputs(params: RawParams, put: Put): Promise<RawParams> {
  const blocks: unknown[] = Array.isArray(params.input) ? params.input : [];
  const total = [params, ...blocks].reduce(
    (sum: number, each) => sum + lengthOf(Object(each).text) + lengthOf(Object(each).data),
    0,
  );
  if (total <= WHOLE_LENGTH) return params;
  const shrink = async (holder: RawParams): Promise<RawParams> => {
    const field = ['text', 'data'].find((each) => lengthOf(holder[each]) > PART_LENGTH);
    const bytes = field && bytesOf(field, holder[field]);
    if (!bytes) return holder;
    const blobId = idOf(bytes);
    for (let offset = 0; offset < bytes.length; offset += PIECE_BYTES) {
      await put({
        blobId,
        offset,
        data: bytes.subarray(offset, offset + PIECE_BYTES),
        final: offset + PIECE_BYTES >= bytes.length,
      });
    }
    return { ...holder, [field]: { blobId } };
  };
  const input = [];
  for (const block of blocks) input.push(isPlainObject(block) ? await shrink(block) : block);
  return { ...(await shrink(params)), ...(input.length > 0 && { input }) };
}
