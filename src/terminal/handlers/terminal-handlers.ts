// The handlers of the methods that start a terminal, write to it, read it and wait on it.
import { requireInTime } from '../../bus/deadline.js';
import type { Outcome } from '../../protocol/conditions.js';
import type { OUTPUT_METHODS } from '../../protocol/output-methods.js';
import type { TERMINAL_METHODS } from '../../protocol/terminal-methods.js';
import type { Handlers } from '../../session/handler.js';
import { markResultReceived } from '../../session/inbox/mark-seen.js';
import type { SessionServices } from '../../session/session-services.js';
import { steadyNow } from '../../system/clock.js';
import type { SessionLease } from '../input/session-lease.js';
import type { Visitors } from '../input/visitors.js';
import { writeInput, type WriteDeps } from '../input/write-input.js';
import type { Waits } from '../monitors/waits.js';
import type { Delivery } from '../output/delivery.js';
import { checkCursor, readOutput, type ReadDeps } from '../output/read-output.js';
import type { KeeperOperations } from '../process/keeper-operations.js';
import type { TerminalStore } from '../stored-state.js';

type Handled = keyof typeof TERMINAL_METHODS | keyof typeof OUTPUT_METHODS;

type Deps = ReadDeps &
  WriteDeps & {
    readonly store: TerminalStore;
    readonly host: Pick<SessionServices, 'disk'>;
    readonly waits: Pick<Waits, 'until'>;
    readonly lease: Pick<SessionLease, 'send'>;
    readonly delivery: Pick<Delivery, 'handle'>;
    readonly visitors: Pick<Visitors, 'handle' | 'resize'>;
    readonly keeperOperations: Pick<KeeperOperations, 'explainFailure'>;
  };

/** The conditions that tell a caller that a command or a turn has ended. */
const AT_REST = ['prompt', 'idle', 'input'];

/** Waits, and removes from the inbox the result that the outcome reports. */
async function waitAndReceive(
  { waits, store }: Deps,
  wait: Parameters<Waits['until']>[0],
  peek = false,
): Promise<Outcome> {
  const outcome = await waits.until(wait);
  const { kind, index = -1 } = outcome;
  const hasEnded = kind === 'exited' || kind === 'signal' || kind === 'lost';
  // A caller that waits only for the start may be told of a quick exit, but is not looking for it.
  const isReceived = hasEnded
    ? wait.until.some((each) => each.kind !== 'started')
    : !store.finished && AT_REST.includes(wait.until[index]?.kind ?? '');
  if (isReceived && !peek) markResultReceived(store);
  return outcome;
}

export const TERMINAL_HANDLERS: Handlers<Handled, Deps> = {
  'terminal.start': {
    async reply(deps, { until = [{ kind: 'started' }], timeoutMs, caller }, _, { signal }) {
      const outcome = await waitAndReceive(deps, { until, from: 0, timeoutMs, signal, caller });
      return { outcome, session: deps.facts() };
    },
  },

  'terminal.read': { reply: (deps, params, _, call) => readOutput(deps, params, call) },

  'terminal.write': {
    apply: writeInput,
    async reply(deps, { until, timeoutMs, caller }, effect, { signal }) {
      const { cursor: from = 0, acceptedBytes = 0 } = effect;
      const outcome =
        until && (await waitAndReceive(deps, { until, from, timeoutMs, signal, caller }));
      return { acceptedBytes, outcome, session: deps.facts() };
    },
  },

  'terminal.wait': {
    // The receipt pins the start cursor, so a retry searches from there whatever was written since.
    apply({ store, host, output }, { from = store.state.lastWrite.cursor }, call) {
      checkCursor('from', from, output.logs.stdout);
      const receipt = call.receipt({ cursor: from });
      if (receipt.receipts && !host.disk.full) store.commit(receipt);
      return { cursor: from };
    },
    async reply(deps, { until, timeoutMs, caller, peek }, { cursor: from = 0 }, { signal }) {
      const outcome = await waitAndReceive(deps, { until, from, timeoutMs, signal, caller }, peek);
      return { outcome, session: deps.facts() };
    },
  },

  'terminal.lease': {
    apply({ store, lease }, params, call) {
      const { action, ttlMs } = params;
      const caller = store.callerOrOwner(params.caller);
      if (params.ifFree) lease.require(caller);
      const input =
        action === 'acquire'
          ? { type: action, caller, expiresAt: steadyNow() + ttlMs }
          : { type: action, caller };
      lease.send(input, call.receipt({}));
      return {};
    },
    reply: (deps) => ({ session: deps.facts() }),
  },

  // Every action is idempotent, so none needs a receipt.
  'terminal.delivery': {
    async reply(deps, params, _, { signal }) {
      checkCursor('cursor', params.cursor ?? 0, deps.output.logs.stdout);
      return { ...(await deps.delivery.handle(params, signal)), session: deps.facts() };
    },
  },

  // Every action is idempotent, so none needs a receipt.
  'terminal.visit': {
    async reply(deps, params) {
      return { visitors: await deps.visitors.handle(params), session: deps.facts() };
    },
  },

  // A resize is idempotent, so it is not journaled first. The keeper's report emits the event.
  'terminal.resize': {
    async apply({ store, lease, keeperOperations, visitors }, { rows, cols, caller }, call) {
      lease.require(caller);
      await keeperOperations.whenReady('terminal.resize');
      requireInTime(call.deadline);
      const resizing = visitors.resize({ rows, cols });
      call.releaseQueue();
      await resizing.catch(async (error: unknown) => {
        throw await keeperOperations.explainFailure('terminal.resize', error);
      });
      const receipt = call.receipt({});
      if (receipt.receipts) store.commit(receipt);
      return {};
    },
    reply: (deps) => ({ session: deps.facts() }),
  },
};
