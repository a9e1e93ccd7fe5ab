// The table of handlers for the methods that are about no single session or workspace.
// The compiler reports a method of that kind that is missing here.
import type { CreatingMethod, MethodName, Parsed, SessionMethod } from '../../protocol/methods.js';
import { usingJetStream, type JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { RequestContext } from '../routing/request-context.js';
import type { AbortHandler } from './abort-handler.js';
import type { AgentListings } from './agent-listings.js';
import type { BlobHandler } from './blob-handler.js';
import type { FeedHandler } from './feed-handler.js';
import type { LinkHandlers } from './link-handlers.js';
import type { InboxLister } from './list-inbox.js';
import type { SessionLister } from './list-sessions.js';
import type { NodeAdmin } from './node-handlers.js';
import type { Notifications } from './notifications.js';
import type { TokenHandlers } from './token-handlers.js';
import type { WorkspaceMethod } from './workspace-handlers.js';
import type { WorkspaceLookup } from './workspace-lookup.js';

/** The session methods whose `sessionId` is required. */
type TargetedMethod = {
  [Name in SessionMethod]: undefined extends Parsed<Name>['sessionId'] ? never : Name;
}[SessionMethod];

/** `blob.put` is handled here when it names neither a session nor a workspace. */
export type MainThreadMethod =
  Exclude<MethodName, TargetedMethod | CreatingMethod | WorkspaceMethod> | 'blob.put';

type Handler<Name extends MethodName> = (context: RequestContext<Name>) => Promise<object>;

export type MainThreadHandlers = { [Name in MainThreadMethod]: Handler<Name> };

interface MainThreadHandlersDeps {
  sessionLister: Pick<SessionLister, 'list'>;
  inboxLister: Pick<InboxLister, 'list'>;
  feedHandler: FeedHandler;
  abortHandler: Pick<AbortHandler, 'abort'>;
  agentListings: Pick<AgentListings, 'listActions' | 'listCatalog'>;
  blobHandler: Pick<BlobHandler, 'putOnAllNodes'>;
  workspaceLookup: Pick<WorkspaceLookup, 'list'>;
  tokenHandlers: Pick<TokenHandlers, 'create' | 'list' | 'revoke'>;
  linkHandlers: LinkHandlers;
  nodeAdmin: Pick<NodeAdmin, 'list' | 'setDraining' | 'forget'>;
  notifications: Pick<Notifications, 'list' | 'test'>;
  jetStreamStatus: JetStreamStatus;
}

export function createMainThreadHandlers(deps: MainThreadHandlersDeps): MainThreadHandlers {
  const { sessionLister, feedHandler, abortHandler, agentListings, blobHandler } = deps;
  const { workspaceLookup, tokenHandlers, linkHandlers, nodeAdmin, jetStreamStatus } = deps;
  const needsJetStream =
    <Name extends MethodName>(handler: Handler<Name>): Handler<Name> =>
    (context) =>
      usingJetStream(jetStreamStatus, context.call.method, () => handler(context));
  return {
    'session.list': ({ request, call, responder }) =>
      sessionLister.list(request.owner, call.params, responder),
    'session.feed': needsJetStream<'session.feed'>(({ request, call, responder }) =>
      feedHandler.read(request.owner, call.params, responder),
    ),
    'session.abort': ({ request, call }) => abortHandler.abort(request.owner, call.params),
    'inbox.list': ({ request, call, responder }) =>
      deps.inboxLister.list(request.owner, call.params, responder),

    'agent.catalog': ({ request }) => agentListings.listCatalog(request.owner),
    'agent.actions': ({ request, responder }) =>
      agentListings.listActions(request.owner, responder),
    'blob.put': ({ request, call }) => blobHandler.putOnAllNodes(request, call.params),

    'workspace.list': ({ request, call, responder }) =>
      workspaceLookup.list(request.owner, call.params, responder),

    'token.create': needsJetStream<'token.create'>(({ call }) => tokenHandlers.create(call)),
    'token.list': needsJetStream<'token.list'>(({ call }) => tokenHandlers.list(call.params)),
    'token.revoke': needsJetStream<'token.revoke'>(({ call }) => tokenHandlers.revoke(call.params)),
    'link.create': needsJetStream<'link.create'>(({ request, call }) =>
      linkHandlers.create(request.owner, call.params),
    ),
    'link.revoke': needsJetStream<'link.revoke'>(({ request, call }) =>
      linkHandlers.revoke(request.owner, call.params),
    ),

    'notify.list': () => deps.notifications.list(),
    'notify.test': ({ call }) => deps.notifications.test(call.params),

    'node.list': () => nodeAdmin.list(),
    'node.drain': ({ call, deadline }) => nodeAdmin.setDraining(call.params.node, true, deadline),
    'node.resume': ({ call, deadline }) => nodeAdmin.setDraining(call.params.node, false, deadline),
    'node.forget': needsJetStream<'node.forget'>(({ call }) => nodeAdmin.forget(call.params.node)),
  };
}
