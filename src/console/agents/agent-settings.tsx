// An agent's model, effort and approval mode.
import type { AgentFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { Picker } from '../components/picker.js';
import { useActions, useQuery, useApp } from '../state/hooks.js';

type Mode = AgentFacts['approvalMode'];

export const MODES: [Mode, string][] = [
  ['default', 'Ask first'],
  ['auto-edit', 'Allow edits'],
  ['auto', 'Agent decides'],
  ['yolo', 'Allow everything'],
];

export function AgentSettings({ facts }: { facts: AgentFacts }): ReactNode {
  const { overview } = useApp();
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
  const run = useActions();
  const setApproval = (name: string, part: { approvalMode?: Mode; planMode?: boolean }): void =>
    run(name, async (change) => {
      const params = { sessionId, approvalMode, ...part, expectedRevision: approvalRevision };
      overview.note((await change('agent.setApproval', params)).session);
    });
  const { modelId = '', effort = '', revision } = modelSelection;
  const setModel = (name: string, part: { modelId: string } | { effort: string }): void =>
    run(name, async (change) => {
      const params = { sessionId, ...part, expectedRevision: revision };
      overview.note((await change('agent.setModel', params)).session);
    });
  return (
    <>
      {capabilities.modelChange && models.length > 0 && (
        <Picker
          label="Model"
          value={modelId}
          unlisted={modelId || 'Its default model'}
          choices={models.map((each) => [each.modelId, each.label])}
          onPick={(picked, name) => setModel(name, { modelId: picked })}
        />
      )}
      {efforts.length > 0 && (
        <Picker
          label="Effort"
          value={effort}
          unlisted={`${effort || 'Its default'} effort`}
          choices={efforts.map((each) => [each, `${each} effort`])}
          onPick={(picked, name) => setModel(name, { effort: picked })}
        />
      )}
      <Picker
        label="Approvals"
        value={approvalMode}
        unlisted={new Map(MODES).get(approvalMode) ?? approvalMode}
        choices={MODES.filter(([mode]) => offered.includes(mode))}
        onPick={(picked, name) => setApproval(name, { approvalMode: picked })}
      />
      {(capabilities.planMode || planMode) && (
        <label className="check">
          <input
            type="checkbox"
            checked={planMode}
            onChange={({ target }) => setApproval('Plan', { planMode: target.checked })}
          />{' '}
          Plan
        </label>
      )}
    </>
  );
}
