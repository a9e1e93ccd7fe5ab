// Builds the agent-specific part of a session's facts.
import type { Recovery } from '../../protocol/agent.js';
import type { AgentFacts, CommonFacts } from '../../protocol/session.js';
import { toDate } from '../../system/clock.js';
import { openActions } from '../approvals/actions.js';
import type { AgentSession } from '../agent-session.js';
import { phaseOf, turnAccepts } from '../turn/charts.js';
import { modesOf } from '../policy/enforcement.js';
import { mayHaveChildAgents } from '../tasks/children.js';

export function recoveryOf(
  session: AgentSession,
  nextActions: string[] = session.nextActions,
): Recovery {
  const { runtime, turn, peer } = session.stored;
  const { kept } = session.runner;
  const unheard = runtime.value === 'ready' && !kept?.attached;
  const states: [boolean, Recovery['state']][] = [
    [runtime.value === 'stuck', 'operator_required'],
    [runtime.value === 'stopping', 'cleanup_pending'],
    [unheard, 'awaiting_evidence'],
    [runtime.value === 'starting' && peer.prompted, 'recovering'],
  ];
  const state = states.find(([holds]) => holds)?.[1] ?? 'ready';
  const reasons = { operator_required: 'processes_survived', awaiting_evidence: 'keeper_silent' };
  const failure = runtime.context.failure ?? turn.context.failure;
  const onward = ['agent.prompt', 'session.close', ...(state === 'ready' ? [] : ['agent.recheck'])];
  return {
    state,
    reasonCode: Object(reasons)[state] ?? failure?.code,
    turnId: turn.context.turnId,
    nextTurnAllowed: nextActions.includes('agent.prompt'),
    actions: onward.filter((method) => nextActions.includes(method)),
  };
}

function capabilitiesOf(session: AgentSession, nextActions: string[]): AgentFacts['capabilities'] {
  const can = (method: string): boolean => nextActions.includes(method);
  const { models, images = false, compressWith } = session.likelyOffer;
  return {
    canSend: can('agent.prompt'),
    canCancel: can('agent.cancel') && turnAccepts(session.stored, 'agent.cancel'),
    canRename: can('session.rename'),
    sessionClose: can('session.close'),
    sessionArchive: can('session.archive'),
    sessionUnarchive: can('session.unarchive'),
    sessionDelete: can('session.delete'),
    actions: can('agent.respond'),
    queue: can('agent.queue'),
    artifacts: can('agent.toolResult'),
    modelChange:
      can('agent.setModel') && (models ? models.length > 0 : session.adapter !== undefined),
    contextCompression: can('agent.compress') && compressWith !== undefined,
    approvalModeChange: can('agent.setApproval'),
    planMode: can('agent.setApproval') && modesOf(session).plan !== undefined,
    inputAttachments: can('agent.queue'),
    imageAttachments: can('agent.queue') && images,
    childAgents: session.open && mayHaveChildAgents(session),
    tasks: can('task.list'),
    workspaceTurns: can('agent.queue') && session.description.binding !== undefined,
    mcpManagement: can('agent.manageMcp'),
    extensions: can('agent.applyExtensions'),
  };
}

export function agentOnlyFacts(
  session: AgentSession,
  nextActions: string[],
): Omit<AgentFacts, keyof CommonFacts> {
  const { stored, journal } = session;
  const { turn, runtime, policy } = stored;
  const { value, context } = runtime;
  const recovery = recoveryOf(session, nextActions);
  const idle = context.failure || value === 'stuck' ? 'failed' : 'unknown';
  return {
    agentId: session.setup.agentId,
    phase: phaseOf(stored),
    activeTurnId: session.activeTurnId,
    runtimeState: value === 'starting' || value === 'ready' ? value : idle,
    runtimeReady: value === 'ready',
    waitingForProcess: stored.queued?.full || undefined,
    admittedAt: toDate(stored.admittedAt),
    updatedAt: toDate(stored.updatedAt),
    openActions: openActions(journal.table('actions')).length,
    approvalMode: policy.mode,
    approvalRevision: stored.approvalRevision,
    planMode: policy.planMode,
    modelSelection: {
      ...stored.modelSelection,
      modelId: stored.modelSelection.modelId ?? stored.peer.model,
      effort:
        stored.modelSelection.effort ?? stored.peer.options?.[stored.offer?.effortOption ?? ''],
    },
    stopReason: journal.table('turns').get(turn.context.turnId ?? '')?.ending?.stopReason,
    usage: stored.usage,
    todos: stored.todos,
    trusted: stored.trusted,
    modelContext: stored.modelContext,
    compactionRevision: stored.compactionRevision,
    failure: phaseOf(stored) === 'failed' ? turn.context.failure : context.failure,
    recovery: recovery.state === 'ready' ? undefined : recovery,
    setup: stored.setup && { state: stored.setup.state, taskId: stored.setup.taskId },
    capabilities: capabilitiesOf(session, nextActions),
  };
}
