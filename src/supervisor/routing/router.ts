// Takes the `any` path: answers what is about no one session, and hands the rest to a shard or a node.
import type { IncomingRequest, Responder } from '../../bus/commands.js';
import { requireInTime, type Deadline } from '../../bus/deadline.js';
import { EndpointStats } from '../../bus/discovery.js';
import { decodeParams, encode } from '../../protocol/codec.js';
import { codeOf, HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Call, CreatingMethod, Parsed, SessionMethod } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import type { HandledMethod } from '../../session/handler.js';
import { keyOf, type Admission, type Admitted } from './admission.js';
import { checkCall, checkDeadline } from './check-call.js';
import type { SessionLocation } from '../cluster/session-locator.js';
import { forgetNode, listNodes, setDraining } from '../handlers/node-handlers.js';
import { NodeUnavailable, type Forwarding } from '../cluster/peer-calls.js';
import { place } from '../cluster/placement.js';
import type { Member } from '../cluster/roster.js';
import { answerFromCopies } from '../cluster/replica-reader.js';
import { namedCall, type KeyBinding } from './key-bindings.js';
import { answerLinkCall } from '../handlers/link-handlers.js';
import { listSessions } from '../handlers/list-sessions.js';
import { feedEvents, listActions, listCatalog, storeBlob } from '../handlers/agent-listings.js';
import { needingJetStream, type NodeParts } from '../node-parts.js';
import { answerTokenCall } from '../handlers/token-handlers.js';
import { AbortableCalls } from './abortable-calls.js';
import {
  answerWorkspaceCall,
  holderOf,
  isWorkspaceCall,
  listWorkspaces,
  type WorkspaceMethod,
} from '../handlers/workspace-handlers.js';

/** Somebody else answers the caller. */
const HANDED_ON = Symbol('handed on');

type Routed = object | typeof HANDED_ON;

const MAX_REQUESTS = 65_536;

/** An offer, its key's holder, and once more for each if that holder can't take it after all. */
const MAX_HOPS = 4;

/** A request on its way through this node. */
interface Routing<Name extends Call['method'] = Call['method']> {
  request: IncomingRequest;
  call: Call<Name>;
  responder: Responder;
  passage?: Forwarding;
  deadline?: Deadline;
  /** The caller gave a name, and `call` has this session's id in its place. */
  binding?: KeyBinding;
}

function boundTo(routing: Routing<SessionMethod>, binding: KeyBinding): Routing<SessionMethod> {
  const { method, params } = routing.call;
  // Only the value of `sessionId` changes.
  const call = {
    method,
    params: { ...params, sessionId: binding.sessionId },
  } as Call<SessionMethod>;
  return { ...routing, call, binding };
}

function withSessionId(request: IncomingRequest, sessionId: string): IncomingRequest {
  const body = encode({ ...decodeParams(request.body), sessionId }, request.replyTo.encoding);
  return { ...request, body };
}

function isCreating(call: Call): call is Call<CreatingMethod> {
  return call.method === 'terminal.start' || call.method === 'agent.create';
}

export class Router {
  readonly stats = { commands: new EndpointStats(), admin: new EndpointStats() };
  readonly #waiting = new AbortableCalls();
  readonly #open = new Set<Responder>();

  constructor(
    private readonly parts: NodeParts,
    private readonly admission: Admission,
  ) {}

  async take(
    request: IncomingRequest,
    passed?: { call: Call; passage: Forwarding },
  ): Promise<void> {
    const responder = this.parts.bus.responder(request.replyTo);
    const startedAt = performance.now();
    let failure: HoldfastError | undefined;
    try {
      if (this.#open.add(responder).size > MAX_REQUESTS) {
        throw new HoldfastError(
          'capacity_exceeded',
          'The node has too many calls under way. Try again.',
        );
      }
      const call = passed?.call ?? checkCall(request, this.parts.settings);
      const deadline = checkDeadline(request, call, this.parts.presence.instance);
      const passage = passed?.passage;
      const routing = { request, call, responder, passage, deadline, binding: passage?.binding };
      const routed = await this.#route(routing);
      if (routed !== HANDED_ON) responder.succeed(routed);
    } catch (error) {
      responder.fail((failure = this.parts.toError(error)));
    } finally {
      this.#open.delete(responder);
      const stats = request.owner ? this.stats.commands : this.stats.admin;
      if (!passed) stats.count(performance.now() - startedAt, failure?.code);
    }
  }

  /** Throws, for the other node to hear, if it declines an offer. */
  takePassed(request: IncomingRequest, passage: Forwarding): void {
    const { owner } = request;
    const call = checkCall(request, this.parts.settings);
    const mayDecline =
      passage.why === 'offer' && isCreating(call) && !this.admission.knows(owner, keyOf(call));
    const objection = mayDecline && this.admission.objection(owner, call);
    if (objection) throw objection;
    void this.take(request, { call, passage });
  }

  async abortHere(owner: string, requestId?: string, target?: string): Promise<boolean> {
    const { index, shards } = this.parts;
    const sessionId = target && (index.find(owner, target)?.sessionId ?? target);
    const here = this.#waiting.abort(owner, requestId, sessionId);
    // A shard that is restarting has no calls.
    const asked = shards.map((shard) => shard.calls?.ask('abort', owner, requestId, sessionId));
    return here || (await Promise.all(asked)).includes(true);
  }

  /** Has the callers that are still waiting go to another node. */
  turnAway(): void {
    const { node } = this.parts;
    for (const responder of this.#open)
      responder.fail(new HoldfastError('unavailable', `The node ${node} is stopping. Try again.`));
  }

  #route(routing: Routing): Routed | Promise<Routed> {
    const { parts } = this;
    const { request, call, responder } = routing;
    const { owner } = request;
    if (isWorkspaceCall(call)) return this.#toWorkspace({ ...routing, call });
    switch (call.method) {
      case 'token.create':
      case 'token.list':
      case 'token.revoke':
        return answerTokenCall(parts, call);
      case 'link.create':
      case 'link.revoke':
        return answerLinkCall(parts, owner, call);
      case 'node.list':
        return listNodes(parts);
      case 'node.drain':
      case 'node.resume':
        return setDraining(parts, call.params.node, call.method === 'node.drain', routing.deadline);
      case 'node.forget':
        return needingJetStream(parts, call.method, () => forgetNode(parts, call.params.node));
      case 'session.list':
        return listSessions(parts, owner, call.params, responder);
      case 'session.feed':
        return this.#waiting.run(owner, call.params.requestId, undefined, (signal) =>
          feedEvents(parts, owner, call.params, responder, signal),
        );
      case 'session.abort':
        return this.#abort(owner, call.params);
      case 'terminal.start':
      case 'agent.create':
        return this.#start({ ...routing, call });
      case 'workspace.list':
        return listWorkspaces(parts, owner, call.params, responder);
      case 'agent.catalog':
        return listCatalog(parts, owner);
      case 'agent.actions':
        return call.params.sessionId
          ? this.#toSession({ ...routing, call })
          : listActions(parts, owner, responder);
      default: {
        // The types can't say that a call about files, or a blob, has a session here.
        const rest = routing as Routing<SessionMethod>;
        if (rest.call.method !== 'blob.put' || rest.call.params.sessionId)
          return this.#toSession(rest);
        return storeBlob(parts, request, rest.call.params);
      }
    }
  }

  async #toWorkspace(routing: Routing<WorkspaceMethod>): Promise<Routed> {
    const { request, call, responder, passage } = routing;
    const holder = passage ? 'here' : await holderOf(this.parts, request.owner, call);
    requireInTime(routing.deadline);
    return holder === 'here'
      ? answerWorkspaceCall(this.parts, request.owner, call, responder)
      : this.#toOwner(holder, routing);
  }

  async #toOwner(
    member: Member,
    { request, passage, deadline, binding }: Routing,
  ): Promise<typeof HANDED_ON> {
    const hops = this.#hops(passage) + 1;
    const passed = binding ? withSessionId(request, binding.sessionId) : request;
    await this.parts.calls.pass(member, passed, { why: 'owner', hops, binding }, deadline);
    return HANDED_ON;
  }

  #start(routing: Routing<CreatingMethod>): Promise<Routed> {
    const { request, call } = routing;
    const { owner } = request;
    // An abort that comes during the spawn must still end the wait that follows it.
    return this.#waiting.run(owner, call.params.requestId, undefined, async (signal) => {
      const admitted = await this.#admit(routing);
      if (admitted === HANDED_ON) return admitted;
      if ('elsewhere' in admitted) return this.#toNode(admitted.elsewhere, routing);
      const { sessionId, replayed } = admitted;
      // The session exists, so all that is left is to answer.
      const handing = this.#toShard(sessionId, { ...routing, deadline: undefined }, replayed);
      if (signal?.aborted)
        this.parts.shardFor(sessionId).calls?.tell('abort', owner, call.params.requestId);
      return handing;
    });
  }

  async #admit(routing: Routing<CreatingMethod>): Promise<Admitted | typeof HANDED_ON> {
    const { parts, admission } = this;
    const { request, call, passage, deadline } = routing;
    const { owner, body } = request;
    const key = keyOf(call);
    const here = {
      objection: () => (admission.knows(owner, key) ? undefined : admission.objection(owner, call)),
      admit: () =>
        admission
          .admit(owner, call, key, { bytes: body.length, deadline })
          .catch(async (error: unknown) => {
            // A later session here may have the name of the one that this key made elsewhere.
            const repeat = key && codeOf(error) === 'name_taken' && !parts.locator.alone;
            const elsewhere = repeat && (await parts.claims.followKey(owner, key));
            if (elsewhere) return { elsewhere };
            throw error;
          }),
    };
    if (parts.locator.alone || admission.knows(owner, key) || (passage && !here.objection()))
      return here.admit();
    const { workspaceId } = call.params;
    if (workspaceId) {
      const holder = await parts.workspaceLocator.find(owner, { workspaceId });
      return holder === 'here' ? here.admit() : this.#toOwner(holder, routing);
    }
    // This node's claim on the key led here, and is all that is left of that start.
    const moved = passage && key && (await parts.claims.followKey(owner, key));
    if (moved) return { elsewhere: moved };
    const placed = await place(parts, { request, call, deadline, hops: this.#hops(passage) }, here);
    if (!('refusal' in placed)) return 'admitted' in placed ? placed.admitted : HANDED_ON;
    // A repeat is answered also when there is no room for a new session.
    const elsewhere = key && (await parts.claims.followKey(owner, key));
    if (elsewhere) return { elsewhere };
    throw placed.refusal;
  }

  async #toSession(routing: Routing<SessionMethod>): Promise<Routed> {
    const { index, graveyard, locator, bindings } = this.parts;
    const { request, call, passage, binding } = routing;
    const { owner } = request;
    const target = call.params.sessionId ?? '';
    const posthumous = graveyard.answer(owner, call);
    if (posthumous) return posthumous;
    // A start that is under way may come to nothing, and another of that name may be behind it.
    const creating = (): Promise<unknown> | undefined =>
      this.admission.pending.get(index.find(owner, target)?.sessionId ?? '');
    while (creating()) await creating();
    const named = namedCall(owner, call);
    if (named) {
      const here = passage !== undefined || locator.alone;
      const meant = here ? bindings.resolveHere(named) : await bindings.resolveInFleet(named);
      return this.#toSession(boundTo(routing, meant));
    }
    let entry = index.find(owner, target);
    // Another node may have a newer session of that name.
    const certain = entry && (isSessionId(target) || !isFinished(entry.lifecycle));
    if (!certain && !passage && !locator.alone) {
      const where = locator.recall(owner, target) ?? (await locator.find(owner, target));
      if (where !== 'here') return this.#toNode(where, routing);
      while (creating()) await creating();
      entry = index.find(owner, target);
      // What was seen here was a start that lost its claim, so the name's session is elsewhere.
      if (!entry && !isSessionId(target))
        throw new HoldfastError('unavailable', 'That name is being claimed. Try again.');
    }
    // It may have been deleted during any of those waits.
    const late = graveyard.answer(owner, call);
    if (late) return late;
    if (!entry) throw sessionNotFound(target);
    if (binding) bindings.record(binding);
    return this.#toShard(entry.sessionId, routing);
  }

  async #abort(
    owner: string,
    { requestId, sessionId: target }: Parsed<'session.abort'>,
  ): Promise<Routed> {
    const { index, calls, locator } = this.parts;
    const [here, { answers }] = await Promise.all([
      this.abortHere(owner, requestId, target),
      calls.gather('abort', { owner, requestId, target }),
    ]);
    const aborted = here || answers.some(({ value }) => value);
    if (!aborted && target && !index.find(owner, target)) await locator.find(owner, target);
    return { aborted };
  }

  async #toShard(
    sessionId: string,
    { request, call, deadline }: Routing<HandledMethod>,
    replayed?: boolean,
  ): Promise<Routed> {
    const { owner, body, replyTo } = request;
    const routed = { sessionId, owner, call, bytes: body.length, replyTo, deadline, replayed };
    await this.parts.shardFor(sessionId).whenReady(body.length, (calls) => {
      // The shard that was waited for may have found that its predecessor had finished this delete.
      if (call.method === 'session.delete' && !this.parts.index.byId.has(sessionId))
        throw new HoldfastError('unavailable', 'The session is being deleted. Try again.');
      return calls.ask('call', routed);
    });
    return HANDED_ON;
  }

  async #toNode(where: SessionLocation, routing: Routing<HandledMethod>): Promise<Routed> {
    const { parts } = this;
    const { request, call, responder } = routing;
    const { owner } = request;
    const { member, node, sessionId } = where;
    if (member && !member.unreachable) {
      // A node that was slow once is likely to answer, but one that has said goodbye is not.
      if (!member.report.serving) throw new NodeUnavailable(node, 'quiet');
      return this.#toOwner(member, routing);
    }
    return this.#waiting.run(owner, call.params.requestId, sessionId, (signal) =>
      needingJetStream(parts, `A session of the silent node ${node}`, () =>
        answerFromCopies(parts, owner, where, call, {
          responder,
          signal,
          deadline: routing.deadline,
        }),
      ),
    );
  }

  #hops(passage: Forwarding | undefined): number {
    if ((passage?.hops ?? 0) < MAX_HOPS) return passage?.hops ?? 0;
    throw new HoldfastError('unavailable', 'The nodes disagree on which has this call. Try again.');
  }
}
