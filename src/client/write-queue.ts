// Keeps one session's writes in order across retries. One request is in flight at a time, and plain
// writes that queue up behind it are merged.
import { codeOf, HoldfastError } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { RawParams } from './transport.js';

type WriteResult = Result<'terminal.write'>;

const MAX_MERGED_BYTES = 64 << 10;
const MAX_QUEUED_BYTES = 64 << 20;

/** The memory charged for each queued write, on top of its input. */
const OVERHEAD_BYTES = 256;

const utf8 = new TextEncoder();

interface QueuedWrite {
  params: RawParams;
  bytes: number;
  /** Set if the write has only input and no options, and so can be merged. */
  mergeKind?: 'text' | 'data';
  signal?: AbortSignal;
  /** Calls to send after this write has settled and before the next write. */
  followers: (() => void)[];
  resolve(result: WriteResult): void;
  reject(error: unknown): void;
}

function measure({ sessionId: _, ...params }: RawParams): Pick<QueuedWrite, 'bytes' | 'mergeKind'> {
  const { text, data, paste } = params;
  const input = [text, data, paste].find(
    (each) => typeof each === 'string' || each instanceof Uint8Array,
  );
  const hasOnlyInput = Object.values(params).filter((value) => value !== undefined).length === 1;
  const kind = typeof text === 'string' ? 'text' : data instanceof Uint8Array ? 'data' : undefined;
  return {
    bytes: (typeof input === 'string' ? utf8.encode(input) : input)?.length ?? 0,
    mergeKind: hasOnlyInput ? kind : undefined,
  };
}

function mergeParams(first: QueuedWrite, batch: QueuedWrite[]): RawParams {
  if (batch.length === 1) return first.params;
  const inputs = batch.map(({ params }) => params.text ?? params.data);
  if (first.mergeKind === 'text') return { ...first.params, text: inputs.join('') };
  const data = new Uint8Array(batch.reduce((sum, { bytes }) => sum + bytes, 0));
  let at = 0;
  for (const part of inputs.filter((each) => each instanceof Uint8Array)) {
    data.set(part, at);
    at += part.length;
  }
  return { ...first.params, data };
}

export class WriteQueue {
  #queue: QueuedWrite[] = [];
  #bytes = 0;
  #sending = false;
  #last?: QueuedWrite;

  constructor(
    private readonly send: (params: RawParams, signal?: AbortSignal) => Promise<WriteResult>,
    private readonly onEmpty: () => void,
  ) {}

  /** An abort drops a write that is still queued. A write that was already sent is not retried. */
  write(params: RawParams, signal?: AbortSignal): Promise<WriteResult> {
    return new Promise((resolve, reject) => {
      // Copy the data, since the caller may reuse its buffer before the write is sent.
      if (params.data instanceof Uint8Array)
        params = { ...params, data: new Uint8Array(params.data) };
      const queued = { params, signal, followers: [], resolve, reject, ...measure(params) };
      if (this.#bytes > MAX_QUEUED_BYTES) {
        throw new HoldfastError(
          'capacity_exceeded',
          'Too many writes are queued. Await earlier writes before making more.',
        );
      }
      this.#bytes += queued.bytes + OVERHEAD_BYTES;
      this.#queue.push((this.#last = queued));
      if (!this.#sending) void this.#drain();
    });
  }

  /** Starts `call` after the writes queued so far, and before any later write. */
  after<T>(call: () => Promise<T>): Promise<T> {
    return new Promise((resolve) => this.#last?.followers.push(() => resolve(call())));
  }

  async #drain(): Promise<void> {
    this.#sending = true;
    while (this.#queue.length > 0) {
      let dequeued = this.#takeBatch();
      for (const { signal, reject } of dequeued) if (signal?.aborted) reject(signal.reason);
      const batch = dequeued.filter(({ signal }) => !signal?.aborted);
      const [first] = batch;
      try {
        const result = first && (await this.#sendUnlessAborted(first, batch));
        for (const { resolve, bytes } of batch) {
          if (result) resolve(batch.length > 1 ? { ...result, acceptedBytes: bytes } : result);
        }
      } catch (error) {
        dequeued = [...dequeued, ...this.#fail(batch, error)];
      }
      // Writes that `#fail` put back in the queue have not settled yet.
      const settled = dequeued.filter(
        (each) => each.followers.length && !this.#queue.includes(each),
      );
      for (const { followers } of settled) for (const follow of followers.splice(0)) follow();
    }
    this.#sending = false;
    this.onEmpty();
  }

  /** Returns `undefined` if every write in the batch was aborted. Later writes are unaffected. */
  async #sendUnlessAborted(
    first: QueuedWrite,
    batch: QueuedWrite[],
  ): Promise<WriteResult | undefined> {
    if (batch.some(({ signal }) => !signal)) return this.send(mergeParams(first, batch));
    const signals = [...new Set(batch.flatMap(({ signal }) => signal ?? []))];
    const allAborted = new AbortController();
    const onAbort = (): void => {
      if (signals.every(({ aborted }) => aborted)) allAborted.abort();
    };
    for (const signal of signals) signal.addEventListener('abort', onAbort);
    try {
      return await this.send(mergeParams(first, batch), allAborted.signal);
    } catch (error) {
      if (!allAborted.signal.aborted) throw error;
      for (const { reject, signal } of batch) reject(signal?.reason);
      return undefined;
    } finally {
      for (const signal of signals) signal.removeEventListener('abort', onAbort);
    }
  }

  #takeBatch(): QueuedWrite[] {
    const kind = this.#queue[0]?.mergeKind;
    let total = 0;
    const count = this.#queue.findIndex(
      ({ mergeKind, bytes }, index) =>
        !kind ||
        mergeKind !== kind ||
        (total += bytes) > MAX_MERGED_BYTES ||
        this.#queue[index - 1]?.followers.length,
    );
    const batch = this.#queue.splice(0, count < 0 ? Infinity : Math.max(count, 1));
    for (const { bytes } of batch) this.#bytes -= bytes + OVERHEAD_BYTES;
    return batch;
  }

  /** Handles a failed batch. Returns the later writes that were rejected along with it. */
  #fail(batch: QueuedWrite[], error: unknown): QueuedWrite[] {
    const code = codeOf(error);
    const isBadInput = code === 'invalid_request' || code === 'payload_too_large';
    if (isBadInput && batch.length > 1) {
      // One write may be at fault, or only their total size. Send them again one by one.
      for (const each of batch) {
        each.mergeKind = undefined;
        this.#bytes += each.bytes + OVERHEAD_BYTES;
      }
      this.#queue = [...batch, ...this.#queue];
      return [];
    }
    // Reject the later writes too, or the program would get input with a gap in it.
    const behind = isBadInput ? [] : this.#queue.splice(0);
    if (!isBadInput) this.#bytes = 0;
    for (const { reject } of [...batch, ...behind]) reject(error);
    return behind;
  }
}
