// Makes every method safe to retry: adds an idempotency key, splits a long wait into short requests
// ("slices"), and keeps each session's writes in order.
import { CLIENT_TRAITS } from '../protocol/client-traits.js';
import { isPlainObject } from '../protocol/codec.js';
import { DEFAULT_TIMEOUT_MS } from '../protocol/defaults.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import { steadyNow } from '../system/clock.js';
import { uploadLargeInputs } from './large-inputs.js';
import type { RawParams, RequestSender } from './transport.js';
import { WriteQueue } from './write-queue.js';

/** The longest wait in one request, which bounds how long a lost request goes unnoticed. */
const SLICE_MS = 10_000;

/** A retry waits less, so that it completes even between frequent restarts. */
const RETRY_SLICE_MS = 500;

export interface CallOptions {
  /**
   * Aborts the call: it rejects with the signal's reason and is not retried. A request that already
   * reached the node is not undone.
   */
  signal?: AbortSignal;
}

type WaitResult = Result<'terminal.wait'>;
type PollResult = Partial<
  Result<'terminal.read'> & Result<'session.events'> & Pick<Result<'session.feed'>, 'position'>
>;

// `crypto.randomUUID` is missing in pages outside a secure context.
const ID_PREFIX = Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) =>
  part.toString(36),
).join('');
let lastId = 0;

function uniqueId(): string {
  return `${ID_PREFIX}-${(++lastId).toString(36)}`;
}

/** Divides a caller's timeout among requests. An invalid one is passed on for the supervisor to reject. */
interface WaitBudget {
  /** The time remaining, up to one slice. */
  nextSliceMs(): unknown;
  /** Returns a function to call for each attempt of one request. Retries get shorter slices. */
  slicePerAttempt(): () => unknown;
  isSpent(): boolean;
}

function waitBudget(duration: unknown): WaitBudget {
  const valid = typeof duration === 'number' && duration >= 0;
  const deadline = valid ? steadyNow() + duration : 0;
  const nextSliceMs = (maxMs = SLICE_MS): unknown =>
    valid ? Math.ceil(Math.min(Math.max(deadline - steadyNow(), 0), maxMs)) : duration;
  const slicePerAttempt = (): (() => unknown) => {
    let attempts = 0;
    return () => nextSliceMs(attempts++ === 0 ? SLICE_MS : RETRY_SLICE_MS);
  };
  return { nextSliceMs, slicePerAttempt, isSpent: () => steadyNow() >= deadline };
}

function timeoutPerAttempt(budget: WaitBudget): () => RawParams {
  const next = budget.slicePerAttempt();
  return () => ({ timeoutMs: next() });
}

function raceWithAbort<T>(work: Promise<T>, signal: AbortSignal, onAbort: () => void): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      onAbort();
      reject(signal.reason);
    };
    signal.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export class MethodInvoker {
  readonly #writeQueues = new Map<unknown, WriteQueue>();

  constructor(readonly sender: RequestSender) {}

  async call<Name extends MethodName>(
    method: Name,
    given: Params<Name>,
    { signal }: CallOptions = {},
  ): Promise<Result<Name>> {
    if (!/^\w+(?:\.\w+)*$/.test(method) || method.length > 128) {
      throw new HoldfastError('invalid_request', `${quote(method)} is not a method.`);
    }
    if (!isPlainObject(given)) {
      throw new HoldfastError('invalid_request', `${method}: the params must be an object.`);
    }
    signal?.throwIfAborted();
    let params: RawParams = given;
    const { abortable, afterWrites } = CLIENT_TRAITS[method] ?? {};
    const waits = params.until !== undefined || params.waitMs !== undefined || abortable;
    if (signal && waits) params = { ...params, requestId: params.requestId ?? uniqueId() };
    const followsWrites = afterWrites || (method === 'session.close' && params.policy !== 'force');
    const writes = followsWrites && this.#writeQueues.get(params.sessionId);
    const perform = (): Promise<unknown> => this.#perform(method, params, signal);
    const work = writes ? writes.after(perform) : perform();
    const cancel = (): void => {
      const { requestId, sessionId } = params;
      if (waits) this.sender.notify('session.abort', { requestId, sessionId });
    };
    // The method table defines each method's result, and the supervisor is trusted to follow it.
    return (await (signal ? raceWithAbort(work, signal, cancel) : work)) as Result<Name>;
  }

  /** Chooses how to send a call, by the kind of wait or input that it has. */
  #perform(method: string, params: RawParams, signal?: AbortSignal): Promise<unknown> {
    if (method === 'terminal.exec') return this.#exec(params, signal);
    if (method === 'agent.wait') return this.#awaitTurn(params, signal);
    if (CLIENT_TRAITS[method]?.takesBlobs) return this.#sendWithBlobs(method, params, signal);
    if (params.until !== undefined && params.until !== null)
      return this.#wait(method, params, signal);
    if (method === 'terminal.write') return this.#write(params, signal);
    if (params.waitMs !== undefined) return this.#poll(method, params, signal);
    return this.#sendWithKey(method, params, () => ({}), signal);
  }

  /** Every call gets a key; read-only methods ignore it. */
  async #sendWithKey<T>(
    method: string,
    params: RawParams,
    attemptParams: () => RawParams,
    signal?: AbortSignal,
  ): Promise<T> {
    const idempotencyKey = params.idempotencyKey ?? uniqueId();
    const paramsForAttempt = (): RawParams => ({ ...params, idempotencyKey, ...attemptParams() });
    // The caller passes the method's result type as `T`.
    return (await this.sender.request(method, paramsForAttempt, signal)) as T;
  }

  #write(params: RawParams, signal?: AbortSignal): Promise<Result<'terminal.write'>> {
    const { sessionId } = params;
    const queue =
      this.#writeQueues.get(sessionId) ??
      new WriteQueue(
        (next, batchSignal) => this.#sendWithKey('terminal.write', next, () => ({}), batchSignal),
        () => this.#writeQueues.delete(sessionId),
      );
    this.#writeQueues.set(sessionId, queue);
    return queue.write(params, signal);
  }

  /**
   * Sends a call that has `until`, and continues its wait with `terminal.wait`, a slice at a time.
   */
  async #wait(method: string, params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const budget = waitBudget(params.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    // Waiting inside a write would block the writes queued behind it. So the write only returns the
    // cursor to match from, and `terminal.wait` does the waiting.
    const first =
      method === 'terminal.write'
        ? await this.#write(
            { ...params, timeoutMs: budget.isSpent() ? budget.nextSliceMs() : 0 },
            signal,
          )
        : await this.#sendWithKey<WaitResult>(method, params, timeoutPerAttempt(budget), signal);
    const { until, requestId, caller, peek } = params;
    let result = first;
    while (result.outcome?.kind === 'timeout' && !budget.isSpent()) {
      const next = {
        sessionId: first.session.sessionId,
        from: result.outcome.from,
        until,
        requestId,
        caller,
        peek,
      };
      const slice = timeoutPerAttempt(budget);
      const waited = await this.sender.request(
        'terminal.wait',
        () => ({ ...next, ...slice() }),
        signal,
      );
      // `request` is untyped, and the method was `terminal.wait`.
      result = { ...first, ...(waited as WaitResult) };
    }
    return result;
  }

  /** Starts a command once, and continues to wait for it by its `commandId`. */
  async #exec(params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const budget = waitBudget(params.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    // Retries get a full slice too, because the shell may need that long to reach a prompt.
    const slice = (): RawParams => ({ timeoutMs: budget.nextSliceMs() });
    const keyed = { ...params, idempotencyKey: params.idempotencyKey ?? uniqueId() };
    const send = (): Promise<Result<'terminal.exec'>> => {
      const sentAt = steadyNow();
      return this.#sendWithKey<Result<'terminal.exec'>>(
        'terminal.exec',
        keyed,
        slice,
        signal,
      ).catch((error: unknown) => {
        // The shell stayed busy for a whole slice, but the caller asked to wait longer.
        const waitedSlice = codeOf(error) === 'terminal_busy' && steadyNow() - sentAt >= SLICE_MS;
        if (waitedSlice && !budget.isSpent()) return send();
        throw error;
      });
    };
    let result = await send();
    const { commandId, session, replayed } = result;
    const { from, maxBytes, peek, until, requestId, caller } = params;
    while (result.outcome?.kind === 'timeout' && !budget.isSpent()) {
      const again = { sessionId: session.sessionId, commandId, untilFrom: result.outcome.from };
      const next = { ...again, from, maxBytes, peek, until, requestId, caller };
      result = await this.#sendWithKey('terminal.exec', next, timeoutPerAttempt(budget), signal);
    }
    return replayed ? { ...result, replayed } : result;
  }

  async #awaitTurn(params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const budget = waitBudget(params.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    for (;;) {
      const result = await this.#sendWithKey<Result<'agent.wait'>>(
        'agent.wait',
        params,
        timeoutPerAttempt(budget),
        signal,
      );
      if (result.outcome.kind !== 'timeout' || budget.isSpent()) return result;
      params = { ...params, sessionId: result.session.sessionId, turnId: result.outcome.turnId };
    }
  }

  async #sendWithBlobs(method: string, given: RawParams, signal?: AbortSignal): Promise<unknown> {
    const { sessionId, workspaceId } = given;
    const params = await uploadLargeInputs(given, (chunk) =>
      this.sender.request('blob.put', () => ({ sessionId, workspaceId, ...chunk }), signal),
    );
    return this.#sendWithKey(method, params, () => ({}), signal);
  }

  /** Repeats a long poll (`waitMs`) until it returns something or its time is up. */
  async #poll(method: string, params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const budget = waitBudget(params.waitMs ?? 0);
    for (;;) {
      const next = budget.slicePerAttempt();
      let dueAt = 0;
      const slice = (): RawParams => {
        // Never let the wait shrink to 0: a replica reports its temporary gaps to reads that do not
        // wait.
        const waitMs = next() || (params.waitMs ? 1 : 0);
        dueAt = steadyNow() + Number(waitMs);
        return { waitMs };
      };
      const result = await this.#sendWithKey<PollResult>(method, params, slice, signal);
      const { events, range, gap, position } = result;
      const found = events ? events.length > 0 : range?.end !== range?.start;
      // An early reply means that something changed, even if only an unfinished line.
      const early = steadyNow() < dueAt - 1;
      if (found || gap || early || budget.isSpent()) return result;
      if (position) params = { ...params, position };
    }
  }
}
