// Makes any method safe to retry: it gets a key, its wait is cut into slices, and writes keep order.
import { CLIENT_TRAITS } from '../protocol/client-traits.js';
import { isPlainObject } from '../protocol/codec.js';
import { DEFAULT_TIMEOUT_MS } from '../protocol/defaults.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import { steadyNow } from '../system/clock.js';
import type { RawParams, RequestSender } from './transport.js';
import { uploadLargeInputs } from './large-inputs.js';
import { WriteQueue } from './write-queue.js';

/** The longest that one request waits, and so the longest that a lost one goes unnoticed. */
const SLICE_MS = 10_000;

/** A repeated request waits less, so that it is answered even between frequent restarts. */
const REPEATED_SLICE_MS = 500;

export interface CallOptions {
  /** Rejects the call with the signal's reason, and ends its retries. An attempt that has reached its node is not undone. */
  signal?: AbortSignal;
}

type Waited = Result<'terminal.wait'>;
type Polled = Partial<
  Result<'terminal.read'> & Result<'session.events'> & Pick<Result<'session.feed'>, 'position'>
>;

// A page that is not served securely has no `randomUUID`.
const ID_PREFIX = Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) =>
  part.toString(36),
).join('');
let lastId = 0;

function uniqueId(): string {
  return `${ID_PREFIX}-${(++lastId).toString(36)}`;
}

interface Slicer {
  /** What is left until the deadline, up to one slice. A bad duration goes through, to be refused. */
  left(): unknown;
  /** The same for each attempt of one request. */
  attempts(): () => unknown;
  over(): boolean;
}

function slicer(duration: unknown): Slicer {
  const valid = typeof duration === 'number' && duration >= 0;
  const deadline = valid ? steadyNow() + duration : 0;
  const left = (most = SLICE_MS): unknown =>
    valid ? Math.ceil(Math.min(Math.max(deadline - steadyNow(), 0), most)) : duration;
  const attempts = (): (() => unknown) => {
    let made = 0;
    return () => left(made++ === 0 ? SLICE_MS : REPEATED_SLICE_MS);
  };
  return { left, attempts, over: () => steadyNow() >= deadline };
}

function timeouts(time: Slicer): () => RawParams {
  const next = time.attempts();
  return () => ({ timeoutMs: next() });
}

function untilAborted<T>(work: Promise<T>, signal: AbortSignal, onAbort: () => void): Promise<T> {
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
  readonly #writes = new Map<unknown, WriteQueue>();

  constructor(readonly requester: RequestSender) {}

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
    const writes = followsWrites && this.#writes.get(params.sessionId);
    const perform = (): Promise<unknown> => this.#perform(method, params, signal);
    const work = writes ? writes.after(perform) : perform();
    const cancel = (): void => {
      const { requestId, sessionId } = params;
      if (waits) this.requester.notify('session.abort', { requestId, sessionId });
    };
    // The supervisor answers each method with the result that the table gives it.
    return (await (signal ? untilAborted(work, signal, cancel) : work)) as Result<Name>;
  }

  #perform(method: string, params: RawParams, signal?: AbortSignal): Promise<unknown> {
    if (method === 'terminal.exec') return this.#exec(params, signal);
    if (method === 'agent.wait') return this.#awaitTurn(params, signal);
    if (CLIENT_TRAITS[method]?.takesBlobs) return this.#large(method, params, signal);
    if (params.until !== undefined && params.until !== null)
      return this.#wait(method, params, signal);
    if (method === 'terminal.write') return this.#write(params, signal);
    if (params.waitMs !== undefined) return this.#poll(method, params, signal);
    return this.#keyed(method, params, () => ({}), signal);
  }

  /** Methods that change nothing ignore the key. */
  async #keyed<T>(
    method: string,
    params: RawParams,
    varying: () => RawParams,
    signal?: AbortSignal,
  ): Promise<T> {
    const idempotencyKey = params.idempotencyKey ?? uniqueId();
    const paramsNow = (): RawParams => ({ ...params, idempotencyKey, ...varying() });
    // See `call`.
    return (await this.requester.request(method, paramsNow, signal)) as T;
  }

  #write(params: RawParams, signal?: AbortSignal): Promise<Result<'terminal.write'>> {
    const { sessionId } = params;
    const queue =
      this.#writes.get(sessionId) ??
      new WriteQueue(
        (next, unwanted) => this.#keyed('terminal.write', next, () => ({}), unwanted),
        () => this.#writes.delete(sessionId),
      );
    this.#writes.set(sessionId, queue);
    return queue.write(params, signal);
  }

  async #wait(method: string, params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const time = slicer(params.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    // A write's own wait would hold up the writes behind it, so it only learns where to look from.
    const first =
      method === 'terminal.write'
        ? await this.#write({ ...params, timeoutMs: time.over() ? time.left() : 0 }, signal)
        : await this.#keyed<Waited>(method, params, timeouts(time), signal);
    const { until, requestId, caller } = params;
    let result = first;
    while (result.outcome?.kind === 'timeout' && !time.over()) {
      const next = {
        sessionId: first.session.sessionId,
        from: result.outcome.from,
        until,
        requestId,
        caller,
      };
      const slice = timeouts(time);
      const waited = await this.requester.request(
        'terminal.wait',
        () => ({ ...next, ...slice() }),
        signal,
      );
      // See `call`.
      result = { ...first, ...(waited as Waited) };
    }
    return result;
  }

  async #exec(params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const time = slicer(params.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    // It may need its whole slice for the shell to come to a prompt.
    const slice = (): RawParams => ({ timeoutMs: time.left() });
    const keyed = { ...params, idempotencyKey: params.idempotencyKey ?? uniqueId() };
    const send = (): Promise<Result<'terminal.exec'>> => {
      const sentAt = steadyNow();
      return this.#keyed<Result<'terminal.exec'>>('terminal.exec', keyed, slice, signal).catch(
        (error: unknown) => {
          const waitedSlice = codeOf(error) === 'terminal_busy' && steadyNow() - sentAt >= SLICE_MS;
          if (waitedSlice && !time.over()) return send();
          throw error;
        },
      );
    };
    let result = await send();
    const { commandId, session, replayed } = result;
    const { from, maxBytes, peek, until, requestId, caller } = params;
    while (result.outcome?.kind === 'timeout' && !time.over()) {
      const again = { sessionId: session.sessionId, commandId, untilFrom: result.outcome.from };
      const next = { ...again, from, maxBytes, peek, until, requestId, caller };
      result = await this.#keyed('terminal.exec', next, timeouts(time), signal);
    }
    return replayed ? { ...result, replayed } : result;
  }

  async #awaitTurn(params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const time = slicer(params.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    for (;;) {
      const result = await this.#keyed<Result<'agent.wait'>>(
        'agent.wait',
        params,
        timeouts(time),
        signal,
      );
      if (result.outcome.kind !== 'timeout' || time.over()) return result;
      params = { ...params, sessionId: result.session.sessionId, turnId: result.outcome.turnId };
    }
  }

  async #large(method: string, given: RawParams, signal?: AbortSignal): Promise<unknown> {
    const { sessionId, workspaceId } = given;
    const params = await uploadLargeInputs(given, (piece) =>
      this.requester.request('blob.put', () => ({ sessionId, workspaceId, ...piece }), signal),
    );
    return this.#keyed(method, params, () => ({}), signal);
  }

  async #poll(method: string, params: RawParams, signal?: AbortSignal): Promise<unknown> {
    const time = slicer(params.waitMs ?? 0);
    for (;;) {
      const next = time.attempts();
      let dueAt = 0;
      const slice = (): RawParams => {
        // A silent node's copy gives a read that waits no gap, so a wait never dwindles to none.
        const waitMs = next() || (params.waitMs ? 1 : 0);
        dueAt = steadyNow() + Number(waitMs);
        return { waitMs };
      };
      const result = await this.#keyed<Polled>(method, params, slice, signal);
      const { events, range, gap, position } = result;
      const found = events ? events.length > 0 : range?.end !== range?.start;
      // An answer before its time means that something happened, if only an unfinished line.
      const early = steadyNow() < dueAt - 1;
      if (found || gap || early || time.over()) return result;
      if (position) params = { ...params, position };
    }
  }
}
