// Has the keeper do something exactly once. The intent is journalled first, with the call's receipt;
// if the answer is lost, the keeper's count of operations later says whether the receipt stands.
import { KeeperRejection, type KeeperCommand } from '../../keeper/wire.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { keeperUnavailable } from '../../keeper/client/keeper-link.js';
import { invalidMethodError, requireValid } from '../../session/validity.js';
import { secretRefused } from '../input/secret-write.js';
import type { TerminalSession } from '../terminal-session.js';
import type { TerminalEntry } from '../stored-state.js';

type KeeperMethod =
  'terminal.write' | 'terminal.exec' | 'terminal.stdin' | 'terminal.signal' | 'terminal.resize';

type Operation<T = KeeperCommand> = T extends { op: number } ? Omit<T, 'op' | 'session'> : never;

/** After this the keeper is attached, and the chart takes the method. */
export async function reachKeeper(session: TerminalSession, method: KeeperMethod): Promise<void> {
  await session.link.whenSettled();
  requireValid(session, method);
}

export function pipeClosed(): HoldfastError {
  return new HoldfastError(
    'not_found',
    'The command has ended, or its stdin is closed or is no pipe.',
  );
}

/** The protocol's error for a request that the keeper did not carry out, or did not answer. */
export async function keeperError(
  session: TerminalSession,
  method: KeeperMethod,
  error: unknown,
): Promise<HoldfastError> {
  const code = error instanceof KeeperRejection ? error.code : undefined;
  if (code === 'queue_full') {
    const limit = session.host.settings['limits.inputQueue'];
    return new HoldfastError(
      'capacity_exceeded',
      `The program is not reading its input, and the queue holds at most ${limit} bytes. ` +
        'Try again later, or interrupt it.',
    );
  }
  if (code === 'reader_changed')
    return secretRefused('the program has stopped asking, or has other input to read first');
  if (code === 'pipe_closed') return pipeClosed();
  if (code === 'unknown_request') {
    return new HoldfastError(
      'unsupported',
      'This session was started before Holdfast was upgraded, and cannot pipe input to a command. Start a new one.',
      { param: 'stdin' },
    );
  }
  if (code === 'not_attached') session.link.recover();
  if (code === 'input_closed') session.send({ type: 'input_closed' });
  else if (code !== 'not_running') return keeperUnavailable();
  // The keeper has seen the exit, and is storing the last of the output.
  else if (!session.finished) await session.transitioned.wait(1000);
  return session.chart.nextActions.includes(method)
    ? keeperUnavailable()
    : invalidMethodError(session, method);
}

interface Intent extends Pick<TerminalEntry, 'set' | 'rows'> {
  proof?: EffectResult;
  /** Runs once the intent is stored, and before the keeper can answer. */
  onStored?(): void;
}

export async function operate(
  session: TerminalSession,
  method: KeeperMethod,
  operation: Operation,
  call: ApplyContext,
  { proof = {}, set = {}, rows, onStored }: Intent = {},
): Promise<EffectResult> {
  const { link, stored } = session;
  const { lastWrite, typed } = stored;
  const op = stored.lastOp + 1;
  const intent = { ...set, lastOp: op, answeredOp: link.answeredOp };
  session.commit({ ...call.receipt({ ...proof, op }), set: intent, rows });
  const answer = link.request({ ...operation, op });
  onStored?.();
  session.activity.invalidate();
  call.releaseQueue();
  try {
    await answer;
    link.answeredOp = op;
    session.activity.onInputDelivered();
    return proof;
  } catch (error) {
    if (error instanceof KeeperRejection) {
      session.commit({
        ...call.voidReceipt,
        set: stored.lastOp === op ? { lastWrite, typed } : {},
      });
      session.shell.commands.withdraw((each) => each === op);
    }
    throw await keeperError(session, method, error);
  }
}
