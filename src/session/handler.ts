// The shape of a session method's handler.
import type { Responder } from '../bus/commands.js';
import type { Deadline } from '../bus/deadline.js';
import type { CreatingMethod, Parsed, Result, SessionMethod } from '../protocol/methods.js';
import type { EffectResult, Receipt } from '../store/journal.js';
import type { Session } from './session.js';

/** What an answer needs to know of the effect, the first time and on every repeat. */
export type { EffectResult as Proof };

export interface ApplyContext {
  /** The part of a journal entry that keeps the call's key, to be stored with its effect. */
  receipt(proof: EffectResult): { receipts?: [key: string, receipt: Receipt][] };
  /** Takes the receipt back, as part of an entry. */
  voidReceipt: { voided?: string[] };
  /** Lets the next call begin, since this one's place in the order is now certain. */
  releaseQueue(): void;
  signal: ReplyContext['signal'];
  /** An effect that has waited for anything checks this again, with `requireInTime`. */
  deadline?: Deadline;
}

export interface ReplyContext {
  /** `session.abort` was called for this request. */
  signal: AbortSignal | undefined;
  deadline?: Deadline;
  arrivedAt: number;
  maxPayload: number;
  fit: Responder['fit'];
}

type Awaitable<T> = T | Promise<T>;

/** A creation is answered like the others, once the node has created its session. */
export type HandledMethod = SessionMethod | CreatingMethod;

export interface Handler<Name extends HandledMethod, Of = Session> {
  /** For params with which the call only looks: the query whose validity it then has. */
  validateAs?(params: Parsed<Name>): SessionMethod | undefined;
  /** The effect. It runs in the call's turn, and once for each idempotency key. */
  apply?(session: Of, params: Parsed<Name>, call: ApplyContext): Awaitable<EffectResult>;
  /** It may wait, and holds up no other call. */
  reply(
    session: Of,
    params: Parsed<Name>,
    proof: EffectResult,
    call: ReplyContext,
  ): Awaitable<Result<Name>>;
}

export type Handlers<Names extends HandledMethod, Of = Session> = {
  [Name in Names]: Handler<Name, Of>;
};

export function handlerIn<Of>(
  handlers: Partial<Handlers<HandledMethod, Of>>,
  method: HandledMethod,
): Handler<HandledMethod, Of> | undefined {
  return handlers[method];
}
