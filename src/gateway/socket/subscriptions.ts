// The `stream.*` methods, which push a session's output and events in order and without gaps.
import * as z from 'zod';
import type { OutputChunk } from '../../client/follow-output.js';
import { ofKind, type SessionHandle } from '../../client/session-handle.js';
import type { RawParams } from '../../client/transport.js';
import type { Encoding } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { OutputPayload } from '../../protocol/frames.js';
import { count, name, positive } from '../../protocol/method.js';
import { invalidParams } from '../../protocol/parse-call.js';
import { STREAMS } from '../../protocol/session.js';
import type { Logger } from '../../system/logger.js';
import { Notifier } from '../../system/timers.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';
import { toPublicError } from '../public-error.js';
import { checkOutputCursor, type OutputReader } from '../shared-output.js';
import type { FrameWriter } from './frame-writer.js';

const MAX_SUBSCRIPTIONS = 256;

const subscriptionKey = { sessionId: name, subscriptionId: z.string().min(1).max(64).optional() };

const PARAMS = {
  'stream.subscribe': z.strictObject({
    ...subscriptionKey,
    cursor: count.default(0),
    after: count.default(0),
    stream: z.enum(STREAMS).default('stdout'),
    events: z.boolean().default(true),
    window: positive.optional(),
  }),
  'stream.unsubscribe': z.strictObject(subscriptionKey),
  'stream.ack': z.strictObject({ ...subscriptionKey, cursor: count }),
};

interface Dependencies {
  outputs: OutputReader;
  log: Logger;
}

type StreamMethod = keyof typeof PARAMS;
type SubscribeParams = z.output<(typeof PARAMS)['stream.subscribe']>;

export const STREAM_METHODS = Object.keys(PARAMS);

export function isStreamMethod(method: string): method is StreamMethod {
  return Object.hasOwn(PARAMS, method);
}

function parse<Schema extends z.ZodType>(
  method: string,
  schema: Schema,
  rawParams: RawParams,
): z.output<Schema> {
  const parsed = schema.safeParse(
    Object.fromEntries(Object.entries(rawParams).filter(([, value]) => value !== null)),
  );
  if (parsed.success) return parsed.data;
  throw invalidParams(method, parsed.error);
}

/** Encoded frames by chunk, so that a chunk sent to many clients is encoded and held only once. */
const encodedFrames = new WeakMap<OutputChunk, Partial<Record<Encoding, Buffer>>>();

class Subscription {
  readonly stop = new AbortController();
  /** The session's id, once `params.sessionId` (which may be a name) has been resolved. */
  resolvedId?: string;
  #acknowledged: number;
  #sentTo: number;
  readonly #ackReceived = new Notifier();

  constructor(
    private readonly writer: FrameWriter,
    readonly params: SubscribeParams,
  ) {
    this.#acknowledged = this.#sentTo = params.cursor;
  }

  acknowledge(cursor: number): void {
    this.#acknowledged = Math.max(this.#acknowledged, cursor);
    this.#ackReceived.notify();
  }

  async run(deps: Dependencies, session: SessionHandle): Promise<void> {
    const { subscriptionId, events } = this.params;
    const ids = { sessionId: session.id, subscriptionId };
    try {
      const output = this.#sendOutput(deps, session);
      await Promise.all([output, events && this.#sendEvents(session, output)]);
      this.writer.emit('stream.end', { ...ids, cursor: this.#sentTo });
    } catch (error) {
      if (!this.stop.signal.aborted)
        this.writer.emit('stream.end', {
          ...ids,
          cursor: this.#sentTo,
          error: toPublicError(deps.log, error).toJSON(),
        });
    } finally {
      this.stop.abort();
    }
  }

  async #sendOutput({ outputs }: Dependencies, session: SessionHandle): Promise<void> {
    const { writer, stop } = this;
    const { subscriptionId, stream, cursor, window = Infinity } = this.params;
    // An agent session has events but no output stream.
    if (session.facts.kind === 'agent') return;
    for await (const chunk of outputs.read(
      ofKind(session, 'terminal'),
      stream,
      cursor,
      stop.signal,
    )) {
      const payload: OutputPayload = {
        sessionId: session.id,
        subscriptionId,
        stream: stream === 'stderr' ? stream : undefined,
        ...chunk,
      };
      const frames = (subscriptionId === undefined && encodedFrames.get(chunk)) || {};
      if (subscriptionId === undefined) encodedFrames.set(chunk, frames);
      await writer.withRoom(stop.signal, () => {
        const frame = (frames[writer.encoding] ??= writer.encode({
          type: 'event',
          event: 'session.output',
          payload,
        }));
        if (!writer.send(frame)) stop.abort();
      });
      this.#sentTo = chunk.offset + chunk.data.length;
      // Backpressure: wait for `stream.ack` while a full window is unacknowledged.
      while (
        this.#sentTo - this.#acknowledged >= window &&
        (await this.#ackReceived.wait(Infinity, stop.signal))
      );
    }
  }

  async #sendEvents(session: SessionHandle, output: Promise<void>): Promise<void> {
    const { writer, stop } = this;
    const { subscriptionId, after } = this.params;
    for await (const event of session.events({ after, signal: stop.signal })) {
      // The end of the session is reported only after its last byte.
      if (event.type === 'exited' || event.type === 'lost') await output;
      await writer.withRoom(stop.signal, () =>
        writer.emit('session.event', { ...event, subscriptionId }),
      );
    }
  }
}

export class Subscriptions {
  readonly #all = new Set<Subscription>();

  constructor(
    private readonly deps: Dependencies,
    private readonly auth: Pick<AuthenticatedRequest, 'signal' | 'follow'>,
    private readonly writer: FrameWriter,
  ) {
    auth.signal.addEventListener('abort', () => {
      for (const each of this.#all) each.stop.abort();
    });
  }

  async handle(
    method: StreamMethod,
    rawParams: RawParams,
    reply: (payload: object) => void,
  ): Promise<void> {
    if (method === 'stream.subscribe')
      return this.#subscribe(parse(method, PARAMS[method], rawParams), reply);
    const params = parse(method, PARAMS[method], rawParams);
    const found = this.#find(params);
    for (const each of found) {
      if ('cursor' in params) each.acknowledge(Number(params.cursor));
      else each.stop.abort();
    }
    reply({ subscribed: found.length > 0 });
  }

  #find({
    sessionId,
    subscriptionId,
  }: {
    sessionId: string;
    subscriptionId?: string;
  }): Subscription[] {
    return [...this.#all].filter(
      ({ params, resolvedId }) =>
        params.subscriptionId === subscriptionId &&
        (params.sessionId === sessionId || resolvedId === sessionId),
    );
  }

  /** Replaces any earlier subscription with the same session and subscription id. */
  async #subscribe(params: SubscribeParams, reply: (payload: object) => void): Promise<void> {
    for (const earlier of this.#find(params)) earlier.stop.abort();
    if (this.#all.size >= MAX_SUBSCRIPTIONS) {
      throw new HoldfastError(
        'capacity_exceeded',
        `A connection has at most ${MAX_SUBSCRIPTIONS} subscriptions. Unsubscribe from one first.`,
      );
    }
    const subscription = new Subscription(this.writer, params);
    const { signal } = subscription.stop;
    this.#all.add(subscription);
    signal.addEventListener('abort', () => this.#all.delete(subscription));
    try {
      const session = await this.auth.follow(params.sessionId);
      if (session.facts.kind === 'terminal')
        checkOutputCursor(session.facts, params.stream, params.cursor);
      const sameSession = signal.aborted ? [] : this.#find({ ...params, sessionId: session.id });
      for (const other of sameSession) if (other !== subscription) other.stop.abort();
      subscription.resolvedId = session.id;
      reply({ session: session.facts });
      if (!signal.aborted) void subscription.run(this.deps, session);
    } catch (error) {
      subscription.stop.abort();
      throw error;
    }
  }
}
