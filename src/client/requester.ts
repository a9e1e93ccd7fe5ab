// Retries one request until it gets a reply, across restarts of the services and of NATS.
import { withoutCredentials } from '../protocol/address.js';
import type { Caller } from '../protocol/caller.js';
import { CLIENT_TRAITS } from '../protocol/client-traits.js';
import { isLate, type NoReplyReason, type Reply } from '../protocol/codec.js';
import { DEADLINE_MS, ENTER_WAIT_MS } from '../protocol/defaults.js';
import { codeOf, HoldfastError, messageOf, type ErrorBody } from '../protocol/errors.js';
import { isSessionId } from '../protocol/names.js';
import { ANY } from '../protocol/subjects.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import type { FeedPosition, OutputFeed, RawParams, RequestSender, Transport } from './transport.js';

/** An attempt's timeout, on top of any wait that it asks for. Doubles after each timeout. */
const INITIAL_TIMEOUT_MS = 3000;
const MAX_TIMEOUT_MS = 24_000;

/** Extra time allowed for slow methods and waits. Must exceed the invoker's slice. */
const MAX_WORK_MS = 30_000;

/**
 * An attempt's deadline, indexed by how many earlier attempts were rejected as late. One stall
 * keeps the deadline short; a consistently slow node gets more time.
 */
const DEADLINES_MS = [1, 1, 2, 4, 8].map((factor) => factor * DEADLINE_MS);

const MAX_UNREACHABLE_SESSIONS = 1024;

const INITIAL_BACKOFF_MS = 10;
const MAX_BACKOFF_MS = 500;

/** Controls how a client behaves during an outage. */
export interface RetryOptions {
  /** How long to retry a call that gets no reply. Default: 60 s. May be `Infinity`. */
  retryForMs?: number;
  /** Returns false for an `unavailable` reply that should fail the call at once. */
  retryIf?: (error: ErrorBody) => boolean;
  /** Called with messages meant for the user, such as that the services are unavailable. */
  onNotice?: (message: string) => void;
  /** Called with the cause when an outage starts, and with `undefined` when it ends. */
  onTrouble?: (cause: string | undefined) => void;
}

/** Ordered from less to more specific. */
const OUTAGE = { none: 0, services: 1, node: 2 } as const;

export interface RequesterOptions extends Pick<RetryOptions, 'onTrouble' | 'retryIf'> {
  open(address: string): Promise<Transport>;
  /** The default for calls that have no `caller` param. */
  caller?: Caller;
  retryForMs: number;
  /** Called after a failure. Restarts crashed local services, and returns the server's address. */
  relocate?: () => Promise<string | undefined>;
}

export function requesterOptions({
  retryForMs = 60_000,
  retryIf,
  onNotice,
  onTrouble,
}: RetryOptions): Pick<RequesterOptions, 'retryForMs' | 'retryIf' | 'onTrouble'> {
  return {
    retryForMs,
    retryIf,
    onTrouble(cause) {
      onTrouble?.(cause);
      onNotice?.(
        cause
          ? `${cause.replace(/ Try again\.$/, '')} Still trying.`
          : 'The supervisor is responding again.',
      );
    },
  };
}

/** How long the node may take over a request that it has accepted in time. */
function workMsOf(method: string, params: RawParams): number {
  if (CLIENT_TRAITS[method]?.slow || params.worktree || params.answer) return MAX_WORK_MS;
  const mayEndInEnter = method === 'terminal.write' && (params.enter || params.data === undefined);
  const enterMs = mayEndInEnter ? ENTER_WAIT_MS : 0;
  return enterMs + Math.min(Number(params.timeoutMs ?? params.waitMs) || 0, MAX_WORK_MS);
}

function errorFrom({ code, message, details }: ErrorBody): HoldfastError {
  return new HoldfastError(code, message, details);
}

function clientClosed(): HoldfastError {
  return new HoldfastError('unavailable', 'This client has been closed.');
}

export class Requester implements RequestSender {
  #reconnecting?: Promise<void>;
  #closed = false;
  #outage: number = OUTAGE.none;
  readonly #closing = new Notifier();
  /**
   * Sessions last served from a replica. Requests on their direct subject could vanish without an
   * error, so they go to the `any` subject.
   */
  readonly #unreachableSessions = new Set<unknown>();

  constructor(
    private connection: Transport,
    private readonly options: RequesterOptions,
  ) {}

  async request(
    method: string,
    paramsForAttempt: () => RawParams,
    signal?: AbortSignal,
  ): Promise<unknown> {
    let baseTimeoutMs = INITIAL_TIMEOUT_MS;
    let giveUpAt: number | undefined;
    /** Whether to use the session's own subject, which bypasses the node's router. */
    let direct = true;
    let lateAttempts = 0;
    /** An interrupted attempt may take effect until then, so wait before reporting failure. */
    let inDoubtUntil = 0;
    /** The latest error that said the session's node is unreachable. */
    let nodeError: ErrorBody | undefined;
    for (
      let backoffMs = 0;
      ;
      backoffMs = Math.min(Math.max(backoffMs * 2, INITIAL_BACKOFF_MS), MAX_BACKOFF_MS)
    ) {
      signal?.throwIfAborted();
      if (this.#closed) throw clientClosed();
      const params = { ...paramsForAttempt() };
      params.caller ??= this.options.caller;
      const { sessionId, timeoutMs, waitMs } = params;
      const target =
        direct &&
        !this.#unreachableSessions.has(sessionId) &&
        typeof sessionId === 'string' &&
        isSessionId(sessionId)
          ? sessionId
          : ANY;
      const deadlineMs = DEADLINES_MS[lateAttempts] ?? DEADLINE_MS;
      const attemptMs = Math.max(baseTimeoutMs, 1.5 * deadlineMs) + workMsOf(method, params);
      const send = (to: string): Promise<Reply | NoReplyReason> =>
        this.connection.request(to, method, params, attemptMs, signal, deadlineMs);
      const [sentAt, connected] = [steadyNow(), !this.connection.closed];
      let reply = await send(target);
      if (reply === 'no_responders' && target !== ANY) reply = await send(ANY);
      if (reply === 'interrupted' && connected) inDoubtUntil = sentAt + deadlineMs;
      // The node did reply, so this is not an outage.
      if (isLate(reply) && lateAttempts < DEADLINES_MS.length - 1) {
        lateAttempts++;
        continue;
      }
      if (typeof reply === 'object' && (reply.ok || !this.#retries(reply.error))) {
        // A reply from an unreachable node's replica does not end the outage.
        if (!reply.ok || Object(reply.result).session?.reachable !== false)
          this.#reportOutage(undefined);
        if (reply.ok) this.#trackReachability(sessionId, reply.result);
        if (reply.ok) return reply.result;
        throw errorFrom(reply.error);
      }
      signal?.throwIfAborted();
      if (reply === 'timeout') {
        baseTimeoutMs = Math.min(baseTimeoutMs * 2, MAX_TIMEOUT_MS);
        // Try the other subject: a passive subscriber on a finished session's direct subject turns
        // "no responders" into a timeout.
        direct = !direct;
      }
      if (typeof reply === 'object')
        nodeError = reply.error.details?.node ? reply.error : undefined;
      if (nodeError) direct = false;
      let cause =
        typeof reply === 'object'
          ? reply.error.message
          : this.#describeNoReply(reply === 'timeout');
      // An unreachable node may return, so a wait lasts for its own timeout.
      const keepWaiting = nodeError !== undefined && Number(timeoutMs ?? waitMs) > 1;
      giveUpAt ??= steadyNow() + this.options.retryForMs;
      if (backoffMs > 0) await this.#closing.wait(backoffMs, signal);
      await this.#reconnect().catch((error: unknown) => {
        if (codeOf(error) === 'unauthenticated') throw error;
        cause = messageOf(error);
      });
      if (steadyNow() >= giveUpAt && !keepWaiting) {
        if (!this.#closed)
          await this.#closing.wait(Math.max(0, inDoubtUntil - steadyNow()), signal);
        const lastError = typeof reply === 'object' ? reply.error : nodeError;
        throw new HoldfastError('unavailable', cause, lastError?.details);
      }
      if (backoffMs === MAX_BACKOFF_MS || reply === 'timeout')
        this.#reportOutage(cause, nodeError !== undefined);
    }
  }

  notify(method: string, params: RawParams): void {
    this.connection.notify(ANY, method, params);
  }

  follow(sessionId: string, position: FeedPosition): OutputFeed | undefined {
    return this.connection.follow(sessionId, position);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#closing.notify();
    await this.connection.close();
  }

  #retries(error: ErrorBody): boolean {
    return error.code === 'unavailable' && this.options.retryIf?.(error) !== false;
  }

  #trackReachability(sessionId: unknown, { session }: { session?: { reachable: boolean } }): void {
    if (session?.reachable) this.#unreachableSessions.delete(sessionId);
    else if (session && this.#unreachableSessions.add(sessionId).size > MAX_UNREACHABLE_SESSIONS)
      this.#unreachableSessions.clear();
  }

  #describeNoReply(timedOut: boolean): string {
    const address = withoutCredentials(this.connection.address);
    return timedOut
      ? `The supervisor did not respond in time through ${address}.`
      : `No supervisor is responding on ${address}. Start one with "holdfast up".`;
  }

  /** Reports each outage once, and once more if it turns out that a node is unreachable. */
  #reportOutage(cause: string | undefined, isNodeOutage = false): void {
    const kind = isNodeOutage ? OUTAGE.node : OUTAGE.services;
    const level = cause === undefined ? OUTAGE.none : kind;
    if (level === this.#outage || (level !== OUTAGE.none && level < this.#outage)) return;
    this.#outage = level;
    this.options.onTrouble?.(cause);
  }

  /** Concurrent requests share one reconnection. */
  #reconnect(): Promise<void> {
    const reconnect = async (): Promise<void> => {
      if (this.#closed) return;
      const address = (await this.options.relocate?.()) ?? this.connection.address;
      if (!this.connection.closed && address === this.connection.address) return;
      await this.connection.close();
      this.connection = await this.options.open(address);
      if (this.#closed) await this.connection.close();
    };
    return (this.#reconnecting ??= reconnect().finally(() => (this.#reconnecting = undefined)));
  }
}
