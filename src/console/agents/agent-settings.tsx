// An agent's model, effort and approval mode.
import type { AgentFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { useAction, useQuery, useVisit } from '../state/visit.js';

type Mode = AgentFacts['approvalMode'];

export const MODES: [Mode, string][] = [
  ['default', 'Ask first'],
  ['auto-edit', 'Allow edits'],
  ['auto', 'Agent decides'],
  ['yolo', 'Allow everything'],
];

export function AgentSettings({ facts }: { facts: AgentFacts }): ReactNode {
  const { client, overview } = useVisit();
  const {
    sessionId,
    modelSelection,
    approvalMode,
    planMode,
    approvalRevision,
    capabilities,
    runtimeReady,
    activeTurnId,
  } = facts;
  // A model's levels of effort are known once a turn has used it.
  const { models = [], efforts = [] } =
    useQuery('agent.models', { sessionId, peek: true }, `${runtimeReady} ${activeTurnId}`).data ??
    {};
  const offered = useQuery('agent.approval', { sessionId }, runtimeReady).data
    ?.availableApprovalModes ?? [approvalMode];
  const [run] = useAction();
  const change = (call: () => Promise<{ session: AgentFacts }>): void =>
    run(async () => overview.note((await call()).session));
  const setApproval = (part: { approvalMode?: Mode; planMode?: boolean }): void =>
    change(() =>
      client.call('agent.setApproval', {
        sessionId,
        approvalMode,
        ...part,
        expectedRevision: approvalRevision,
      }),
    );
  const { modelId = '', effort = '', revision } = modelSelection;
  const setModel = (part: { modelId: string } | { effort: string }): void =>
    change(() => client.call('agent.setModel', { sessionId, ...part, expectedRevision: revision }));
  return (
    <>
      {capabilities.modelChange && models.length > 0 && (
        <select
          aria-label="Model"
          value={modelId}
          onChange={({ target }) => setModel({ modelId: target.value })}
        >
          {!models.some((each) => each.modelId === modelId) && (
            <option value={modelId} disabled>
              {modelId || 'Its default model'}
            </option>
          )}
          {models.map((each) => (
            <option key={each.modelId} value={each.modelId}>
              {each.label}
            </option>
          ))}
        </select>
      )}
      {efforts.length > 0 && (
        <select
          aria-label="Effort"
          value={effort}
          onChange={({ target }) => setModel({ effort: target.value })}
        >
          {!efforts.includes(effort) && (
            <option value={effort} disabled>
              {effort || 'Its default'} effort
            </option>
          )}
          {efforts.map((each) => (
            <option key={each} value={each}>
              {each} effort
            </option>
          ))}
        </select>
      )}
      <select
        aria-label="Approvals"
        value={approvalMode}
        onChange={({ target }) =>
          setApproval({
            approvalMode: offered.find((mode) => mode === target.value) ?? approvalMode,
          })
        }
      >
        {MODES.map(
          ([mode, label]) =>
            offered.includes(mode) && (
              <option key={mode} value={mode}>
                {label}
              </option>
            ),
        )}
      </select>
      {(capabilities.planMode || planMode) && (
        <label className="check">
          <input
            type="checkbox"
            checked={planMode}
            onChange={({ target }) => setApproval({ planMode: target.checked })}
          />{' '}
          Plan
        </label>
      )}
    </>
  );
}
