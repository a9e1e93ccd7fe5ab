// Handles the requests that other nodes send to this one. cluster/peer-protocol.ts defines them.
import { parseDeadline, requireInTime } from '../../bus/deadline.js';
import type { PeerHandler, Peers } from '../../bus/peers.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { NodeIdentity } from '../cluster/node-identity.js';
import type { PeerProcedures } from '../cluster/peer-protocol.js';
import type { Presence } from '../cluster/presence.js';
import type { SessionLocator } from '../cluster/session-locator.js';
import { checkCall } from '../routing/check-call.js';
import type { Router } from '../routing/router.js';
import type { AbortHandler } from './abort-handler.js';
import type { AgentListings } from './agent-listings.js';
import type { BlobHandler } from './blob-handler.js';
import type { InboxLister } from './list-inbox.js';
import type { SessionLister } from './list-sessions.js';
import type { WorkspaceLookup } from './workspace-lookup.js';
import type { NodeAdmin } from './node-handlers.js';
import type { Notifications } from './notifications.js';

/** Room for the parts of a reply that surround its list. */
const ENVELOPE_BYTES = 256;

/** Returns as many leading items as fit in one message, and at least one. */
function truncateToFit<T>(items: T[], maxPayload: number): T[] {
  let bytes = ENVELOPE_BYTES;
  const firstOver = items.findIndex(
    (item) => (bytes += Buffer.byteLength(JSON.stringify(item)) + 1) > maxPayload,
  );
  return firstOver < 0 ? items : items.slice(0, Math.max(firstOver, 1));
}

interface PeerHandlerDeps {
  identity: NodeIdentity;
  settings: Settings;
  peers: Pick<Peers, 'maxPayload'>;
  presence: Pick<Presence, 'report' | 'serving'>;
  router: Pick<Router, 'receiveForwarded'>;
  locator: Pick<SessionLocator, 'matchLocally'>;
  sessionLister: Pick<SessionLister, 'localPage'>;
  inboxLister: Pick<InboxLister, 'localPage'>;
  agentListings: Pick<AgentListings, 'localActions'>;
  abortHandler: Pick<AbortHandler, 'abortLocally'>;
  blobHandler: Pick<BlobHandler, 'putLocally'>;
  workspaceLookup: Pick<WorkspaceLookup, 'isLocal' | 'listLocal'>;
  nodeAdmin: Pick<NodeAdmin, 'setDrainingLocally'>;
  notifications: Pick<Notifications, 'localStatus' | 'testLocally'>;
  localCatalog(owner: string): Result<'agent.catalog'>;
}

export function createPeerHandler(deps: PeerHandlerDeps): PeerHandler {
  const { presence, peers, settings } = deps;
  const { node, instance } = deps.identity;
  const requireSenderWaiting = (answerBy: string | undefined): void =>
    requireInTime(answerBy ? parseDeadline(answerBy, instance) : undefined);

  const procedures: PeerProcedures = {
    report: () => presence.report(),
    take({ why, hops, binding, answerBy, ...request }, body) {
      requireSenderWaiting(answerBy);
      deps.router.receiveForwarded({ ...request, body }, { why, hops, binding });
    },
    find: ({ owner, target, idempotencyKey }) =>
      deps.locator.matchLocally(owner, target, idempotencyKey),
    async list({ owner, params }) {
      const page = await deps.sessionLister.localPage(owner, params);
      const sessions = truncateToFit(page.sessions, peers.maxPayload);
      const last = sessions.at(-1);
      if (!last || sessions.length === page.sessions.length) return page;
      return { sessions, through: { createdAt: last.createdAt, sessionId: last.sessionId } };
    },
    catalog: ({ owner }) => deps.localCatalog(owner),
    async actions({ owner }) {
      const all = await deps.agentListings.localActions(owner);
      const actions = truncateToFit(all, peers.maxPayload);
      return { actions, truncated: actions.length < all.length };
    },
    async inbox({ owner, filter }) {
      const { items, counts } = await deps.inboxLister.localPage(owner, filter);
      return { items: truncateToFit(items, peers.maxPayload), counts };
    },
    abort: ({ owner, requestId, target }) =>
      deps.abortHandler.abortLocally(owner, requestId, target),
    putBlob({ owner }, body) {
      const { params } = checkCall({ owner, method: 'blob.put', body }, settings);
      // `checkCall` parsed them with this method's schema.
      return deps.blobHandler.putLocally(owner, params as Parsed<'blob.put'>);
    },
    holds: ({ owner, ...query }) => deps.workspaceLookup.isLocal(owner, query),
    workspaces({ owner, page }) {
      const all = deps.workspaceLookup.listLocal(owner, page);
      const workspaces = truncateToFit(all, peers.maxPayload);
      return { workspaces, truncated: workspaces.length < all.length };
    },
    notifyStatus: () => deps.notifications.localStatus,
    notifyTest: ({ entryId, key }) => deps.notifications.testLocally(entryId, key),
    setDraining({ draining, answerBy }) {
      requireSenderWaiting(answerBy);
      return deps.nodeAdmin.setDrainingLocally(draining);
    },
  };

  return (name, args, body) => {
    if (!Object.hasOwn(procedures, name))
      throw new HoldfastError(
        'unsupported',
        `The node ${node} runs an older version that does not support ${quote(name)}. Upgrade it.`,
      );
    if (!presence.serving && name !== 'report')
      throw new HoldfastError('unavailable', `The node ${node} is restarting. Try again.`, {
        node,
      });
    // Only supervisors may publish on this subject, and they send the arguments that the types
    // require.
    return procedures[name as keyof PeerProcedures](args as never, body);
  };
}
