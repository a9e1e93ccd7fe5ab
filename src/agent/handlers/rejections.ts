// Rejects methods that the session chart accepts but the turn, runtime or extensions chart does not.
import { extensionsMachine, type ExtensionsInput } from '../../../machines/extensions.js';
import type { HoldfastError } from '../../protocol/errors.js';
import type { SessionMethod } from '../../protocol/methods.js';
import { STUCK_MESSAGE } from '../turn/advance.js';
import type { AgentSession } from '../agent-session.js';
import { turnAccepts } from '../turn/charts.js';
import type { AgentState } from '../core/state.js';

/**
 * An error's constructor arguments. Every reply computes these for `nextActions`, and errors are
 * costly.
 */
type Rejection = ConstructorParameters<typeof HoldfastError>;

/** Caches the chart's answer by state and method. */
const takenIn = new Map<unknown, string[]>();

function extensionsTake({ extensions }: AgentState, method: string): boolean {
  const taken =
    takenIn.get(extensions.value) ??
    ['agent.applyExtensions', 'agent.resumeExtensions'].filter((type) =>
      extensionsMachine.resolveState(extensions).can({ type } as ExtensionsInput),
    );
  takenIn.set(extensions.value, taken);
  return taken.includes(method);
}

function rejectNewWork(
  { stored, activeTurnId: turnId }: AgentSession,
  method: 'agent.prompt' | 'agent.compress',
): Rejection | undefined {
  if (stored.runtime.value === 'stuck') return ['invalid_lifecycle', STUCK_MESSAGE];
  if (!turnAccepts(stored, method))
    return [
      'turn_active',
      `The turn ${turnId} is under way. Wait for it, cancel it, or queue a follow-up.`,
      { turnId },
    ];
  if (method === 'agent.compress' && stored.compression)
    return ['turn_active', 'The agent is being compressed. Wait for that to end.'];
  if (stored.extensions.value !== 'failed') return undefined;
  const { operationId } = stored.extensions.context;
  return [
    'invalid_lifecycle',
    'Its extensions could not be applied. Try that again or roll it back, with agent.resumeExtensions.',
    { operationId },
  ];
}

function rejectRestart({ stored: { peer, offer } }: AgentSession): Rejection | undefined {
  return peer.prompted && !offer?.resume
    ? ['unsupported', "This agent can't resume, so a change of its tools would lose its history."]
    : undefined;
}

export function rejectionOf(session: AgentSession, method: SessionMethod): Rejection | undefined {
  const { stored, description } = session;
  switch (method) {
    case 'agent.prompt':
    case 'agent.compress':
      return rejectNewWork(session, method);
    case 'agent.command':
      return rejectNewWork(session, 'agent.prompt');
    case 'agent.authenticate':
      return rejectNewWork(session, 'agent.compress') ?? rejectRestart(session);
    case 'agent.manageMcp':
      return rejectRestart(session);
    case 'agent.applyExtensions':
      if (!description.binding)
        return [
          'unsupported',
          'Extensions belong to a workspace, and this session is bound to none.',
        ];
      return extensionsTake(stored, method)
        ? rejectRestart(session)
        : ['invalid_lifecycle', 'Another apply is under way. Wait for it to end.'];
    case 'agent.resumeExtensions':
      return extensionsTake(stored, method)
        ? undefined
        : ['invalid_lifecycle', 'No apply of extensions has failed.'];
    default:
      return undefined;
  }
}
