// The `pty.*` methods of one connection. Their sessions are ordinary terminals, labelled with the
// device or connection that owns them.
import { ofKind, requireKind, type TerminalHandle } from '../../client/session-handle.js';
import type { RawParams } from '../../client/transport.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { MethodName } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import type { Lifecycle } from '../../protocol/session.js';
import type { Logger } from '../../system/logger.js';
import { authorize } from '../auth/authorize.js';
import { checkOutputCursor, type OutputReader } from '../shared-output.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';
import { FramingError } from './frame-error.js';
import { PtyDelivery } from './pty-delivery.js';
import type { FrameWriter } from './frame-writer.js';

const OWNER_LABEL = 'pty.owner';
const MAX_DATA_BYTES = 64 << 10;

/** A token may call a `pty.*` method if it may call the corresponding protocol method. */
const AUTHORIZED_AS = {
  'pty.create': 'terminal.start',
  'pty.write': 'terminal.write',
  'pty.resize': 'terminal.resize',
  'pty.kill': 'session.close',
  'pty.list': 'session.list',
} satisfies Record<string, MethodName>;

type PtyMethod = keyof typeof AUTHORIZED_AS;

export const PTY_METHODS = Object.keys(AUTHORIZED_AS);

export function isPtyMethod(method: string): method is PtyMethod {
  return Object.hasOwn(AUTHORIZED_AS, method);
}

function notFound(sessionId: string): FramingError {
  return new FramingError('NOT_FOUND', `There is no terminal ${quote(sessionId)}.`);
}

function sizeOf({ cols, rows }: RawParams): { cols?: number; rows?: number } {
  const toInteger = (size: unknown): number | undefined =>
    typeof size === 'number' && Number.isFinite(size) ? Math.floor(size) : undefined;
  return { cols: toInteger(cols), rows: toInteger(rows) };
}

function nonBlank(value: unknown): string | undefined {
  return typeof value === 'string' && value.trim() !== '' ? value : undefined;
}

function dataOf({ data }: RawParams): string {
  if (typeof data !== 'string')
    throw new FramingError('INVALID_PARAMS', '"data" must be a string.');
  if (Buffer.byteLength(data) > MAX_DATA_BYTES)
    throw new FramingError('PAYLOAD_TOO_LARGE', `"data" is over ${MAX_DATA_BYTES} bytes.`);
  return data;
}

function cursorOf({ cursor }: RawParams): number | undefined {
  if (cursor === undefined || cursor === null) return undefined;
  if (typeof cursor === 'number' && Number.isSafeInteger(cursor) && cursor >= 0) return cursor;
  throw new FramingError('INVALID_PARAMS', '"cursor" must be a cursor from a pty.output event.');
}

export interface PtyDependencies {
  outputs: OutputReader;
  log: Logger;
  /** The idle timeout of the terminals that `pty.create` starts. */
  ptyIdleMs: number;
}

export class PtySessions {
  readonly #owner: string;
  readonly #deliveries = new Map<string, PtyDelivery>();
  /** The last call on each session. The next call waits for it, which keeps calls in order. */
  readonly #lastCalls = new Map<string, Promise<unknown>>();
  /** Creates and writes in progress. */
  readonly #inProgress = new Set<Promise<unknown>>();
  #hasCreated = false;

  constructor(
    private readonly deps: PtyDependencies,
    private readonly auth: Pick<AuthenticatedRequest, 'token' | 'client' | 'follow' | 'signal'>,
    private readonly writer: FrameWriter,
    private readonly identity: { connId: string; deviceId?: string },
  ) {
    this.#owner = identity.deviceId ? `device:${identity.deviceId}` : `conn:${identity.connId}`;
  }

  async handle(
    method: PtyMethod,
    params: RawParams,
    reply: (payload: object) => void,
  ): Promise<void> {
    const sessionId = nonBlank(params.sessionId)?.trim();
    authorize(this.auth.token, AUTHORIZED_AS[method], { sessionId });
    if (method === 'pty.list') return reply({ sessions: await this.#list(['running']) });
    if (method === 'pty.create') return this.#track(this.#create(params, reply));
    if (!sessionId) throw new FramingError('INVALID_PARAMS', '"sessionId" is required.');
    const data = method === 'pty.write' ? dataOf(params) : '';
    const cursor = method === 'pty.kill' ? undefined : cursorOf(params);
    // Unlike a delivery's client, this one gives up if the services stay unavailable.
    const { client } = this.auth;
    let writing: Promise<unknown> | undefined;
    await this.#serialize(sessionId, async () => {
      await (method === 'pty.kill'
        ? this.#requireRunning(sessionId)
        : this.#takeOver(sessionId, cursor));
      if (method === 'pty.kill') await client.call('session.close', { sessionId });
      else if (method === 'pty.resize')
        await client.call('terminal.resize', { sessionId, ...sizeOf(params) });
      // The write is awaited outside the queue: the SDK keeps writes in order and merges queued
      // ones.
      else if (data)
        writing = this.#track(client.call('terminal.write', { sessionId, text: data }));
    });
    await writing;
    reply({ ok: true });
  }

  /** Resolves once every call received so far has finished. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.#lastCalls.values());
    await Promise.allSettled(this.#inProgress);
  }

  /** Stops the deliveries. A connection's sessions close with it, while a device's stay open. */
  async end(): Promise<void> {
    for (const delivery of this.#deliveries.values()) delivery.stop();
    await this.drain();
    await Promise.all(
      [...this.#deliveries.values()].map((each) => {
        each.stop();
        return each.stopped;
      }),
    );
    if (this.identity.deviceId || !this.#hasCreated) return;
    try {
      // Exited sessions are closed too, because their shells may have left background jobs.
      const open = await this.#list(['running', 'exited', 'lost']);
      await Promise.allSettled(
        open.map(({ sessionId }) => this.auth.client.call('session.close', { sessionId })),
      );
    } catch (error) {
      this.deps.log.warn(
        { err: error },
        "closing a connection's terminals failed; they will close when idle",
      );
    }
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#inProgress.delete(work);
    this.#inProgress.add(work);
    work.then(forget, forget);
    return work;
  }

  #serialize(sessionId: string, work: () => Promise<void>): Promise<void> {
    const previous = this.#lastCalls.get(sessionId);
    const done = previous ? previous.then(work) : work();
    const forget = (): void => {
      if (this.#lastCalls.get(sessionId) === last) this.#lastCalls.delete(sessionId);
    };
    const last: Promise<void> = done.then(forget, forget);
    this.#lastCalls.set(sessionId, last);
    return done;
  }

  async #list(lifecycle: Lifecycle[]): Promise<{ sessionId: string }[]> {
    const sessions = [];
    const filter = {
      labels: { [OWNER_LABEL]: this.#owner },
      lifecycle,
      kind: 'terminal',
      limit: 1000,
    } as const;
    for await (const facts of this.auth.client.list(filter)) {
      const { sessionId, createdAt, lastActive, cols, rows } = requireKind(facts, 'terminal');
      sessions.push({ sessionId, createdAt, lastActive, cols, rows });
    }
    return sessions;
  }

  async #create(params: RawParams, reply: (payload: object) => void): Promise<void> {
    this.#hasCreated = true;
    const { id: sessionId, facts } = await this.auth.client
      .start({
        ...sizeOf(params),
        cwd: nonBlank(params.cwd),
        shell: nonBlank(params.shell),
        labels: { [OWNER_LABEL]: this.#owner },
        idleTimeoutMs: this.deps.ptyIdleMs,
      })
      .catch((error: unknown) => {
        // The token's role has been checked, so `forbidden` here is about the directory or the
        // shell.
        throw error instanceof HoldfastError && error.code === 'forbidden'
          ? new FramingError('INVALID_PARAMS', error.message)
          : error;
      });
    reply({ sessionId, cwd: facts.cwd, shell: facts.shell });
    // If this fails, the client's next write or resize starts the delivery.
    await this.#serialize(
      sessionId,
      async () => void (await this.#deliver(await this.#getOwned(sessionId), 0)),
    ).catch(() => {});
  }

  async #getOwned(sessionId: string): Promise<TerminalHandle> {
    if (!isSessionId(sessionId)) throw notFound(sessionId);
    const session = await this.auth.follow(sessionId);
    const owner = session.facts.labels[OWNER_LABEL];
    if (owner === this.#owner) return ofKind(session, 'terminal');
    if (owner === undefined || isFinished(session.facts.lifecycle)) throw notFound(sessionId);
    throw new FramingError('FORBIDDEN', 'The terminal belongs to another device or connection.');
  }

  async #requireRunning(sessionId: string): Promise<void> {
    const session = await this.#getOwned(sessionId);
    if (isFinished(session.facts.lifecycle)) throw notFound(sessionId);
  }

  /** Claims the session's delivery for this connection, and waits until missed output is sent. */
  async #takeOver(sessionId: string, cursor: number | undefined): Promise<void> {
    const current = this.#deliveries.get(sessionId);
    if (current && (current.active || !this.writer.open)) return;
    await current?.stopped;
    const session = await this.#getOwned(sessionId);
    const { facts } = session;
    // Input received before the close is still written, but there is nowhere to deliver output.
    if (!this.writer.open) return;
    checkOutputCursor(facts, 'stdout', cursor ?? 0);
    const delivery = await this.#deliver(session, cursor);
    await delivery?.waitUntilSent(isFinished(facts.lifecycle) ? Infinity : facts.cursor);
    if (isFinished(facts.lifecycle)) throw notFound(sessionId);
  }

  /**
   * Starts a delivery. Returns undefined if everything, including the exit, was already delivered.
   */
  async #deliver(
    session: TerminalHandle,
    from: number | undefined,
  ): Promise<PtyDelivery | undefined> {
    const { id: sessionId } = session;
    const holder = this.identity.connId;
    const { cursor, ended } = await this.auth.client.call(
      'terminal.delivery',
      { sessionId, action: 'claim', holder },
      this.auth,
    );
    if (ended && (from ?? cursor) >= cursor) return undefined;
    const delivery = new PtyDelivery(this.deps, this.writer, session, holder, from ?? cursor);
    this.#deliveries.set(sessionId, delivery);
    void delivery.stopped.then(() => {
      if (this.#deliveries.get(sessionId) === delivery) this.#deliveries.delete(sessionId);
    });
    return delivery;
  }
}
