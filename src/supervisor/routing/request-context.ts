// A parsed request on its way through the main thread, and the possible results of routing it.
import type { IncomingRequest, Responder } from '../../bus/commands.js';
import type { Deadline } from '../../bus/deadline.js';
import type { Call, MethodName } from '../../protocol/methods.js';
import type { Forwarding, KeyBinding } from '../cluster/peer-protocol.js';

export interface RequestContext<Name extends MethodName = MethodName> {
  request: IncomingRequest;
  call: Call<Name>;
  responder: Responder;
  /** Set if another node forwarded the request. */
  forwarding?: Forwarding;
  deadline?: Deadline;
  /** Set if the caller gave a session's name. `call` then has the bound session's id instead. */
  binding?: KeyBinding;
}

/** A shard or another node has the request, and replies to the caller directly. */
export const FORWARDED = Symbol('forwarded');

/** The result to reply with, or `FORWARDED`. */
export type Routed = object | typeof FORWARDED;
