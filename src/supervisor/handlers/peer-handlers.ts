// This node's answers to the others.
import { listAgents } from '../../agent/process/catalog.js';
import { parseDeadline, requireInTime } from '../../bus/deadline.js';
import type { PeerHandler } from '../../bus/peers.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { checkCall } from '../routing/check-call.js';
import { ownPage } from './list-sessions.js';
import { ownActions, storeOwnBlob } from './agent-listings.js';
import type { NodeParts } from '../node-parts.js';
import type { Router } from '../routing/router.js';
import { ownWorkspaces } from './workspace-handlers.js';
import { holds } from '../cluster/workspace-locator.js';
import { sight } from '../cluster/session-locator.js';
import { setOwnDraining } from './node-handlers.js';
import type { PeerProcedures } from '../cluster/peer-calls.js';

/** Room for what goes round a list in a reply. */
const ENVELOPE_BYTES = 256;

/** As many from the start as fit in one message, and at least one. */
function fitting<T>(items: T[], maxPayload: number): T[] {
  let bytes = ENVELOPE_BYTES;
  const over = items.findIndex(
    (item) => (bytes += Buffer.byteLength(JSON.stringify(item)) + 1) > maxPayload,
  );
  return over < 0 ? items : items.slice(0, Math.max(over, 1));
}

export function peerHandler(parts: NodeParts, router: Router): PeerHandler {
  const { presence, peers, settings, node } = parts;
  const requireAwaited = (answerBy: string | undefined): void =>
    requireInTime(answerBy ? parseDeadline(answerBy, presence.instance) : undefined);
  const procedures: PeerProcedures = {
    report: () => presence.report(),
    take({ why, hops, binding, answerBy, ...request }, body) {
      requireAwaited(answerBy);
      router.takePassed({ ...request, body }, { why, hops, binding });
    },
    find: ({ owner, target, idempotencyKey }) => sight(parts, owner, target, idempotencyKey),
    async list({ owner, params }) {
      const page = await ownPage(parts, owner, params);
      const sessions = fitting(page.sessions, peers.maxPayload);
      const { createdAt = 0, sessionId = '' } = sessions.at(-1) ?? {};
      return sessions.length < page.sessions.length
        ? { sessions, through: { createdAt, sessionId } }
        : page;
    },
    catalog: ({ owner }) => listAgents(parts, owner),
    async actions({ owner }) {
      const all = await ownActions(parts, owner);
      const actions = fitting(all, peers.maxPayload);
      return { actions, truncated: actions.length < all.length };
    },
    abort: ({ owner, requestId, target }) => router.abortHere(owner, requestId, target),
    putBlob({ owner }, body) {
      const { params } = checkCall({ owner, method: 'blob.put', body }, settings);
      // They have been parsed as that method's.
      return storeOwnBlob(parts, owner, params as Parsed<'blob.put'>);
    },
    holds: ({ owner, ...sought }) => holds(parts, owner, sought),
    workspaces({ owner, page }) {
      const all = ownWorkspaces(parts, owner, page);
      const workspaces = fitting(all, peers.maxPayload);
      return { workspaces, truncated: workspaces.length < all.length };
    },
    setDraining({ draining, answerBy }) {
      requireAwaited(answerBy);
      return setOwnDraining(parts, draining);
    },
  };
  return (name, args, body) => {
    if (!Object.hasOwn(procedures, name))
      throw new HoldfastError(
        'unsupported',
        `The node ${node} does not know ${quote(name)}. Upgrade it.`,
      );
    if (!presence.serving && name !== 'report')
      throw new HoldfastError('unavailable', `The node ${node} is restarting. Try again.`, {
        node,
      });
    // Only other nodes may publish on this subject, and their types allow only these.
    return procedures[name as keyof PeerProcedures](args as never, body);
  };
}
