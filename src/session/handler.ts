// The interface of a session method's handler. dispatch.ts calls it.
import type { Responder } from '../bus/commands.js';
import type { Deadline } from '../bus/deadline.js';
import type { CreatingMethod, Parsed, Result, SessionMethod } from '../protocol/methods.js';
import type { EffectResult, Receipt } from '../store/journal.js';

export interface ApplyContext {
  /** The journal fields that record the call's idempotency key. Store them in the same entry as the effect. */
  receipt(result: EffectResult): { receipts?: [key: string, receipt: Receipt][] };
  /** The journal fields that delete the receipt. */
  voidReceipt: { voided?: string[] };
  /** Lets the next call start, once it can no longer overtake this one. */
  releaseQueue(): void;
  signal: ReplyContext['signal'];
  /** An effect must check this again after any wait, with `requireInTime`. */
  deadline?: Deadline;
}

export interface ReplyContext {
  /** Aborted by `session.abort`. */
  signal: AbortSignal | undefined;
  deadline?: Deadline;
  arrivedAt: number;
  maxPayload: number;
  fit: Responder['fit'];
}

type Awaitable<T> = T | Promise<T>;

/** A creating method is dispatched to its session for the reply, once the shard has created the session. */
export type HandledMethod = SessionMethod | CreatingMethod;

/** `Deps` names the components that the handler uses. The session is passed, and must have them. */
export interface Handler<Name extends HandledMethod, Deps> {
  /** For params that make the call read-only: the query whose validity applies instead. */
  validateAs?(params: Parsed<Name>): SessionMethod | undefined;
  /** Performs the effect. Effects run in order of arrival, and once for each idempotency key. */
  apply?(deps: Deps, params: Parsed<Name>, call: ApplyContext): Awaitable<EffectResult>;
  /** Builds the reply, also for a repeated call. It may wait, and blocks no other call. */
  reply(
    deps: Deps,
    params: Parsed<Name>,
    effect: EffectResult,
    call: ReplyContext,
  ): Awaitable<Result<Name>>;
}

export type Handlers<Names extends HandledMethod, Deps> = {
  [Name in Names]: Handler<Name, Deps>;
};

/** The `session.*` methods, which both kinds of session handle. */
export type CommonMethod = SessionMethod & `session.${string}`;

export function handlerIn<Deps>(
  handlers: Partial<Handlers<HandledMethod, Deps>>,
  method: HandledMethod,
): Handler<HandledMethod, Deps> | undefined {
  return handlers[method];
}
