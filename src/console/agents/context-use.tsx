// How full an agent's context is.
import type { AgentFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';

const NEARLY_FULL = 0.85;

export function ContextUse({ facts: { modelContext } }: { facts: AgentFacts }): ReactNode {
  if (!modelContext?.contextWindowSize) return null;
  const { inputTokens, contextWindowSize } = modelContext;
  return (
    <span
      className="context-use"
      title={`${inputTokens.toLocaleString('en')} of ${contextWindowSize.toLocaleString('en')} tokens`}
    >
      <progress
        className={inputTokens > NEARLY_FULL * contextWindowSize ? 'full' : undefined}
        aria-label="Context use"
        value={inputTokens}
        max={contextWindowSize}
      />
      {Math.round((100 * inputTokens) / contextWindowSize)}%
      <span className="wide-only"> of context</span>
    </span>
  );
}
