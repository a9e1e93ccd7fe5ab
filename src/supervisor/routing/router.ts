// Receives every request that is not sent directly to a session: validates it, picks its route, and
// replies.
import type { CommandBus, IncomingRequest, Responder } from '../../bus/commands.js';
import { requireInTime } from '../../bus/deadline.js';
import { EndpointStats } from '../../bus/discovery.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError } from '../../protocol/errors.js';
import {
  isSessionMethod,
  type Call,
  type CreatingMethod,
  type SessionMethod,
} from '../../protocol/methods.js';
import type { NodeIdentity } from '../cluster/node-identity.js';
import type { Forwarding } from '../cluster/peer-protocol.js';
import type { MainThreadHandlers, MainThreadMethod } from '../handlers/main-thread-handlers.js';
import {
  isWorkspaceCall,
  type WorkspaceHandlers,
  type WorkspaceMethod,
} from '../handlers/workspace-handlers.js';
import { checkCall, checkDeadline } from './check-call.js';
import type { Forwarder } from './forwarder.js';
import { tooManyCalls } from './protocol-error.js';
import { FORWARDED, type RequestContext, type Routed } from './request-context.js';
import type { SessionRouter } from './session-router.js';
import type { StartRouter } from './start-router.js';

const MAX_OPEN_REQUESTS = 65_536;

function isStartCall(call: Call): call is Call<CreatingMethod> {
  return call.method === 'terminal.start' || call.method === 'agent.create';
}

function isSessionCall(call: Call): call is Call<SessionMethod> {
  return isSessionMethod(call.method) && Object(call.params).sessionId !== undefined;
}

interface RouterDeps {
  identity: NodeIdentity;
  settings: Settings;
  bus: Pick<CommandBus, 'responder'>;
  sessionRouter: Pick<SessionRouter, 'route'>;
  startRouter: Pick<StartRouter, 'route' | 'localRejection'>;
  workspaceHandlers: Pick<WorkspaceHandlers, 'locate' | 'handle'>;
  mainThreadHandlers: MainThreadHandlers;
  forwarder: Pick<Forwarder, 'toMember'>;
  toError(error: unknown): HoldfastError;
}

export class Router {
  readonly stats = { commands: new EndpointStats(), admin: new EndpointStats() };
  readonly #open = new Set<Responder>();

  constructor(private readonly deps: RouterDeps) {}

  /** Never rejects: an error is sent to the caller. */
  async receive(
    request: IncomingRequest,
    forwarded?: { call: Call; forwarding: Forwarding },
  ): Promise<void> {
    const { bus, settings, identity } = this.deps;
    const responder = bus.responder(request.replyTo);
    const startedAt = performance.now();
    let failure: HoldfastError | undefined;
    try {
      if (this.#open.add(responder).size > MAX_OPEN_REQUESTS) throw tooManyCalls();
      const call = forwarded?.call ?? checkCall(request, settings);
      const deadline = checkDeadline(request, call, identity.instance);
      const forwarding = forwarded?.forwarding;
      const binding = forwarding?.binding;
      const routed = await this.#route({ request, call, responder, forwarding, deadline, binding });
      if (routed !== FORWARDED) responder.succeed(routed);
    } catch (error) {
      failure = this.deps.toError(error);
      responder.fail(failure);
    } finally {
      this.#open.delete(responder);
      const stats = request.owner ? this.stats.commands : this.stats.admin;
      if (!forwarded) stats.count(performance.now() - startedAt, failure?.code);
    }
  }

  /**
   * Accepts a request from another node. Throws to decline an offer, so that the sender tries
   * elsewhere.
   */
  receiveForwarded(request: IncomingRequest, forwarding: Forwarding): void {
    const call = checkCall(request, this.deps.settings);
    if (forwarding.why === 'offer' && isStartCall(call)) {
      const rejection = this.deps.startRouter.localRejection(request.owner, call);
      if (rejection) throw rejection;
    }
    void this.receive(request, { call, forwarding });
  }

  /** Fails the requests that are still open, so that their callers retry on another node. */
  failOpenRequests(): void {
    const message = `The node ${this.deps.identity.node} is stopping. Try again.`;
    for (const responder of this.#open) responder.fail(new HoldfastError('unavailable', message));
  }

  #route(context: RequestContext): Promise<Routed> {
    const { sessionRouter, startRouter, mainThreadHandlers } = this.deps;
    const { call } = context;
    if (isSessionCall(call)) return sessionRouter.route({ ...context, call });
    // `isSessionCall` narrows too far: a session method may also be called without a session.
    const untargeted: Call = context.call;
    if (isStartCall(untargeted)) return startRouter.route({ ...context, call: untargeted });
    if (isWorkspaceCall(untargeted))
      return this.#routeToWorkspace({ ...context, call: untargeted });
    // Only main-thread methods are left, and the compiler cannot match each handler with its own
    // context.
    return mainThreadHandlers[untargeted.method as MainThreadMethod](context as never);
  }

  async #routeToWorkspace(context: RequestContext<WorkspaceMethod>): Promise<Routed> {
    const { workspaceHandlers, forwarder } = this.deps;
    const { request, call, responder, forwarding, deadline } = context;
    const node = forwarding ? 'here' : await workspaceHandlers.locate(request.owner, call);
    requireInTime(deadline);
    return node === 'here'
      ? workspaceHandlers.handle(request.owner, call, responder)
      : forwarder.toMember(node, context);
  }
}
