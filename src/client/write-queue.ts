// Keeps one session's writes in order across retries: one is unanswered at a time, and plain ones
// that queue up behind it go together.
import { codeOf, HoldfastError } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { RawParams } from './transport.js';

type Written = Result<'terminal.write'>;

const MERGED_BYTES = 64 << 10;
const MAX_QUEUED_BYTES = 64 << 20;

/** What a queued write costs besides its input. */
const OVERHEAD_BYTES = 256;

const utf8 = new TextEncoder();

interface Queued {
  params: RawParams;
  bytes: number;
  /** The kind of input, if it is nothing but input and so can be merged. */
  plain?: 'text' | 'data';
  signal?: AbortSignal;
  /** Calls that go out once this write is settled, and before the next. */
  followers: (() => void)[];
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
  return {
    bytes: (typeof input === 'string' ? utf8.encode(input) : input)?.length ?? 0,
    plain: alone ? kind : undefined,
  };
}

function merged(first: Queued, batch: Queued[]): RawParams {
  if (batch.length === 1) return first.params;
  const inputs = batch.map(({ params }) => params.text ?? params.data);
  if (first.plain === 'text') return { ...first.params, text: inputs.join('') };
  const data = new Uint8Array(batch.reduce((sum, { bytes }) => sum + bytes, 0));
  let at = 0;
  for (const part of inputs.filter((each) => each instanceof Uint8Array)) {
    data.set(part, at);
    at += part.length;
  }
  return { ...first.params, data };
}

export class WriteQueue {
  #queue: Queued[] = [];
  #bytes = 0;
  #sending = false;
  #last?: Queued;

  constructor(
    private readonly send: (params: RawParams, signal?: AbortSignal) => Promise<Written>,
    private readonly onEmpty: () => void,
  ) {}

  /** An abort withdraws a write that has not been sent. One that has is not sent again. */
  write(params: RawParams, signal?: AbortSignal): Promise<Written> {
    return new Promise((resolve, reject) => {
      // The caller may fill its buffer again before this is sent.
      if (params.data instanceof Uint8Array)
        params = { ...params, data: new Uint8Array(params.data) };
      const queued = { params, signal, followers: [], resolve, reject, ...describe(params) };
      if (this.#bytes > MAX_QUEUED_BYTES) {
        throw new HoldfastError(
          'capacity_exceeded',
          'Too many writes are queued. Await some of them.',
        );
      }
      this.#bytes += queued.bytes + OVERHEAD_BYTES;
      this.#queue.push((this.#last = queued));
      if (!this.#sending) void this.#drain();
    });
  }

  /** Begins `call` after the writes so far, and before any later one. */
  after<T>(call: () => Promise<T>): Promise<T> {
    return new Promise((resolve) => this.#last?.followers.push(() => resolve(call())));
  }

  async #drain(): Promise<void> {
    this.#sending = true;
    while (this.#queue.length > 0) {
      let taken = this.#takeBatch();
      const batch = taken.filter(({ signal, reject }) => !signal?.aborted || reject(signal.reason));
      const [first] = batch;
      try {
        const result = first && (await this.#sendWhileWanted(first, batch));
        for (const { resolve, bytes } of batch) {
          if (result) resolve(batch.length > 1 ? { ...result, acceptedBytes: bytes } : result);
        }
      } catch (error) {
        taken = [...taken, ...this.#fail(batch, error)];
      }
      const settled = taken.filter((each) => each.followers.length && !this.#queue.includes(each));
      for (const { followers } of settled) for (const follow of followers.splice(0)) follow();
    }
    this.#sending = false;
    this.onEmpty();
  }

  /** Returns nothing if every write of the batch was aborted first. Those behind it go on. */
  async #sendWhileWanted(first: Queued, batch: Queued[]): Promise<Written | undefined> {
    if (batch.some(({ signal }) => !signal)) return this.send(merged(first, batch));
    const signals = [...new Set(batch.flatMap(({ signal }) => signal ?? []))];
    const unwanted = new AbortController();
    const onAbort = (): void => void (signals.every(({ aborted }) => aborted) && unwanted.abort());
    for (const signal of signals) signal.addEventListener('abort', onAbort);
    try {
      return await this.send(merged(first, batch), unwanted.signal);
    } catch (error) {
      if (!unwanted.signal.aborted) throw error;
      for (const { reject, signal } of batch) reject(signal?.reason);
      return undefined;
    } finally {
      for (const signal of signals) signal.removeEventListener('abort', onAbort);
    }
  }

  #takeBatch(): Queued[] {
    const kind = this.#queue[0]?.plain;
    let total = 0;
    const count = this.#queue.findIndex(
      ({ plain, bytes }, index) =>
        !kind ||
        plain !== kind ||
        (total += bytes) > MERGED_BYTES ||
        this.#queue[index - 1]?.followers.length,
    );
    const batch = this.#queue.splice(0, count < 0 ? Infinity : Math.max(count, 1));
    for (const { bytes } of batch) this.#bytes -= bytes + OVERHEAD_BYTES;
    return batch;
  }

  /** Gives the writes behind the batch that have failed with it. */
  #fail(batch: Queued[], error: unknown): Queued[] {
    const code = codeOf(error);
    const ownFault = code === 'invalid_request' || code === 'payload_too_large';
    if (ownFault && batch.length > 1) {
      // The fault may lie in one of them, or in their sum.
      for (const each of batch) {
        each.plain = undefined;
        this.#bytes += each.bytes + OVERHEAD_BYTES;
      }
      this.#queue = [...batch, ...this.#queue];
      return [];
    }
    // Those behind it fail too, or the program would get input with a hole in it.
    const behind = ownFault ? [] : this.#queue.splice(0);
    if (!ownFault) this.#bytes = 0;
    for (const { reject } of [...batch, ...behind]) reject(error);
    return behind;
  }
}
