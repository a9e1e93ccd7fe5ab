// Keeps one session's writes in order across retries: one is unanswered at a time, and plain ones
// that queue up behind it go together.
import { codeOf, HoldfastError } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { RawParams } from './requester.js';

type Written = Result<'terminal.write'>;

const MERGED_BYTES = 64 << 10;
const MAX_QUEUED_BYTES = 64 << 20;

/** What a queued write costs besides its input. */
const OVERHEAD_BYTES = 256;

interface Queued {
  params: RawParams;
  bytes: number;
  /** The kind of input, if it is nothing but input and so can be merged. */
  plain?: 'text' | 'data';
  signal?: AbortSignal;
  resolve(result: Written): void;
  reject(error: unknown): void;
}

function describe({ sessionId: _, ...params }: RawParams): Pick<Queued, 'bytes' | 'plain'> {
  const { text, data, paste } = params;
  const input = [text, data, paste].find(
    (each) => typeof each === 'string' || each instanceof Uint8Array,
  );
  const alone = Object.values(params).filter((value) => value !== undefined).length === 1;
  const kind = typeof text === 'string' ? 'text' : data instanceof Uint8Array ? 'data' : undefined;
  return { bytes: input ? Buffer.byteLength(input) : 0, plain: alone ? kind : undefined };
}

function merged(first: Queued, batch: Queued[]): RawParams {
  if (batch.length === 1) return first.params;
  const inputs = batch.map(({ params }) => params.text ?? params.data);
  return first.plain === 'text'
    ? { ...first.params, text: inputs.join('') }
    : { ...first.params, data: Buffer.concat(inputs.filter((data) => data instanceof Uint8Array)) };
}

export class WriteQueue {
  /** Resolves once no write is queued or unanswered. */
  drained = Promise.resolve();
  #queue: Queued[] = [];
  #bytes = 0;
  #sending = false;

  constructor(
    private readonly send: (params: RawParams) => Promise<Written>,
    private readonly onEmpty: () => void,
  ) {}

  /** An abort withdraws a write that has not been sent. One that has is seen through. */
  write(params: RawParams, signal?: AbortSignal): Promise<Written> {
    return new Promise((resolve, reject) => {
      // The caller may fill its buffer again before this is sent.
      if (params.data instanceof Uint8Array) params = { ...params, data: Buffer.from(params.data) };
      const queued = { params, signal, resolve, reject, ...describe(params) };
      if (this.#bytes > MAX_QUEUED_BYTES) {
        throw new HoldfastError(
          'capacity_exceeded',
          'Too many writes are queued. Await some of them.',
        );
      }
      this.#bytes += queued.bytes + OVERHEAD_BYTES;
      this.#queue.push(queued);
      if (!this.#sending) this.drained = this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#sending = true;
    while (this.#queue.length > 0) {
      const batch = this.#takeBatch().filter(
        ({ signal, reject }) => !signal?.aborted || reject(signal.reason),
      );
      const [first] = batch;
      if (!first) continue;
      try {
        const result = await this.send(merged(first, batch));
        for (const { resolve, bytes } of batch)
          resolve(batch.length > 1 ? { ...result, acceptedBytes: bytes } : result);
      } catch (error) {
        this.#fail(batch, error);
      }
    }
    this.#sending = false;
    this.onEmpty();
  }

  #takeBatch(): Queued[] {
    const kind = this.#queue[0]?.plain;
    let total = 0;
    const count = this.#queue.findIndex(
      ({ plain, bytes }) => !kind || plain !== kind || (total += bytes) > MERGED_BYTES,
    );
    const batch = this.#queue.splice(0, count < 0 ? Infinity : Math.max(count, 1));
    for (const { bytes } of batch) this.#bytes -= bytes + OVERHEAD_BYTES;
    return batch;
  }

  #fail(batch: Queued[], error: unknown): void {
    const code = codeOf(error);
    if (code !== 'invalid_request' && code !== 'payload_too_large') {
      // Those behind it fail too, or the program would get input with a hole in it.
      batch = [...batch, ...this.#queue.splice(0)];
      this.#bytes = 0;
    } else if (batch.length > 1) {
      // The fault may lie in one of them, or in their sum.
      this.#queue = [...batch.map((each) => ({ ...each, plain: undefined })), ...this.#queue];
      for (const { bytes } of batch) this.#bytes += bytes + OVERHEAD_BYTES;
      return;
    }
    for (const { reject } of batch) reject(error);
  }
}
