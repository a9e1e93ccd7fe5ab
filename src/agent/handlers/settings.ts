// Handlers that read and change the approval policy, trust, the model and the context.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, revisionConflict, type ErrorCode } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import { requireValid } from '../../session/validity.js';
import { findModel, noSuchEffort, noSuchModel } from '../acp/configure.js';
import { reevaluateActions } from '../approvals/asking.js';
import { activeTurnIdOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import type { Policy } from '../policy/decide.js';
import { constraintsOf, modesOf, needsRestartFor, whyUnsafe } from '../policy/enforcement.js';
import { repositoryOf, setTrusted } from '../policy/trust.js';
import { approvalModes } from '../process/catalog.js';
import { reconcileLaunch } from '../process/launch-state.js';
import { beginCompression } from '../turn/compression.js';
import type { CommonDeps, HandlerGroup } from './deps.js';
import { discoverOffer } from './discover-offer.js';
import { withReceipt } from './with-receipt.js';

interface Deps extends CommonDeps {
  readonly descendants: Pick<CommonDeps, 'store' | 'agent' | 'steps'>[];
}

function approvalOf(session: Deps): Result<'agent.approval'> {
  const { policy, approvalRevision } = session.store.state;
  return {
    approvalMode: policy.mode,
    approvalRevision,
    planMode: policy.planMode,
    permissionRules: policy.rules,
    availableApprovalModes: approvalModes(
      session.store.description.parentId ? {} : modesOf(session.agent),
    ),
    session: session.facts(),
  };
}

function selectionOf(session: Deps): Result<'agent.setModel'> {
  const facts = session.facts();
  return { modelSelection: facts.modelSelection, session: facts };
}

/** Throws unless the policy can be enforced immediately, on the session and on all its descendants. */
function requireEnforceable(session: Deps, policy: Policy): void {
  for (const { agent, store } of [session, ...session.descendants]) {
    const isChild = agent !== session.agent;
    const constraints = constraintsOf(agent, policy, session.agent);
    const unsafe = whyUnsafe(agent, constraints, store.state.offer?.modes);
    if (unsafe)
      throw new HoldfastError(
        'unsupported',
        isChild ? `The child agent ${store.id}: ${unsafe}` : unsafe,
        isChild ? because('child_policy', { problem: unsafe }) : undefined,
      );
    if (needsRestartFor(agent, constraints))
      throw new HoldfastError(
        'turn_active',
        `${isChild ? `The child agent ${store.id}` : 'The agent'} must be restarted to enforce this policy, but is in a turn. Wait for the turn or cancel it, and try again.`,
        because('restart_needed', { turnId: activeTurnIdOf(store.state) }),
      );
  }
}

function applyPolicy(step: Step): void {
  reevaluateActions(step);
  reconcileLaunch(step);
}

export const SETTINGS_HANDLERS = {
  'agent.approval': { reply: approvalOf },

  'agent.setApproval': {
    async apply(
      session,
      { approvalMode: mode, expectedRevision, planMode, permissionRules },
      call,
    ) {
      // The agent's own classifier would allow calls without asking, which bypasses the parent's rules.
      if (mode === 'auto' && session.store.description.parentId)
        throw new HoldfastError('forbidden', "A child agent can't use the auto mode.");
      const needed = [
        ...(mode === 'auto' ? ['auto' as const] : []),
        ...(planMode ? ['plan' as const] : []),
      ];
      const missing = (): string | undefined =>
        needed.find((each) => !modesOf(session.agent)[each]);
      if (missing()) await discoverOffer(session, call);
      if (missing()) throw new HoldfastError('unsupported', `This agent has no ${missing()} mode.`);
      requireValid(session, 'agent.setApproval');
      const effect = withReceipt(session, call, (step) => {
        const { policy, approvalRevision } = step.state;
        if (expectedRevision !== approvalRevision)
          throw revisionConflict('The policy', approvalRevision);
        const next = {
          mode,
          planMode: planMode ?? policy.planMode,
          rules: permissionRules ?? policy.rules,
        };
        requireEnforceable(session, next);
        step.set({ policy: next, approvalRevision: approvalRevision + 1 });
        applyPolicy(step);
      });
      for (const descendant of session.descendants) descendant.steps.runOrRetry(applyPolicy);
      return effect;
    },
    reply: approvalOf,
  },

  // Writing the trust record is idempotent, so it can come before the receipt.
  'agent.trust': {
    apply(session, { trusted }, call) {
      setTrusted(session.agent, trusted);
      return withReceipt(session, call, (step) => {
        step.set({ trusted });
        reconcileLaunch(step);
      });
    },
    reply: (session) => ({ repository: repositoryOf(session.agent), session: session.facts() }),
  },

  'agent.models': {
    async reply(session, { peek }) {
      if (!peek) await discoverOffer(session);
      const { models = [], efforts } = session.agent.likelyOffer;
      return { models, efforts, ...selectionOf(session) };
    },
  },

  'agent.setModel': {
    async apply(session, { modelId: wanted, effort, expectedRevision }, call) {
      const problem = (): HoldfastError | undefined => {
        const { models = [], efforts = [] } = session.agent.likelyOffer;
        const codeFor = ({ length }: unknown[]): ErrorCode =>
          length > 0 ? 'not_found' : 'unsupported';
        if (wanted && !findModel(models, wanted))
          return new HoldfastError(codeFor(models), noSuchModel(models, wanted));
        // A different model has its own effort levels, which are unknown until it is in use.
        return effort && !wanted && !efforts.includes(effort)
          ? new HoldfastError(codeFor(efforts), noSuchEffort(efforts, effort))
          : undefined;
      };
      if (problem()) await discoverOffer(session, call);
      requireValid(session, 'agent.setModel');
      if (problem()) throw problem();
      const { modelId } = findModel(session.agent.likelyOffer.models ?? [], wanted ?? '') ?? {};
      return withReceipt(session, call, (step) => {
        const { revision } = step.state.modelSelection;
        if (expectedRevision !== revision) throw revisionConflict('The choice of model', revision);
        const chosen = modelId ?? step.state.modelSelection.modelId;
        step.set({ modelSelection: { modelId: chosen, effort, revision: revision + 1 } });
      });
    },
    reply: selectionOf,
  },

  'agent.compress': {
    apply: (session, { expectedCompactionRevision }, call) =>
      withReceipt(session, call, (step) => {
        const { compactionRevision } = step.state;
        if (!session.agent.likelyOffer.compressWith)
          throw new HoldfastError(
            'unsupported',
            'This agent has no command for compressing its history.',
          );
        if (expectedCompactionRevision !== compactionRevision)
          throw revisionConflict('The history', compactionRevision);
        return { operationId: beginCompression(step) };
      }),
    reply: (session, _, { operationId = '' }) => ({ operationId, session: session.facts() }),
  },
} satisfies HandlerGroup<Deps>;
