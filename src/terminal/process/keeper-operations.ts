// Has the keeper carry out an operation (a write or a signal) exactly once. The operation is numbered
// and journaled first, together with the call's receipt. If the keeper's reply is lost, its next report
// says which numbers it carried out, and process-link.ts withdraws the other receipts.
import { keeperUnavailable, type KeeperLink } from '../../keeper/client/keeper-link.js';
import { KeeperRejection, type KeeperCommand } from '../../keeper/wire.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { TerminalMethod } from '../../protocol/methods.js';
import type { ApplyContext } from '../../session/handler.js';
import type { SessionServices } from '../../session/session-services.js';
import { invalidMethodError, requireValid, type MethodValidity } from '../../session/validity.js';
import type { EffectResult } from '../../store/journal.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import { secretRejected } from '../input/secret-write.js';
import type { ShellCommands } from '../shell/shell-commands.js';
import { stdinClosed } from '../shell/stdin-pipe.js';
import type { TerminalEntry, TerminalStore } from '../stored-state.js';
import type { ProcessLink } from './process-link.js';

/** How long to wait for an exit that the keeper has seen but not yet reported. */
const EXIT_REPORT_MS = 1000;

/** A keeper command that has an operation number, without the fields that are filled in for it. */
type Operation<T = KeeperCommand> = T extends { op: number } ? Omit<T, 'op' | 'session'> : never;

/** What is journaled with an operation. */
interface Intent extends Pick<TerminalEntry, 'set' | 'rows'> {
  /** Stored in the receipt, and returned on success. */
  result?: EffectResult;
  /** Runs once the intent is journaled, before the keeper can reply. */
  onStored?(): void;
}

interface Deps {
  validity: MethodValidity;
  link: Pick<ProcessLink, 'whenSettled' | 'answeredOp'>;
  keeper: Pick<KeeperLink, 'request' | 'recover'>;
  activity: Pick<ActivityWatch, 'invalidate' | 'onInputDelivered'>;
  commands: Pick<ShellCommands, 'withdraw'>;
}

export class KeeperOperations {
  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'settings'>,
    private readonly deps: Deps,
  ) {}

  /** The most input that the keeper may queue for a program that is not reading. */
  get queueLimit(): number {
    return this.services.settings['limits.inputQueue'];
  }

  /** Waits for the keeper to be attached. Throws if `method` is not valid by then. */
  async whenReady(method: TerminalMethod): Promise<void> {
    await this.deps.link.whenSettled();
    requireValid(this.deps.validity, method);
  }

  async perform(
    method: TerminalMethod,
    operation: Operation,
    call: ApplyContext,
    { result = {}, set = {}, rows, onStored }: Intent = {},
  ): Promise<EffectResult> {
    const { store } = this;
    const { link, keeper, activity, commands } = this.deps;
    const { lastWrite, typed } = store.state;
    const op = store.state.lastOp + 1;
    const intent = { ...set, lastOp: op, answeredOp: link.answeredOp };
    store.commit({ ...call.receipt({ ...result, op }), set: intent, rows });
    const reply = keeper.request({ ...operation, op });
    onStored?.();
    activity.invalidate();
    call.releaseQueue();
    try {
      await reply;
      link.answeredOp = op;
      activity.onInputDelivered();
      return result;
    } catch (error) {
      // After any other error the outcome is unknown, so the receipt stays until the keeper reports.
      if (error instanceof KeeperRejection) {
        const isLatest = store.state.lastOp === op;
        store.commit({ ...call.voidReceipt, set: isLatest ? { lastWrite, typed } : {} });
        commands.withdraw((other) => other === op);
      }
      throw await this.explainFailure(method, error);
    }
  }

  /** Returns the protocol error for a request that the keeper rejected or did not answer. */
  async explainFailure(method: TerminalMethod, error: unknown): Promise<HoldfastError> {
    const { store } = this;
    switch (error instanceof KeeperRejection ? error.code : undefined) {
      case 'queue_full':
        return new HoldfastError(
          'capacity_exceeded',
          `The program is not reading its input, and the queue holds at most ${this.queueLimit} bytes. ` +
            'Try again later, or interrupt it.',
        );
      case 'reader_changed':
        return secretRejected('the program has stopped asking, or has other input to read first');
      case 'pipe_closed':
        return stdinClosed();
      case 'unknown_request':
        // A keeper of an older release has no stdin pipes.
        return new HoldfastError(
          'unsupported',
          'This session was started before Holdfast was upgraded, and cannot pipe input to a command. Start a new session.',
          { param: 'stdin' },
        );
      case 'not_attached':
        this.deps.keeper.recover();
        return keeperUnavailable();
      case 'input_closed':
        store.send({ type: 'input_closed' });
        break;
      case 'not_running':
        // The keeper has seen the exit, and is storing the last of the output.
        if (!store.finished) await store.transitioned.wait(EXIT_REPORT_MS);
        break;
      default:
        return keeperUnavailable();
    }
    return store.chart.nextActions.includes(method)
      ? keeperUnavailable()
      : invalidMethodError(this.deps.validity, method);
  }
}
