// Rejects methods that the session chart accepts but the turn, runtime or extensions chart does not.
import { because } from '../../protocol/error-causes.js';
import type { HoldfastError } from '../../protocol/errors.js';
import type { SessionMethod } from '../../protocol/methods.js';
import type { AgentState } from '../core/state.js';
import { activeTurnIdOf } from '../core/status.js';
import type { StoreView } from '../core/store.js';
import { extensionsAccept } from '../extensions/changes.js';
import { STUCK_MESSAGE } from '../process/runtime.js';
import { turnAccepts } from '../turn/turn-chart.js';

/**
 * An error's constructor arguments. Every reply computes these for
 * `nextActions`, and errors are costly.
 */
type Rejection = ConstructorParameters<typeof HoldfastError>;

function rejectNewWork(
  state: AgentState,
  method: 'agent.prompt' | 'agent.compress',
): Rejection | undefined {
  if (state.runtime.value === 'stuck')
    return ['invalid_lifecycle', STUCK_MESSAGE, because('agent_stuck')];
  const turnId = activeTurnIdOf(state);
  if (!turnAccepts(state, method))
    return [
      'turn_active',
      `The turn ${turnId} is in progress. Wait for it, cancel it, or queue a follow-up.`,
      { turnId },
    ];
  if (method === 'agent.compress' && state.compression)
    return ['turn_active', 'The agent is compressing its history. Wait for that to end.'];
  if (state.extensions.value !== 'failed') return undefined;
  const { operationId } = state.extensions.context;
  return [
    'invalid_lifecycle',
    "The agent's extensions could not be applied. Retry or roll back with agent.resumeExtensions.",
    because('extensions_failed', { operationId }),
  ];
}

function rejectRestart({ peer, offer }: AgentState): Rejection | undefined {
  return peer.prompted && !offer?.resume
    ? ['unsupported', "This agent can't resume, so changing its tools would lose its history."]
    : undefined;
}

export function rejectionOf(
  { state, description }: Pick<StoreView, 'state' | 'description'>,
  method: SessionMethod,
): Rejection | undefined {
  switch (method) {
    case 'agent.prompt':
    case 'agent.compress':
      return rejectNewWork(state, method);
    case 'agent.command':
      return rejectNewWork(state, 'agent.prompt');
    case 'agent.authenticate':
      return rejectNewWork(state, 'agent.compress') ?? rejectRestart(state);
    case 'agent.manageMcp':
      return rejectRestart(state);
    case 'agent.applyExtensions':
      if (!description.binding)
        return [
          'unsupported',
          'Extensions belong to a workspace, and this session is not bound to one.',
        ];
      return extensionsAccept(state, method)
        ? rejectRestart(state)
        : ['invalid_lifecycle', 'Another extensions change is in progress. Wait for it to end.'];
    case 'agent.resumeExtensions':
      return extensionsAccept(state, method)
        ? undefined
        : ['invalid_lifecycle', 'There is no failed extensions change to resume.'];
    default:
      return undefined;
  }
}
