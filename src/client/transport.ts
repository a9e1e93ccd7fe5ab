// What the SDK needs of a connection, whether that is to NATS or to a gateway.
import type { LiveChunk, Reply, NoReplyReason } from '../protocol/codec.js';
import type { Stream } from '../protocol/session.js';

export type RawParams = Record<string, unknown>;

/** A session's output as it comes, within a window. It may skip some, and may end at any time. */
export interface OutputFeed {
  readonly ended: boolean;
  /** Gives nothing after `ms` of silence, on an abort, or once it has ended. */
  next(ms: number, signal?: AbortSignal): Promise<LiveChunk | undefined>;
  close(): void;
}

/** Where a reader stands. A feed need not begin there. */
export interface FeedPosition {
  stream: Stream;
  cursor: number;
}

/** It does not reconnect: its user opens another. */
export interface Transport {
  readonly address: string;
  readonly closed: boolean;
  /** After `deadlineMs` the request must no longer begin to take effect. */
  request(
    target: string,
    method: string,
    params: object,
    timeoutMs: number,
    signal?: AbortSignal,
    deadlineMs?: number,
  ): Promise<Reply | NoReplyReason>;
  /** Sends a command that wants no answer. */
  notify(target: string, method: string, params: object): void;
  follow(sessionId: string, place: FeedPosition): OutputFeed | undefined;
  close(): Promise<void>;
}

/** Gets requests answered, across the failures of connections. */
export interface RequestSender {
  /** `paramsNow` is called for each attempt, so that a wait can be shortened to what is left of it. */
  request(method: string, paramsNow: () => RawParams, signal?: AbortSignal): Promise<unknown>;
  notify(method: string, params: RawParams): void;
  follow(sessionId: string, place: FeedPosition): OutputFeed | undefined;
  close(): Promise<void>;
}
