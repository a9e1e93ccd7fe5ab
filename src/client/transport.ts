// The interfaces between the SDK and its connection, whether to NATS, a gateway or a Unix socket.
import type { LiveChunk, NoReplyReason, Reply } from '../protocol/codec.js';
import type { Stream } from '../protocol/session.js';

export type RawParams = Record<string, unknown>;

/**
 * A subscription to a session's live output. Best effort: it may skip chunks or end at any time.
 */
export interface OutputFeed {
  readonly ended: boolean;
  /** Returns `undefined` after `ms` without a chunk, on abort, or once the feed has ended. */
  next(ms: number, signal?: AbortSignal): Promise<LiveChunk | undefined>;
  close(): void;
}

/** The reader's position. Only a hint: a feed may start elsewhere. */
export interface FeedPosition {
  stream: Stream;
  cursor: number;
}

/** One connection. It never reconnects; `Requester` opens a new one instead. */
export interface Transport {
  readonly address: string;
  readonly closed: boolean;
  /**
   * Makes one attempt. The node must not start to carry it out later than `deadlineMs` from now.
   */
  request(
    target: string,
    method: string,
    params: object,
    timeoutMs: number,
    signal?: AbortSignal,
    deadlineMs?: number,
  ): Promise<Reply | NoReplyReason>;
  /** Sends a request that needs no reply. */
  notify(target: string, method: string, params: object): void;
  follow(sessionId: string, position: FeedPosition): OutputFeed | undefined;
  close(): Promise<void>;
}

/** Sends requests, and retries them across connection failures. */
export interface RequestSender {
  /** Calls `paramsForAttempt` before each attempt, so that a retry can shorten its wait. */
  request(
    method: string,
    paramsForAttempt: () => RawParams,
    signal?: AbortSignal,
  ): Promise<unknown>;
  notify(method: string, params: RawParams): void;
  follow(sessionId: string, position: FeedPosition): OutputFeed | undefined;
  close(): Promise<void>;
}
