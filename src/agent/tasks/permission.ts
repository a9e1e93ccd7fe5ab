// Checks a call to Holdfast's own tools against the agent's policy, and
// waits for a person's approval if needed.
import { HoldfastError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { useGrant } from '../approvals/actions.js';
import { requestOwnToolApproval } from '../approvals/permission-requests.js';
import type { AgentContext } from '../core/context.js';
import type { ActionRecord } from '../core/state.js';
import type { Steps } from '../core/step.js';
import type { PermissionRequest } from '../policy/decide.js';
import { decideWithAncestors } from '../policy/lineage.js';

/** Shorter than an agent's tool timeout, so that the agent learns why it has to wait. */
const WAIT_MS = 40_000;

const DENIALS = {
  rule: 'A rule of this session denies this call.',
  mode: 'This call is not allowed in plan mode.',
};

interface PermissionDeps {
  readonly agent: AgentContext;
  readonly steps: Steps;
}

/** The input that the approver sees. */
function inputOf({ idempotencyKey: _, caller: __, ...params }: Record<string, unknown>): object {
  return params.secret ? { ...params, text: '(secret)', paste: undefined } : params;
}

/** Resolves once the call may proceed, at once if there is no `request`. Throws `forbidden` otherwise. */
export async function requirePermission(
  { agent, steps }: PermissionDeps,
  request: PermissionRequest | undefined,
  { params }: Call,
  rawParams: Record<string, unknown>,
  signal: AbortSignal,
): Promise<void> {
  // Idempotency keys are scoped to a session, so this identifies one call across its retries.
  const callId = `${params.idempotencyKey} ${String(rawParams.sessionId)}`;
  const { store } = agent;
  const deadline = steadyNow() + WAIT_MS;
  // After an approval, the next round finds the grant and uses it.
  while (request) {
    const decision = decideWithAncestors(agent, store.state.policy, [request.subject]);
    if (decision?.optionId === 'deny') throw new HoldfastError('forbidden', DENIALS[decision.by]);
    const grant = store.journal.table('grants').get(request.key);
    if (grant && !grant.usedBy) return steps.run((step) => useGrant(step, request.key, callId));
    if (decision || grant?.usedBy === callId) return;

    const actionId = steps.run((step) => requestOwnToolApproval(step, request, inputOf(rawParams)));
    if (!actionId)
      throw new HoldfastError(
        'forbidden',
        'This call needs an approval, which can be requested only during a turn.',
      );
    const currentRecord = (): ActionRecord | undefined =>
      store.journal.table('actions').get(actionId);
    while (currentRecord()?.request)
      if (!(await store.transitioned.wait(deadline - steadyNow(), signal)))
        throw new HoldfastError(
          'forbidden',
          'This call is still waiting for a person to approve it, and has had no effect. Repeat the call to keep waiting.',
        );
    if (!['allow', 'always'].includes(currentRecord()?.action.optionId ?? ''))
      throw new HoldfastError('forbidden', 'This call was not approved.');
  }
}
