// Shows an agent's token usage and cost, and how full its context window is.
import type { AgentFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { briefUsage, fullUsage } from './usage.js';

const NEARLY_FULL = 0.85;

export function ContextUse({ facts: { modelContext, usage } }: { facts: AgentFacts }): ReactNode {
  const { inputTokens = 0, contextWindowSize = 0 } = modelContext ?? {};
  return (
    <div className="meters">
      {usage && (
        <span className="session-usage" title={`This session: ${fullUsage(usage)}`}>
          {briefUsage(usage)}
        </span>
      )}
      {contextWindowSize > 0 && (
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
      )}
    </div>
  );
}
