// The `pty.*` methods of one connection. Their sessions are ordinary terminals, with a label that
// says which device or connection they belong to.
import { ofKind, requireKind, type TerminalHandle } from '../../client/session-handle.js';
import type { RawParams } from '../../client/transport.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { MethodName } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import type { Lifecycle } from '../../protocol/session.js';
import { authorize } from '../auth/authorize.js';
import type { GatewayParts } from '../parts.js';
import { checkOutputCursor } from '../shared-output.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';
import { FramingError } from './frame-error.js';
import { PtyDelivery } from './pty-delivery.js';
import type { FrameWriter } from './frame-writer.js';

const OWNER_LABEL = 'pty.owner';
const MAX_DATA_BYTES = 64 << 10;

/** A token may call each if it may call this method. */
const GUARDED_AS = {
  'pty.create': 'terminal.start',
  'pty.write': 'terminal.write',
  'pty.resize': 'terminal.resize',
  'pty.kill': 'session.close',
  'pty.list': 'session.list',
} satisfies Record<string, MethodName>;

type PtyMethod = keyof typeof GUARDED_AS;

export const PTY_METHODS = Object.keys(GUARDED_AS);

export function isPtyMethod(method: string): method is PtyMethod {
  return Object.hasOwn(GUARDED_AS, method);
}

function notFound(sessionId: string): FramingError {
  return new FramingError('NOT_FOUND', `There is no terminal ${quote(sessionId)}.`);
}

function sizeOf({ cols, rows }: RawParams): { cols?: number; rows?: number } {
  const whole = (size: unknown): number | undefined =>
    typeof size === 'number' && Number.isFinite(size) ? Math.floor(size) : undefined;
  return { cols: whole(cols), rows: whole(rows) };
}

function textOf(given: unknown): string | undefined {
  return typeof given === 'string' && given.trim() !== '' ? given : undefined;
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
  throw new FramingError('INVALID_PARAMS', '"cursor" must be one that pty.output gave.');
}

export class PtySessions {
  readonly #owner: string;
  readonly #deliveries = new Map<string, PtyDelivery>();
  /** For each session, its last call, which the next waits for. */
  readonly #lastCalls = new Map<string, Promise<unknown>>();
  /** Creations and writes. */
  readonly #underWay = new Set<Promise<unknown>>();
  #hasCreated = false;

  constructor(
    private readonly parts: GatewayParts,
    private readonly visit: AuthenticatedRequest,
    private readonly wire: FrameWriter,
    private readonly identity: { connId: string; deviceId?: string },
  ) {
    this.#owner = identity.deviceId ? `device:${identity.deviceId}` : `conn:${identity.connId}`;
  }

  async take(
    method: PtyMethod,
    params: RawParams,
    succeed: (payload: object) => void,
  ): Promise<void> {
    const sessionId = textOf(params.sessionId)?.trim();
    authorize(this.visit.token, GUARDED_AS[method], { sessionId });
    if (method === 'pty.list') return succeed({ sessions: await this.#list(['running']) });
    if (method === 'pty.create') return this.#track(this.#create(params, succeed));
    if (!sessionId) throw new FramingError('INVALID_PARAMS', '"sessionId" is required.');
    const data = method === 'pty.write' ? dataOf(params) : '';
    const cursor = method === 'pty.kill' ? undefined : cursorOf(params);
    // Unlike a delivery's, these calls give up when the services stay away.
    const { client } = this.visit;
    let writing: Promise<unknown> | undefined;
    await this.#inTurn(sessionId, async () => {
      await (method === 'pty.kill'
        ? this.#requireRunning(sessionId)
        : this.#takeOver(sessionId, cursor));
      if (method === 'pty.kill') await client.call('session.close', { sessionId });
      else if (method === 'pty.resize')
        await client.call('terminal.resize', { sessionId, ...sizeOf(params) });
      // The client keeps writes in order, and merges those that queue up.
      else if (data)
        writing = this.#track(client.call('terminal.write', { sessionId, text: data }));
    });
    await writing;
    succeed({ ok: true });
  }

  /** Resolves once the calls that have been received are carried out. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.#lastCalls.values());
    await Promise.allSettled(this.#underWay);
  }

  /** A connection's sessions close with it. A device's stay. */
  async end(): Promise<void> {
    for (const delivery of this.#deliveries.values()) delivery.stop();
    await this.settle();
    await Promise.all([...this.#deliveries.values()].map((each) => (each.stop(), each.over)));
    if (this.identity.deviceId || !this.#hasCreated) return;
    try {
      // A shell that has exited may have left jobs behind.
      const open = await this.#list(['running', 'exited', 'lost']);
      await Promise.allSettled(
        open.map(({ sessionId }) => this.visit.client.call('session.close', { sessionId })),
      );
    } catch (error) {
      this.parts.log.warn({ err: error }, "a connection's terminals are left to their idle time");
    }
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#underWay.delete(work);
    this.#underWay.add(work);
    work.then(forget, forget);
    return work;
  }

  #inTurn(sessionId: string, work: () => Promise<void>): Promise<void> {
    const before = this.#lastCalls.get(sessionId);
    const done = before ? before.then(work) : work();
    const forget = (): void =>
      void (this.#lastCalls.get(sessionId) === last && this.#lastCalls.delete(sessionId));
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
    for await (const facts of this.visit.client.list(filter)) {
      const { sessionId, createdAt, lastActive, cols, rows } = requireKind(facts, 'terminal');
      sessions.push({ sessionId, createdAt, lastActive, cols, rows });
    }
    return sessions;
  }

  async #create(params: RawParams, succeed: (payload: object) => void): Promise<void> {
    this.#hasCreated = true;
    const { id: sessionId, facts } = await this.visit.client
      .start({
        ...sizeOf(params),
        cwd: textOf(params.cwd),
        shell: textOf(params.shell),
        labels: { [OWNER_LABEL]: this.#owner },
        idleTimeoutMs: this.parts.settings['gateway.ptyIdle'],
      })
      .catch((error: unknown) => {
        // The token may create, so what is forbidden is its directory or its shell.
        throw error instanceof HoldfastError && error.code === 'forbidden'
          ? new FramingError('INVALID_PARAMS', error.message)
          : error;
      });
    succeed({ sessionId, cwd: facts.cwd, shell: facts.shell });
    // If this fails, the client's next write or resize begins the delivery.
    await this.#inTurn(
      sessionId,
      async () => void (await this.#deliver(await this.#own(sessionId), 0)),
    ).catch(() => {});
  }

  async #own(sessionId: string): Promise<TerminalHandle> {
    if (!isSessionId(sessionId)) throw notFound(sessionId);
    const session = await this.visit.follow(sessionId);
    const owner = session.facts.labels[OWNER_LABEL];
    if (owner === this.#owner) return ofKind(session, 'terminal');
    if (owner === undefined || isFinished(session.facts.lifecycle)) throw notFound(sessionId);
    throw new FramingError('FORBIDDEN', 'The terminal belongs to another device or connection.');
  }

  async #requireRunning(sessionId: string): Promise<void> {
    const session = await this.#own(sessionId);
    if (isFinished(session.facts.lifecycle)) throw notFound(sessionId);
  }

  /** Makes this connection the one that gets the session's events, and first sends what it has missed. */
  async #takeOver(sessionId: string, cursor: number | undefined): Promise<void> {
    const current = this.#deliveries.get(sessionId);
    if (current && (current.active || !this.wire.open)) return;
    await current?.over;
    const session = await this.#own(sessionId);
    const { facts } = session;
    // Input that came before the close is still typed, but nothing can be delivered.
    if (!this.wire.open) return;
    checkOutputCursor(facts, 'stdout', cursor ?? 0);
    const delivery = await this.#deliver(session, cursor);
    await delivery?.reach(isFinished(facts.lifecycle) ? Infinity : facts.cursor);
    if (isFinished(facts.lifecycle)) throw notFound(sessionId);
  }

  /** Gives nothing if all has been delivered, the exit included. */
  async #deliver(
    session: TerminalHandle,
    from: number | undefined,
  ): Promise<PtyDelivery | undefined> {
    const { id: sessionId } = session;
    const holder = this.identity.connId;
    const { cursor, ended } = await this.visit.client.call(
      'terminal.delivery',
      { sessionId, action: 'claim', holder },
      this.visit,
    );
    if (ended && (from ?? cursor) >= cursor) return undefined;
    const delivery = new PtyDelivery(this.parts, this.wire, session, holder, from ?? cursor);
    this.#deliveries.set(sessionId, delivery);
    void delivery.over.then(
      () => this.#deliveries.get(sessionId) === delivery && this.#deliveries.delete(sessionId),
    );
    return delivery;
  }
}
