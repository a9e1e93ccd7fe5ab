// The end of each session's output, in JetStream. A stream is cut into blocks at fixed cursors, and
// the blocks go round a ring of subjects, each of which keeps only its last message.
import type { StoredMsg } from 'nats';
import { pack, unpack } from '../protocol/msgpack.js';
import type { Stream } from '../protocol/session.js';
import { subjects } from '../protocol/subjects.js';
import { hasCode, STREAM_NOT_FOUND, type JetStream } from './jetstream.js';
import { OUTPUT_STREAM } from './streams.js';

/** The last block is sent again whenever it grows, so a larger one would cost a trickle more. */
export const BLOCK_BYTES = 16 << 10;

const BLOCKS_AT_ONCE = 32;

interface Block {
  offset: number;
  data: Uint8Array;
  /** The size of the ring. */
  slots: number;
}

interface Whose {
  owner: string;
  sessionId: string;
}

function blockOf(cursor: number): number {
  return Math.floor(cursor / BLOCK_BYTES);
}

function subjectOf({ owner, sessionId }: Whose, stream: Stream, slot: number | '*'): string {
  return subjects.outputCopy(owner, sessionId, `${stream}.${slot}`);
}

/** Output may never have been copied at all. */
function unlessNoStream(error: unknown): undefined {
  if (!hasCode(error, STREAM_NOT_FOUND)) throw error;
}

function parse(stored: StoredMsg | undefined): Block | undefined {
  // Only supervisors publish on these subjects.
  return stored && (unpack(stored.data) as Block);
}

/** `data` lies within one block. Blocks must be sent in order, since the last one marks the end. */
export function replicateBlock(
  jetStream: JetStream,
  whose: Whose,
  stream: Stream,
  { offset, data, keepBytes }: { offset: number; data: Uint8Array; keepBytes: number },
): Promise<void> {
  const slots = Math.ceil(keepBytes / BLOCK_BYTES) + 1;
  const block: Block = { offset, data, slots };
  return jetStream.publish(subjectOf(whose, stream, blockOf(offset) % slots), pack(block));
}

export async function eraseOutputReplica(
  jetStream: JetStream,
  { owner, sessionId }: Whose,
): Promise<void> {
  await jetStream
    .purge(OUTPUT_STREAM, subjects.outputCopy(owner, sessionId, '>'))
    .catch(unlessNoStream);
}

export class OutputReplica {
  /** Nothing before this is in the copy, and some after it may have given way. */
  readonly start: number;
  readonly end: number;

  private constructor(
    private readonly fetch: (slot: number) => Promise<Block | undefined>,
    private readonly last?: Block,
  ) {
    this.end = last ? last.offset + last.data.length : 0;
    this.start = last ? Math.max(0, blockOf(last.offset) + 1 - last.slots) * BLOCK_BYTES : 0;
  }

  static async open(jetStream: JetStream, whose: Whose, stream: Stream): Promise<OutputReplica> {
    const fetch = async (slot: number | '*'): Promise<Block | undefined> =>
      parse(
        await jetStream.last(OUTPUT_STREAM, subjectOf(whose, stream, slot)).catch(unlessNoStream),
      );
    return new OutputReplica(fetch, await fetch('*'));
  }

  /** The first run of bytes from `cursor` on. With none, `start` is where the copy ends. */
  async read(cursor: number, maxBytes: number): Promise<{ start: number; data: Buffer }> {
    const parts: Uint8Array[] = [];
    let [start, at] = [0, Math.max(cursor, this.start)];
    const wanted = (): number => (parts.length > 0 ? start + maxBytes - at : maxBytes);
    reading: while (at < this.end && wanted() > 0) {
      const first = blockOf(at);
      const count = blockOf(Math.min(at + wanted(), this.end) - 1) + 1 - first;
      const blocks = await Promise.all(
        Array.from({ length: Math.min(count, BLOCKS_AT_ONCE) }, (_, i) => this.#block(first + i)),
      );
      for (const [index, block] of blocks.entries()) {
        const from = Math.max(at, block?.offset ?? Infinity);
        const data = block?.data.subarray(from - block.offset);
        if (parts.length > 0 && (from > at || !data?.length)) break reading;
        if (!data?.length) at = (first + index + 1) * BLOCK_BYTES;
        else {
          if (parts.push(data) === 1) start = from;
          at = from + data.length;
        }
      }
    }
    if (parts.length === 0) start = Math.max(cursor, this.end);
    return { start, data: Buffer.concat(parts).subarray(0, maxBytes) };
  }

  /** Its slot may hold a block of another turn of the ring. */
  async #block(number: number): Promise<Block | undefined> {
    const { last } = this;
    if (!last || blockOf(last.offset) === number) return last;
    const block = await this.fetch(number % last.slots);
    return block && blockOf(block.offset) === number ? block : undefined;
  }
}
