// Builds the agent-specific part of a session's facts.
import type { Recovery } from '../../protocol/agent.js';
import { CURRENT_COMMAND_LENGTH } from '../../protocol/defaults.js';
import type { SessionMethod } from '../../protocol/methods.js';
import type { AgentFacts, CommonFacts } from '../../protocol/session.js';
import { toDate } from '../../system/clock.js';
import { headOf } from '../../system/truncate-text.js';
import { openActions } from '../approvals/actions.js';
import type { AgentContext } from '../core/context.js';
import { activeTurnIdOf, isOpen, phaseOf } from '../core/status.js';
import type { StoreView } from '../core/store.js';
import { modesOf } from '../policy/enforcement.js';
import { mayHaveChildAgents } from '../tasks/children.js';
import { waitingIn } from '../turn/queue.js';
import { turnAccepts } from '../turn/turn-chart.js';

export interface FactsDeps {
  readonly store: StoreView;
  readonly agent: AgentContext;
  readonly runner: { readonly kept?: { readonly attached: boolean } };
  readonly nextActions: SessionMethod[];
}

/** Whether the agent can take another turn after a failure, and what the caller can do about it. */
export function recoveryOf(
  session: FactsDeps,
  nextActions: string[] = session.nextActions,
): Recovery {
  const { runtime, turn, peer } = session.store.state;
  const { kept } = session.runner;
  const keeperUnreachable = runtime.value === 'ready' && !kept?.attached;
  const states: [boolean, Recovery['state']][] = [
    [runtime.value === 'stuck', 'operator_required'],
    [runtime.value === 'stopping', 'cleanup_pending'],
    [keeperUnreachable, 'awaiting_evidence'],
    [runtime.value === 'starting' && peer.prompted, 'recovering'],
  ];
  const state = states.find(([applies]) => applies)?.[1] ?? 'ready';
  const reasons: Partial<Record<Recovery['state'], string>> = {
    operator_required: 'processes_survived',
    awaiting_evidence: 'keeper_silent',
  };
  const failure = runtime.context.failure ?? turn.context.failure;
  const suggested = [
    'agent.prompt',
    'session.close',
    ...(state === 'ready' ? [] : ['agent.recheck']),
  ];
  return {
    state,
    reasonCode: reasons[state] ?? failure?.code,
    turnId: turn.context.turnId,
    nextTurnAllowed: nextActions.includes('agent.prompt'),
    actions: suggested.filter((method) => nextActions.includes(method)),
  };
}

function capabilitiesOf(session: FactsDeps, nextActions: string[]): AgentFacts['capabilities'] {
  const can = (method: string): boolean => nextActions.includes(method);
  const { models, images = false, compressWith } = session.agent.likelyOffer;
  return {
    canSend: can('agent.prompt'),
    canCancel: can('agent.cancel') && turnAccepts(session.store.state, 'agent.cancel'),
    canRename: can('session.rename'),
    sessionClose: can('session.close'),
    sessionArchive: can('session.archive'),
    sessionUnarchive: can('session.unarchive'),
    sessionDelete: can('session.delete'),
    actions: can('agent.respond'),
    queue: can('agent.queue'),
    artifacts: can('agent.toolResult'),
    modelChange:
      can('agent.setModel') && (models ? models.length > 0 : session.agent.adapter !== undefined),
    contextCompression: can('agent.compress') && compressWith !== undefined,
    approvalModeChange: can('agent.setApproval'),
    planMode: can('agent.setApproval') && modesOf(session.agent).plan !== undefined,
    inputAttachments: can('agent.queue'),
    imageAttachments: can('agent.queue') && images,
    childAgents: isOpen(session.store) && mayHaveChildAgents(session.agent),
    tasks: can('task.list'),
    workspaceTurns: can('agent.queue') && session.store.description.binding !== undefined,
    mcpManagement: can('agent.manageMcp'),
    extensions: can('agent.applyExtensions'),
  };
}

/** Describes the newest tool call that has not ended: its command, or else its title. */
export function runningToolOf({ journal, finished }: StoreView): string | undefined {
  const tool = finished ? undefined : [...journal.table('tools').values()].at(-1);
  return tool && headOf(tool.command || tool.title || tool.toolName, CURRENT_COMMAND_LENGTH);
}

export function agentOnlyFacts(
  session: FactsDeps,
  nextActions: string[],
): Omit<AgentFacts, keyof CommonFacts> {
  const { state, journal, finished } = session.store;
  const { turn, runtime, policy } = state;
  const { value, context } = runtime;
  const recovery = recoveryOf(session, nextActions);
  const stoppedState = context.failure || value === 'stuck' ? 'failed' : 'unknown';
  return {
    agentId: session.agent.setup.agentId,
    phase: phaseOf(state),
    activeTurnId: activeTurnIdOf(state),
    runtimeState: value === 'starting' || value === 'ready' ? value : stoppedState,
    runtimeReady: value === 'ready',
    waitingForProcess: state.queued?.full || undefined,
    admittedAt: toDate(state.admittedAt),
    updatedAt: toDate(state.updatedAt),
    openActions: openActions(journal.table('actions')).length,
    queuedFollowUps: (!finished && waitingIn(journal.table('queue')).length) || undefined,
    maxPromptBytes: session.agent.settings['limits.prompt'],
    approvalMode: policy.mode,
    approvalRevision: state.approvalRevision,
    planMode: policy.planMode,
    modelSelection: {
      ...state.modelSelection,
      modelId: state.modelSelection.modelId ?? state.peer.model,
      effort: state.modelSelection.effort ?? state.peer.options?.[state.offer?.effortOption ?? ''],
    },
    stopReason: journal.table('turns').get(turn.context.turnId ?? '')?.ending?.stopReason,
    usage: state.usage,
    todos: state.todos,
    trusted: state.trusted,
    modelContext: state.modelContext,
    compactionRevision: state.compactionRevision,
    failure: phaseOf(state) === 'failed' ? turn.context.failure : context.failure,
    recovery: recovery.state === 'ready' ? undefined : recovery,
    setup: state.setup && { state: state.setup.state, taskId: state.setup.taskId },
    capabilities: capabilitiesOf(session, nextActions),
  };
}
