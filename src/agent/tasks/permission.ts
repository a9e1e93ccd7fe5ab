// Checks a call to Holdfast's own tools against the agent's policy, and waits for a person's approval
// if needed.
import { HoldfastError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { useGrant } from '../approvals/actions.js';
import { requestOwnToolApproval } from '../approvals/permission-requests.js';
import type { AgentSession } from '../agent-session.js';
import type { PermissionRequest } from '../policy/own-tool-requests.js';
import { decideWithAncestors } from '../policy/lineage.js';
import type { ActionRecord } from '../core/state.js';

/** Shorter than an agent's tool timeout, so that the agent learns why it has to wait. */
const WAIT_MS = 40_000;

const DENIALS = {
  rule: 'A rule of this session denies that.',
  mode: 'That is not allowed in plan mode.',
};

/** The input that the approver sees. */
function inputOf({ idempotencyKey: _, caller: __, ...params }: Record<string, unknown>): object {
  return params.secret ? { ...params, text: '(secret)', paste: undefined } : params;
}

export async function requirePermission(
  session: AgentSession,
  deed: PermissionRequest | undefined,
  { params }: Call,
  given: Record<string, unknown>,
  signal: AbortSignal,
): Promise<void> {
  // Idempotency keys are scoped to a session, so this identifies one call across its retries.
  const user = `${params.idempotencyKey} ${String(given.sessionId)}`;
  const deadline = steadyNow() + WAIT_MS;
  while (deed) {
    const decision = decideWithAncestors(session, session.stored.policy, [deed.subject]);
    if (decision?.optionId === 'deny') throw new HoldfastError('forbidden', DENIALS[decision.by]);
    const grant = session.journal.table('grants').get(deed.key);
    if (grant && !grant.usedBy) return session.step((step) => useGrant(step, deed.key, user));
    if (decision || grant?.usedBy === user) return;

    const actionId = session.step((step) => requestOwnToolApproval(step, deed, inputOf(given)));
    if (!actionId)
      throw new HoldfastError(
        'forbidden',
        'That needs an approval, which can be asked for only during a turn.',
      );
    const look = (): ActionRecord | undefined => session.journal.table('actions').get(actionId);
    while (look()?.request)
      if (!(await session.transitioned.wait(deadline - steadyNow(), signal)))
        throw new HoldfastError(
          'forbidden',
          'A person has yet to approve that, and nothing was done. Make the same call again to go on waiting.',
        );
    if (!['allow', 'always'].includes(look()?.action.optionId ?? ''))
      throw new HoldfastError('forbidden', 'That was not approved.');
  }
}
