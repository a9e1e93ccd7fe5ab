// Lists the agents that were given the same task.
import type { AgentFacts } from 'holdfast/browser';
import { useCallback } from 'react';
import { useFollowed, type Load } from '../files/follow.js';
import { useApp } from '../state/hooks.js';

export function agentLabel({ name, agentId }: AgentFacts): string {
  return name ?? agentId;
}

export function useComparison(
  comparisonId: string | undefined,
): ReturnType<typeof useFollowed<AgentFacts[]>> {
  const { client } = useApp();
  const load = useCallback<Load<AgentFacts[]>>(
    (_, signal) => client.comparison(comparisonId ?? '', { signal }),
    [client, comparisonId],
  );
  return useFollowed(comparisonId ? load : undefined, { polls: false });
}
