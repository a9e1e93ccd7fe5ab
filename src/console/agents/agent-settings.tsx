// The pickers for an agent's model, effort, approval mode and plan mode.
import type { AgentFacts } from 'holdfast/browser';
import { useState, type ReactNode } from 'react';
import { Picker } from '../components/picker.js';
import { Problem } from '../components/states.js';
import { performAction, type ActionWork } from '../state/actions.js';
import { messageOf } from '../state/errors.js';
import { useQuery, useApp } from '../state/hooks.js';

type Mode = AgentFacts['approvalMode'];

export const MODES: [Mode, string][] = [
  ['default', 'Ask first'],
  ['auto-edit', 'Allow edits'],
  ['auto', 'Agent decides'],
  ['yolo', 'Allow everything'],
];

export function AgentSettings({ facts }: { facts: AgentFacts }): ReactNode {
  const app = useApp();
  const { overview } = app;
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
  // A model's effort levels are known only after a turn has used it, so each turn refetches them.
  const { models = [], efforts = [] } =
    useQuery('agent.models', { sessionId, peek: true }, `${runtimeReady} ${activeTurnId}`).data ??
    {};
  const offered = useQuery('agent.approval', { sessionId }, runtimeReady).data
    ?.availableApprovalModes ?? [approvalMode];
  const [problem, setProblem] = useState<{ text: string; turnId?: string }>();
  // Changes of different settings may overlap, which `useAction` would not allow.
  const run = (name: string, work: ActionWork): void => {
    setProblem(undefined);
    performAction(app, name, work).catch((error: unknown) =>
      setProblem({ text: `“${name}” was not applied. ${messageOf(error)}`, turnId: activeTurnId }),
    );
  };
  const setApproval = (name: string, part: { approvalMode?: Mode; planMode?: boolean }): void =>
    run(name, async (mutate) => {
      const params = { sessionId, approvalMode, ...part, expectedRevision: approvalRevision };
      overview.note((await mutate('agent.setApproval', params)).session);
    });
  const { modelId = '', effort = '', revision } = modelSelection;
  const setModel = (name: string, part: { modelId: string } | { effort: string }): void =>
    run(name, async (mutate) => {
      const params = { sessionId, ...part, expectedRevision: revision };
      overview.note((await mutate('agent.setModel', params)).session);
    });
  return (
    <>
      <div className="agent-settings">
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
      </div>
      {problem && problem.turnId === activeTurnId && <Problem>{problem.text}</Problem>}
    </>
  );
}
