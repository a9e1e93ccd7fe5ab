// The handlers of the methods that read and change how the agent works: approvals, model and context.
import { HoldfastError, revisionConflict } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { Acting, Handlers } from '../../session/handler.js';
import { requireValid } from '../../session/refusal.js';
import { findModel, noSuchModel } from '../acp/opening.js';
import { reconsiderActions } from '../actions.js';
import { startRuntime } from '../advance.js';
import type { AgentSession } from '../agent-session.js';
import { approvalModes } from '../catalog.js';
import { beginCompression } from '../compression.js';
import { isSetUp } from '../state.js';
import { withReceipt } from './with-receipt.js';

/** Below the time for which a client waits for one attempt. */
const LEARN_MS = 8000;

/** Starts an agent that has never opened its session, since only then does it say what it can do. */
async function learnOffer(session: AgentSession, call?: Acting): Promise<void> {
  const { stored, actor } = session;
  const learnt = (): boolean =>
    stored.peer.sessionId !== undefined || !actor.nextActions.includes('agent.prompt');
  if (learnt()) return;
  if (!isSetUp(stored))
    throw new HoldfastError(
      'invalid_lifecycle',
      "The agent can't be started until its worktree's setup has succeeded.",
    );
  session.step(startRuntime);
  call?.pass();
  const deadline = Date.now() + LEARN_MS;
  while (!learnt() && session.runner.unsettled) {
    if (!(await session.transitioned.next(deadline - Date.now())))
      throw new HoldfastError('unavailable', 'The agent is still starting. Try again.');
  }
  if (!learnt())
    throw new HoldfastError(
      'startup_failed',
      stored.runtime.context.failure?.message ?? 'The agent did not start.',
    );
}

function approvalOf(session: AgentSession): Result<'agent.approval'> {
  const { policy, approvalRevision } = session.stored;
  return {
    approvalMode: policy.mode,
    approvalRevision,
    planMode: policy.planMode,
    permissionRules: policy.rules,
    availableApprovalModes: approvalModes(
      session.description.parentId ? [] : session.likelyOffer.modes,
    ),
    session: session.facts(),
  };
}

function selectionOf(session: AgentSession): Result<'agent.setModel'> {
  const facts = session.facts();
  return { modelSelection: facts.modelSelection, session: facts };
}

type Names =
  'agent.approval' | 'agent.setApproval' | 'agent.models' | 'agent.setModel' | 'agent.compress';

export const SETTINGS_HANDLERS: Handlers<Names, AgentSession> = {
  'agent.approval': { answer: approvalOf },

  'agent.setApproval': {
    async act(session, { approvalMode: mode, expectedRevision, planMode, permissionRules }, call) {
      // Its own classifier would then allow what its parent's rules never hear of.
      if (mode === 'auto' && session.description.parentId)
        throw new HoldfastError('forbidden', "A child agent can't have the mode auto.");
      const needed = [...(mode === 'auto' ? ['auto'] : []), ...(planMode ? ['plan'] : [])];
      const missing = (): string | undefined =>
        needed.find((each) => !session.likelyOffer.modes?.includes(each));
      if (missing()) await learnOffer(session, call);
      if (missing()) throw new HoldfastError('unsupported', `This agent has no ${missing()} mode.`);
      requireValid(session, 'agent.setApproval');
      const proof = withReceipt(session, call, (step) => {
        const { policy, approvalRevision } = step.state;
        if (expectedRevision !== approvalRevision)
          throw revisionConflict('The policy', approvalRevision);
        step.set({
          policy: {
            mode,
            planMode: planMode ?? policy.planMode,
            rules: permissionRules ?? policy.rules,
          },
          approvalRevision: approvalRevision + 1,
        });
        reconsiderActions(step);
      });
      for (const below of session.descendants) below.stepOrRetry(reconsiderActions);
      return proof;
    },
    answer: approvalOf,
  },

  'agent.models': {
    async answer(session, { peek }) {
      if (!peek) await learnOffer(session);
      return { models: session.likelyOffer.models ?? [], ...selectionOf(session) };
    },
  },

  'agent.setModel': {
    async act(session, { modelId: wanted, expectedRevision }, call) {
      if (!findModel(session.likelyOffer.models ?? [], wanted)) await learnOffer(session, call);
      requireValid(session, 'agent.setModel');
      const { models = [] } = session.likelyOffer;
      const { modelId } = findModel(models, wanted) ?? {};
      if (!modelId)
        throw new HoldfastError(
          models.length > 0 ? 'not_found' : 'unsupported',
          noSuchModel(models, wanted),
        );
      return withReceipt(session, call, (step) => {
        const { revision } = step.state.modelSelection;
        if (expectedRevision !== revision) throw revisionConflict('The choice of model', revision);
        step.set({ modelSelection: { modelId, revision: revision + 1 } });
      });
    },
    answer: selectionOf,
  },

  'agent.compress': {
    act: (session, { expectedCompactionRevision }, call) =>
      withReceipt(session, call, (step) => {
        const { compactionRevision } = step.state;
        if (!session.likelyOffer.compressWith)
          throw new HoldfastError(
            'unsupported',
            'This agent has named no command that compresses its history.',
          );
        if (expectedCompactionRevision !== compactionRevision)
          throw revisionConflict('The history', compactionRevision);
        return { operationId: beginCompression(step) };
      }),
    answer: (session, _, { operationId = '' }) => ({ operationId, session: session.facts() }),
  },
};
