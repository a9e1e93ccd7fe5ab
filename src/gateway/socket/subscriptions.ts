// The `stream.*` methods: a session's output and events, pushed in order and without holes.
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
import { Notifier } from '../../system/timers.js';
import type { GatewayParts } from '../parts.js';
import { checkOutputCursor } from '../shared-output.js';
import { toPublicError, type AuthenticatedRequest } from '../auth/authenticated-request.js';
import type { FrameWriter } from './frame-writer.js';

const MAX_SUBSCRIPTIONS = 256;

const named = { sessionId: name, subscriptionId: z.string().min(1).max(64).optional() };

const PARAMS = {
  'stream.subscribe': z.strictObject({
    ...named,
    cursor: count.default(0),
    after: count.default(0),
    stream: z.enum(STREAMS).default('stdout'),
    events: z.boolean().default(true),
    window: positive.optional(),
  }),
  'stream.unsubscribe': z.strictObject(named),
  'stream.ack': z.strictObject({ ...named, cursor: count }),
};

type StreamMethod = keyof typeof PARAMS;
type Subscribe = z.output<(typeof PARAMS)['stream.subscribe']>;

export const STREAM_METHODS = Object.keys(PARAMS);

export function isStreamMethod(method: string): method is StreamMethod {
  return Object.hasOwn(PARAMS, method);
}

function parse<Schema extends z.ZodType>(
  method: string,
  schema: Schema,
  given: RawParams,
): z.output<Schema> {
  const parsed = schema.safeParse(
    Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)),
  );
  if (parsed.success) return parsed.data;
  throw invalidParams(method, parsed.error);
}

/** Clients that are given the same chunk are sent the same bytes, which are made and held once. */
const framesOf = new WeakMap<OutputChunk, Partial<Record<Encoding, Buffer>>>();

class Subscription {
  readonly stop = new AbortController();
  /** The id that its `sessionId`, which may be a name, turned out to mean. */
  resolvedId?: string;
  #acknowledged: number;
  #sentTo: number;
  readonly #moved = new Notifier();

  constructor(
    private readonly wire: FrameWriter,
    readonly params: Subscribe,
  ) {
    this.#acknowledged = this.#sentTo = params.cursor;
  }

  acknowledge(cursor: number): void {
    this.#acknowledged = Math.max(this.#acknowledged, cursor);
    this.#moved.notify();
  }

  async run(parts: GatewayParts, session: SessionHandle): Promise<void> {
    const { subscriptionId, events } = this.params;
    const ids = { sessionId: session.id, subscriptionId };
    try {
      const output = this.#sendOutput(parts, session);
      await Promise.all([output, events && this.#sendEvents(session, output)]);
      this.wire.emit('stream.end', { ...ids, cursor: this.#sentTo });
    } catch (error) {
      if (!this.stop.signal.aborted)
        this.wire.emit('stream.end', {
          ...ids,
          cursor: this.#sentTo,
          error: toPublicError(parts, error).toJSON(),
        });
    } finally {
      this.stop.abort();
    }
  }

  async #sendOutput({ outputs }: GatewayParts, session: SessionHandle): Promise<void> {
    const { wire, stop } = this;
    const { subscriptionId, stream, cursor, window = Infinity } = this.params;
    // An agent has only events.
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
      const frames = (subscriptionId === undefined && framesOf.get(chunk)) || {};
      if (subscriptionId === undefined) framesOf.set(chunk, frames);
      await wire.withRoom(stop.signal, () => {
        const frame = (frames[wire.encoding] ??= wire.encode({
          type: 'event',
          event: 'session.output',
          payload,
        }));
        if (!wire.send(frame)) stop.abort();
      });
      this.#sentTo = chunk.offset + chunk.data.length;
      while (
        this.#sentTo - this.#acknowledged >= window &&
        (await this.#moved.wait(Infinity, stop.signal))
      );
    }
  }

  async #sendEvents(session: SessionHandle, output: Promise<void>): Promise<void> {
    const { wire, stop } = this;
    const { subscriptionId, after } = this.params;
    for await (const event of session.events({ after, signal: stop.signal })) {
      // The end is told after the last byte.
      if (event.type === 'exited' || event.type === 'lost') await output;
      await wire.withRoom(stop.signal, () =>
        wire.emit('session.event', { ...event, subscriptionId }),
      );
    }
  }
}

export class Subscriptions {
  readonly #all = new Set<Subscription>();

  constructor(
    private readonly parts: GatewayParts,
    private readonly visit: AuthenticatedRequest,
    private readonly wire: FrameWriter,
  ) {
    visit.signal.addEventListener('abort', () => {
      for (const each of this.#all) each.stop.abort();
    });
  }

  async take(
    method: StreamMethod,
    given: RawParams,
    succeed: (payload: object) => void,
  ): Promise<void> {
    if (method === 'stream.subscribe')
      return this.#subscribe(parse(method, PARAMS[method], given), succeed);
    const params = parse(method, PARAMS[method], given);
    const found = this.#find(params);
    for (const each of found) {
      if ('cursor' in params) each.acknowledge(Number(params.cursor));
      else each.stop.abort();
    }
    succeed({ subscribed: found.length > 0 });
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

  /** It takes the place of an earlier one with the same ids. */
  async #subscribe(params: Subscribe, succeed: (payload: object) => void): Promise<void> {
    for (const earlier of this.#find(params)) earlier.stop.abort();
    if (this.#all.size >= MAX_SUBSCRIPTIONS) {
      throw new HoldfastError(
        'capacity_exceeded',
        `A connection has at most ${MAX_SUBSCRIPTIONS} subscriptions.`,
      );
    }
    const subscription = new Subscription(this.wire, params);
    const { signal } = subscription.stop;
    this.#all.add(subscription);
    signal.addEventListener('abort', () => this.#all.delete(subscription));
    try {
      const session = await this.visit.follow(params.sessionId);
      if (session.facts.kind === 'terminal')
        checkOutputCursor(session.facts, params.stream, params.cursor);
      const sameSession = signal.aborted ? [] : this.#find({ ...params, sessionId: session.id });
      for (const other of sameSession) if (other !== subscription) other.stop.abort();
      subscription.resolvedId = session.id;
      succeed({ session: session.facts });
      if (!signal.aborted) void subscription.run(this.parts, session);
    } catch (error) {
      subscription.stop.abort();
      throw error;
    }
  }
}
