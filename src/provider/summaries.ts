// Converts a session's facts, recovery state and worktree to the front end's shapes.
import { requireKind } from '../client/session-handle.js';
import type { ModelContext, Recovery } from '../protocol/agent.js';
import { codeOf } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { AgentFacts, SessionFacts } from '../protocol/session.js';
import type { Worktree } from '../protocol/workspace.js';
import type { ProviderCalls, RequestOptions } from './calls.js';
import { UNREPORTED } from './unreported.js';

export type ProviderRecovery = Omit<Recovery, 'actions'> & {
  reasonCode: string;
  actions: Record<'recheck' | 'cancel' | 'continueInNewSession', boolean>;
};

export type ProviderWorktree = Omit<Worktree, 'state'> & {
  state: Exclude<Worktree['state'], 'missing'> | 'failed';
  /** In a summary, the session's directory. Elsewhere, the worktree's absolute path. */
  cwdRelative: string;
  operationId: string;
  revision: number;
};

export type SessionSummary = Omit<AgentFacts, 'recovery' | 'worktree' | 'modelContext'> & {
  lastSequence: number;
  lifecycleStatus: 'active' | 'closed' | 'archived';
  planModeSupported: boolean;
  /**
   * The current mode, since Holdfast keeps no other. The front end checks it just after creation.
   */
  initialApprovalMode: AgentFacts['approvalMode'];
  recovery: ProviderRecovery;
  worktree?: ProviderWorktree;
  modelContext?: ModelContext & { modelId: string };
};

/** In lifecycle order, so that a state's position can serve as a revision. */
const WORKTREE_STATES = ['preparing', 'ready', 'missing', 'removing', 'removed'];

export function worktreeOf(worktree: Worktree): ProviderWorktree {
  const { id, path, state } = worktree;
  return {
    ...worktree,
    state: state === 'missing' ? 'failed' : state,
    cwdRelative: path,
    operationId: `op_${id}`,
    revision: WORKTREE_STATES.indexOf(state) + 1,
  };
}

export function recoveryOf({ actions, ...recovery }: Recovery): ProviderRecovery {
  return {
    ...recovery,
    reasonCode: recovery.reasonCode ?? recovery.state,
    actions: {
      recheck: actions.includes('agent.recheck'),
      cancel: false,
      continueInNewSession: recovery.state === 'operator_required',
    },
  };
}

/** A cache by workspace, shared by a page of summaries so that each workspace is listed once. */
export type WorktreeLists = Map<string, Promise<Result<'worktree.list'>>>;

export async function summaryOf(
  { call }: ProviderCalls,
  given: SessionFacts,
  { clientId, signal }: RequestOptions,
  lists: WorktreeLists = new Map(),
): Promise<SessionSummary> {
  const facts = requireKind(given, 'agent');
  const { sessionId, createdAt, capabilities, modelContext, modelSelection, worktree } = facts;
  const running = facts.lifecycle === 'running';
  const workspaceId = facts.workspace?.workspaceId ?? '';
  // Only a finished session's worktree can be removed. A failed listing must not fail the summary.
  let removed = false;
  if (worktree && !running) {
    const list =
      lists.get(workspaceId) ?? call('worktree.list', { workspaceId }, { clientId, signal });
    lists.set(workspaceId, list);
    removed = await list.then(
      ({ worktrees }) => !worktrees.some(({ id }) => id === worktree.id),
      (error: unknown) => codeOf(error) === 'not_found',
    );
  }
  const state = removed ? 'removed' : 'ready';
  return {
    ...facts,
    // The front end would say "Waiting for environment" while a tool waits for a person.
    phase: facts.phase === 'waiting_runtime' ? 'agent_running' : facts.phase,
    lastSequence: facts.lastSeq,
    lifecycleStatus: facts.archived ? 'archived' : running ? 'active' : 'closed',
    planModeSupported: capabilities.planMode,
    initialApprovalMode: facts.approvalMode,
    // Always set, since the front end keeps showing the last recovery state until it gets another.
    recovery: recoveryOf(
      facts.recovery ?? {
        state: 'ready',
        reasonCode: facts.failure?.code,
        nextTurnAllowed: capabilities.canSend,
        actions: [],
      },
    ),
    worktree: worktree && {
      ...worktreeOf({ ...worktree, sessionId, workspaceId, createdAt, state }),
      cwdRelative: facts.workspace?.cwdRelative ?? '.',
    },
    modelContext: modelContext && {
      ...modelContext,
      modelId: modelContext.modelId ?? modelSelection.modelId ?? UNREPORTED,
    },
  };
}
