// Takes the `any` path: answers what is about the node, and hands the rest to a shard or a node.
import { listAgents } from '../agent/catalog.js';
import type { Incoming, Responder } from '../bus/commands.js';
import { HoldfastError, sessionNotFound } from '../protocol/errors.js';
import {
  isAdminCall,
  type Call,
  type CreatingMethod,
  type Parsed,
  type SessionMethod,
} from '../protocol/methods.js';
import type { HandledMethod } from '../session/handler.js';
import type { Admission } from './admission.js';
import { checkCall } from './check-call.js';
import { feedEvents, listActions, listNodes, listSessions, storeBlob } from './node-handlers.js';
import type { NodeParts } from './node-parts.js';
import { answerAdmin } from './token-handlers.js';
import { WaitingCalls } from './waiting-calls.js';

/** Somebody else answers the caller. */
const HANDED_ON = Symbol('handed on');

type Routed = object | typeof HANDED_ON;

const MAX_REQUESTS = 65_536;

export class Router {
  readonly #waiting = new WaitingCalls();
  #open = 0;

  constructor(
    private readonly parts: NodeParts,
    private readonly admission: Admission,
  ) {}

  async take(request: Incoming): Promise<void> {
    const responder = this.parts.bus.responder(request.replyTo);
    try {
      if (++this.#open > MAX_REQUESTS) {
        throw new HoldfastError(
          'capacity_exceeded',
          'The node has too many calls under way. Try again.',
        );
      }
      const routed = await this.#route(request, checkCall(request, this.parts.settings), responder);
      if (routed !== HANDED_ON) responder.succeed(routed);
    } catch (error) {
      responder.fail(this.parts.toError(error));
    } finally {
      this.#open--;
    }
  }

  #route(request: Incoming, call: Call, responder: Responder): Routed | Promise<Routed> {
    const { parts } = this;
    const { owner } = request;
    if (isAdminCall(call)) return answerAdmin(parts, call);
    switch (call.method) {
      case 'node.list':
        return listNodes(parts);
      case 'session.list':
        return listSessions(parts, owner, call.params, responder);
      case 'session.feed':
        return this.#waiting.run(owner, call.params.requestId, undefined, (signal) =>
          feedEvents(parts, owner, call.params, responder, signal),
        );
      case 'session.abort':
        return this.#abort(request, call.params);
      case 'terminal.start':
      case 'agent.create':
        return this.#start(request, call);
      case 'agent.catalog':
        return listAgents(parts, owner);
      case 'agent.actions':
        return call.params.sessionId
          ? this.#toSession(request, call)
          : listActions(parts, owner, responder);
      case 'blob.put':
        return call.params.sessionId
          ? this.#toSession(request, call)
          : storeBlob(parts, owner, call.params);
      default:
        return this.#toSession(request, call);
    }
  }

  async #start(request: Incoming, call: Call<CreatingMethod>): Promise<Routed> {
    const { owner, body } = request;
    // An abort that comes during the spawn must still end the wait that follows it.
    return this.#waiting.run(owner, call.params.requestId, undefined, async (signal) => {
      const admitted = await this.admission.admit(owner, call, body.length);
      if ('node' in admitted) return this.#forward(admitted.node, request);
      const { sessionId, replayed } = admitted;
      const handing = this.#toShard(sessionId, request, call, replayed);
      if (signal?.aborted)
        this.parts.shardFor(sessionId).calls?.tell('abort', owner, call.params.requestId);
      return handing;
    });
  }

  async #toSession(request: Incoming, call: Call<SessionMethod>): Promise<Routed> {
    const { index, graveyard } = this.parts;
    const { owner } = request;
    const target = call.params.sessionId ?? '';
    // First, since a repeated delete must not reach a later session of the same name.
    const posthumous = graveyard.answer(owner, call);
    if (posthumous) return posthumous;
    const creating = this.admission.pending.get(index.find(owner, target)?.sessionId ?? '');
    if (creating) await creating;
    const entry = index.find(owner, target);
    return entry ? this.#toShard(entry.sessionId, request, call) : this.#elsewhere(request, target);
  }

  async #abort(
    request: Incoming,
    { requestId, sessionId: target }: Parsed<'session.abort'>,
  ): Promise<Routed> {
    const { index, shards } = this.parts;
    const { owner } = request;
    const sessionId = target && index.find(owner, target)?.sessionId;
    if (target && !sessionId) return this.#elsewhere(request, target);
    const here = this.#waiting.abort(owner, requestId, sessionId);
    // A shard that is restarting has no calls.
    const asked = shards.map((shard) => shard.calls?.ask('abort', owner, requestId, sessionId));
    return { aborted: here || (await Promise.all(asked)).includes(true) };
  }

  async #toShard(
    sessionId: string,
    { owner, body, replyTo }: Incoming,
    call: Call<HandledMethod>,
    replayed?: boolean,
  ): Promise<Routed> {
    const routed = { sessionId, owner, call, bytes: body.length, replyTo, replayed };
    await this.parts.shardFor(sessionId).reach(body.length, (calls) => calls.ask('call', routed));
    return HANDED_ON;
  }

  async #elsewhere(request: Incoming, target: string): Promise<Routed> {
    const { directory, node: here } = this.parts;
    // Without JetStream this node knows only its own sessions.
    const located =
      !request.forwarded && directory.locate(request.owner, target).catch(() => undefined);
    const node = await located;
    if (!node || node === here) throw sessionNotFound(target);
    return this.#forward(node, request);
  }

  #forward(node: string, request: Incoming): Routed {
    if (request.forwarded) {
      throw new HoldfastError(
        'unavailable',
        'The nodes disagree on which has this call. Try again.',
      );
    }
    this.parts.bus.forward(node, request);
    return HANDED_ON;
  }
}
