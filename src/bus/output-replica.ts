// The replica in JetStream of each session's most recent output. Output is split into blocks at
// fixed cursors. The blocks are written to a ring buffer of subjects, each of which keeps only its
// last message.
import type { StoredMsg } from 'nats';
import { pack, unpack } from '../protocol/msgpack.js';
import type { Stream } from '../protocol/session.js';
import { subjects } from '../protocol/subjects.js';
import { hasCode, STREAM_NOT_FOUND, type JetStream } from './jetstream.js';
import { OUTPUT_STREAM } from './streams.js';

/**
 * The last block is sent again whenever it grows, so larger blocks would make slow output costly.
 */
export const BLOCK_BYTES = 16 << 10;

const CONCURRENT_BLOCK_READS = 32;

/** A stored format. */
interface Block {
  offset: number;
  data: Uint8Array;
  /** The number of subjects in the ring. */
  slots: number;
}

interface SessionRef {
  owner: string;
  sessionId: string;
}

function blockOf(cursor: number): number {
  return Math.floor(cursor / BLOCK_BYTES);
}

function subjectOf({ owner, sessionId }: SessionRef, stream: Stream, slot: number | '*'): string {
  return subjects.outputCopy(owner, sessionId, `${stream}.${slot}`);
}

/** The stream does not exist if output replication is turned off. */
function ignoreMissingStream(error: unknown): undefined {
  if (!hasCode(error, STREAM_NOT_FOUND)) throw error;
}

function parse(stored: StoredMsg | undefined): Block | undefined {
  // Only supervisors publish on these subjects, so the body is a `Block`.
  return stored && (unpack(stored.data) as Block);
}

/**
 * `data` must lie within one block. Blocks must be sent in order, since the last one marks the end.
 */
export function replicateBlock(
  jetStream: JetStream,
  session: SessionRef,
  stream: Stream,
  { offset, data, keepBytes }: { offset: number; data: Uint8Array; keepBytes: number },
): Promise<void> {
  const slots = Math.ceil(keepBytes / BLOCK_BYTES) + 1;
  const block: Block = { offset, data, slots };
  return jetStream.publish(subjectOf(session, stream, blockOf(offset) % slots), pack(block));
}

export async function eraseOutputReplica(
  jetStream: JetStream,
  { owner, sessionId }: SessionRef,
): Promise<void> {
  await jetStream
    .purge(OUTPUT_STREAM, subjects.outputCopy(owner, sessionId, '>'))
    .catch(ignoreMissingStream);
}

export class OutputReplica {
  /** The replica has nothing before this cursor. Some later blocks may have been dropped too. */
  readonly start: number;
  readonly end: number;

  private constructor(
    private readonly fetch: (slot: number) => Promise<Block | undefined>,
    private readonly last?: Block,
  ) {
    this.end = last ? last.offset + last.data.length : 0;
    this.start = last ? Math.max(0, blockOf(last.offset) + 1 - last.slots) * BLOCK_BYTES : 0;
  }

  static async open(
    jetStream: JetStream,
    session: SessionRef,
    stream: Stream,
  ): Promise<OutputReplica> {
    const fetch = async (slot: number | '*'): Promise<Block | undefined> =>
      parse(
        await jetStream
          .last(OUTPUT_STREAM, subjectOf(session, stream, slot))
          .catch(ignoreMissingStream),
      );
    return new OutputReplica(fetch, await fetch('*'));
  }

  /**
   * Returns the first contiguous run of bytes from `cursor` on. If there is none, `start` is the
   * replica's end.
   */
  async read(cursor: number, maxBytes: number): Promise<{ start: number; data: Buffer }> {
    const parts: Uint8Array[] = [];
    let [start, at] = [0, Math.max(cursor, this.start)];
    const bytesWanted = (): number => (parts.length > 0 ? start + maxBytes - at : maxBytes);
    reading: while (at < this.end && bytesWanted() > 0) {
      const first = blockOf(at);
      const count = blockOf(Math.min(at + bytesWanted(), this.end) - 1) + 1 - first;
      const blocks = await Promise.all(
        Array.from({ length: Math.min(count, CONCURRENT_BLOCK_READS) }, (_, i) =>
          this.#block(first + i),
        ),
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

  /**
   * Returns `undefined` if the block's slot is empty, or holds a block from another lap of the
   * ring.
   */
  async #block(number: number): Promise<Block | undefined> {
    const { last } = this;
    if (!last || blockOf(last.offset) === number) return last;
    const block = await this.fetch(number % last.slots);
    return block && blockOf(block.offset) === number ? block : undefined;
  }
}
