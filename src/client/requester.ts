// Gets one request answered, across restarts of the services and of NATS.
import { withoutCredentials } from '../protocol/address.js';
import { CLIENT_TRAITS } from '../protocol/client-traits.js';
import { isLate, type Reply, type NoReplyReason } from '../protocol/codec.js';
import { DEADLINE_MS } from '../protocol/defaults.js';
import { codeOf, HoldfastError, messageOf, type ErrorBody } from '../protocol/errors.js';
import { isSessionId } from '../protocol/names.js';
import type { Caller } from '../protocol/caller.js';
import { ANY } from '../protocol/subjects.js';
import { steadyNow } from '../system/clock.js';
import { Notifier } from '../system/timers.js';
import type { OutputFeed, FeedPosition, RawParams, RequestSender, Transport } from './transport.js';

/** How long an attempt may take besides its wait. It doubles with each timeout. */
const FIRST_PATIENCE_MS = 3000;
const LAST_PATIENCE_MS = 24_000;

/** Above a wait's slice. */
const LONGEST_WORK_MS = 30_000;

/**
 * The deadline of an attempt, by how many were refused as late before it. One stall leaves it short,
 * and a node that is always slow is given longer.
 */
const DEADLINES_MS = [1, 1, 2, 4, 8].map((factor) => factor * DEADLINE_MS);

const STRANDED_KEPT = 1024;

const FIRST_RETRY_MS = 10;
const LAST_RETRY_MS = 500;

export interface RetryOptions {
  /** How long a call is retried while nothing answers. By default a minute; may be `Infinity`. */
  retryForMs?: number;
  /** Hears what a person might want to know, as that the services are away. */
  onNotice?: (message: string) => void;
  /** Hears the cause when calls begin to go unanswered, and nothing when that is over. */
  onTrouble?: (cause: string | undefined) => void;
}

export interface RequesterOptions extends Pick<RetryOptions, 'onTrouble'> {
  open(address: string): Promise<Transport>;
  /** For calls that name none. */
  caller?: Caller;
  retryForMs: number;
  /** After a failure: gives the server's address, having restarted local services if they crashed. */
  relocate?: () => Promise<string | undefined>;
}

export function requesterOptions({
  retryForMs = 60_000,
  onNotice,
  onTrouble,
}: RetryOptions): Pick<RequesterOptions, 'retryForMs' | 'onTrouble'> {
  return {
    retryForMs,
    onTrouble(cause) {
      onTrouble?.(cause);
      onNotice?.(
        cause
          ? `${cause.replace(/ Try again\.$/, '')} Still trying.`
          : 'The supervisor answers again.',
      );
    },
  };
}

function errorFrom({ code, message, details }: ErrorBody): HoldfastError {
  return new HoldfastError(code, message, details);
}

function clientClosed(): HoldfastError {
  return new HoldfastError('unavailable', 'This client has been closed.');
}

export class Requester implements RequestSender {
  #repair?: Promise<void>;
  #closed = false;
  #trouble = 0;
  readonly #closing = new Notifier();
  /** Sessions whose copies last answered. Their direct path may lead nowhere, and not say so. */
  readonly #stranded = new Set<unknown>();

  constructor(
    private connection: Transport,
    private readonly options: RequesterOptions,
  ) {}

  async request(
    method: string,
    paramsNow: () => RawParams,
    signal?: AbortSignal,
  ): Promise<unknown> {
    let patienceMs = FIRST_PATIENCE_MS;
    let giveUpAt: number | undefined;
    let direct = true;
    let lateAttempts = 0;
    /** Until then an attempt that was cut off may yet take effect. */
    let unsettledUntil = 0;
    /** The last word that its node is silent. */
    let nodeAway: ErrorBody | undefined;
    for (
      let retryMs = 0;
      ;
      retryMs = Math.min(Math.max(retryMs * 2, FIRST_RETRY_MS), LAST_RETRY_MS)
    ) {
      signal?.throwIfAborted();
      if (this.#closed) throw clientClosed();
      const params = { ...paramsNow() };
      params.caller ??= this.options.caller;
      const { sessionId, timeoutMs, waitMs } = params;
      const target =
        direct &&
        !this.#stranded.has(sessionId) &&
        typeof sessionId === 'string' &&
        isSessionId(sessionId)
          ? sessionId
          : ANY;
      const workMs =
        CLIENT_TRAITS[method]?.slow || params.worktree
          ? LONGEST_WORK_MS
          : Math.min(Number(timeoutMs ?? waitMs) || 0, LONGEST_WORK_MS);
      const deadlineMs = DEADLINES_MS[lateAttempts] ?? DEADLINE_MS;
      const attemptMs = Math.max(patienceMs, 1.5 * deadlineMs) + workMs;
      const send = (to: string): Promise<Reply | NoReplyReason> =>
        this.connection.request(to, method, params, attemptMs, signal, deadlineMs);
      const [sentAt, connected] = [steadyNow(), !this.connection.closed];
      let reply = await send(target);
      if (reply === 'no_responders' && target !== ANY) reply = await send(ANY);
      if (reply === 'interrupted' && connected) unsettledUntil = sentAt + deadlineMs;
      // The node is answering, so this is no outage.
      if (isLate(reply) && lateAttempts < DEADLINES_MS.length - 1) {
        lateAttempts++;
        continue;
      }
      if (typeof reply === 'object' && (reply.ok || reply.error.code !== 'unavailable')) {
        // An answer from a silent node's copies is not the end of that trouble.
        if (!reply.ok || Object(reply.result).session?.reachable !== false) this.#report(undefined);
        if (reply.ok) this.#noteReach(sessionId, reply.result);
        if (reply.ok) return reply.result;
        throw errorFrom(reply.error);
      }
      signal?.throwIfAborted();
      if (reply === 'timeout') {
        patienceMs = Math.min(patienceMs * 2, LAST_PATIENCE_MS);
        // A passive subscriber turns a finished session's "no responders" into a timeout.
        direct = !direct;
      }
      if (typeof reply === 'object') nodeAway = reply.error.details?.node ? reply.error : undefined;
      if (nodeAway) direct = false;
      let cause =
        typeof reply === 'object' ? reply.error.message : this.#silence(reply === 'timeout');
      // Silence is not loss, so a wait goes on for its own time.
      const waitsOn = nodeAway !== undefined && Number(timeoutMs ?? waitMs) > 1;
      giveUpAt ??= steadyNow() + this.options.retryForMs;
      if (retryMs > 0) await this.#closing.wait(retryMs, signal);
      await this.#repairConnection().catch((error: unknown) => {
        if (codeOf(error) === 'unauthenticated') throw error;
        cause = messageOf(error);
      });
      if (steadyNow() >= giveUpAt && !waitsOn) {
        if (!this.#closed)
          await this.#closing.wait(Math.max(0, unsettledUntil - steadyNow()), signal);
        throw new HoldfastError('unavailable', cause, nodeAway?.details);
      }
      if (retryMs === LAST_RETRY_MS || reply === 'timeout')
        this.#report(cause, nodeAway !== undefined);
    }
  }

  notify(method: string, params: RawParams): void {
    this.connection.notify(ANY, method, params);
  }

  follow(sessionId: string, place: FeedPosition): OutputFeed | undefined {
    return this.connection.follow(sessionId, place);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#closing.notify();
    await this.connection.close();
  }

  #noteReach(sessionId: unknown, { session }: { session?: { reachable: boolean } }): void {
    if (session?.reachable) this.#stranded.delete(sessionId);
    else if (session && this.#stranded.add(sessionId).size > STRANDED_KEPT) this.#stranded.clear();
  }

  #silence(timedOut: boolean): string {
    const where = withoutCredentials(this.connection.address);
    return timedOut
      ? `The supervisor did not answer in time through ${where}.`
      : `No supervisor answers on ${where}. "holdfast up" starts one.`;
  }

  /** Once for each spell of trouble, and once more when it turns out to be a node's. */
  #report(cause: string | undefined, ofNode = false): void {
    const level = cause === undefined ? 0 : ofNode ? 2 : 1;
    if (level === this.#trouble || (level > 0 && level < this.#trouble)) return;
    this.#trouble = level;
    this.options.onTrouble?.(cause);
  }

  #repairConnection(): Promise<void> {
    const repair = async (): Promise<void> => {
      if (this.#closed) return;
      const address = (await this.options.relocate?.()) ?? this.connection.address;
      if (!this.connection.closed && address === this.connection.address) return;
      await this.connection.close();
      this.connection = await this.options.open(address);
      if (this.#closed) await this.connection.close();
    };
    return (this.#repair ??= repair().finally(() => (this.#repair = undefined)));
  }
}
