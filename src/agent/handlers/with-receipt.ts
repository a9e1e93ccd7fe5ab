// Stores a call's effect and its idempotency receipt in one journal entry.
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import type { Step, Steps } from '../core/step.js';

export function withReceipt(
  { steps }: { readonly steps: Steps },
  call: ApplyContext,
  work: (step: Step) => EffectResult | void,
): EffectResult {
  return steps.run((step) => {
    const effect = work(step) ?? {};
    step.addReceipt(call.receipt(effect));
    return effect;
  });
}
