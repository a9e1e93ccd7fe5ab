// Says why the chart does not take a method now.
import { HoldfastError, sessionNotFound } from '../protocol/errors.js';
import type { SessionMethod } from '../protocol/methods.js';
import type { Session } from './session.js';

function stateOf({ chart: actor, finished }: Session, method: SessionMethod): string {
  const { condition, inputClosed } = actor.context;
  if (condition === 'damaged') return "is lost, since its files can't be read";
  if (condition === 'set_aside')
    return 'is set aside until the supervisor restarts, since it kept crashing its shard';
  if (actor.archived) return 'is archived';
  if (!finished && actor.teardown !== 'idle') return 'is being closed';
  if (!finished && inputClosed && method === 'terminal.write') return 'has had its input closed';
  return `${actor.lifecycle === 'exited' ? 'has' : 'is'} ${actor.lifecycle}`;
}

export function noScreen(): HoldfastError {
  return new HoldfastError(
    'screen_unavailable',
    'A session with pipes has no screen. Read its output, or start it with a pty.',
  );
}

export function wrongKindError({ description }: Session, method: string): HoldfastError {
  const kind =
    description.kind === 'agent' ? 'an agent: use agent.*' : 'a terminal: use terminal.*';
  return new HoldfastError('unsupported', `${method} is not for this session, which is ${kind}.`);
}

export function invalidMethodError(session: Session, method: SessionMethod): HoldfastError {
  const { nextActions, chart: actor } = session;
  const { lifecycle, erased } = actor;
  const objection = erased ? sessionNotFound(session.id) : session.rejectionFor(method);
  if (objection) return objection;
  return new HoldfastError(
    'invalid_lifecycle',
    `${method} is not valid: the session ${stateOf(session, method)}. Valid now: ${nextActions.join(', ')}.`,
    { lifecycle, nextActions },
  );
}

export function requireValid(session: Session, method: SessionMethod): void {
  if (session.chart.erased || !session.nextActions.includes(method))
    throw invalidMethodError(session, method);
}
