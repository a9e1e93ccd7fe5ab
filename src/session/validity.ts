// Rejects a method that is not valid in a session's current state, with an error that says why.
import { because } from '../protocol/error-causes.js';
import { HoldfastError, sessionNotFound } from '../protocol/errors.js';
import type { SessionMethod } from '../protocol/methods.js';
import type { SessionStore } from './session-store.js';

type ChartView = Pick<SessionStore, 'id' | 'chart' | 'finished'>;

/** Knows which methods are valid now. */
export interface MethodValidity {
  readonly store: ChartView;
  readonly nextActions: SessionMethod[];
  /** A more specific error than `invalid_lifecycle`, if there is one. */
  rejectionFor(method: SessionMethod): HoldfastError | undefined;
}

/** Returns the state that rules out the method, and the words for that state. */
function describeState(
  { chart, finished }: ChartView,
  method: SessionMethod,
): [state: string, words: string] {
  const { condition, inputClosed } = chart.context;
  if (condition === 'damaged') return ['damaged', "is lost, since its files can't be read"];
  if (condition === 'set_aside')
    return [
      'quarantined',
      'is quarantined until the supervisor restarts, because it kept crashing its shard',
    ];
  if (chart.archived) return ['archived', 'is archived'];
  if (!finished && chart.teardown !== 'idle') return ['closing', 'is being closed'];
  if (!finished && inputClosed && method === 'terminal.write')
    return ['input_closed', 'has had its input closed'];
  return [chart.lifecycle, `${chart.lifecycle === 'exited' ? 'has' : 'is'} ${chart.lifecycle}`];
}

export function noScreen(): HoldfastError {
  return new HoldfastError(
    'screen_unavailable',
    'A session with pipes has no screen. Read its output, or start it with a pty.',
  );
}

export function wrongKindError(kind: 'terminal' | 'agent', method: string): HoldfastError {
  const actual = kind === 'agent' ? 'an agent: use agent.*' : 'a terminal: use terminal.*';
  return new HoldfastError('unsupported', `${method} is not for this session, which is ${actual}.`);
}

export function invalidMethodError(validity: MethodValidity, method: SessionMethod): HoldfastError {
  const { nextActions, store } = validity;
  const { lifecycle, erased } = store.chart;
  const specific = erased ? sessionNotFound(store.id) : validity.rejectionFor(method);
  if (specific) return specific;
  const [state, words] = describeState(store, method);
  return new HoldfastError(
    'invalid_lifecycle',
    // src/mcp/server-messages.ts matches on "Valid now:".
    `${method} is not valid: the session ${words}. Valid now: ${nextActions.join(', ')}.`,
    because('session_state', { state, lifecycle, nextActions }),
  );
}

export function requireValid(validity: MethodValidity, method: SessionMethod): void {
  if (validity.store.chart.erased || !validity.nextActions.includes(method))
    throw invalidMethodError(validity, method);
}
