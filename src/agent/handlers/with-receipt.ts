// Stores a call's effect and its idempotency receipt in one journal entry.
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import type { AgentSession } from '../agent-session.js';
import type { Step } from '../core/step.js';

export function withReceipt(
  session: AgentSession,
  call: ApplyContext,
  work: (step: Step) => EffectResult | void,
): EffectResult {
  return session.step((step) => {
    const proof = work(step) ?? {};
    step.addReceipt(call.receipt(proof));
    return proof;
  });
}
