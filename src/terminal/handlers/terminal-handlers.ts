// The handlers of the `terminal.*` methods that start and drive a terminal.
import { requireInTime } from '../../bus/deadline.js';
import type { OUTPUT_METHODS } from '../../protocol/output-methods.js';
import type { TERMINAL_METHODS } from '../../protocol/terminal-methods.js';
import { steadyNow } from '../../system/clock.js';
import type { Handlers } from '../../session/handler.js';
import { keeperError, reachKeeper } from '../process/keeper-operation.js';
import { checkCursor, readOutput } from '../output/read-output.js';
import type { TerminalSession } from '../terminal-session.js';
import { waitUntil } from '../monitors/wait-until.js';
import { writeInput } from '../input/write-input.js';

type Handled = keyof typeof TERMINAL_METHODS | keyof typeof OUTPUT_METHODS;

export const TERMINAL_HANDLERS: Handlers<Handled, TerminalSession> = {
  'terminal.start': {
    async reply(session, { until = [{ kind: 'started' }], timeoutMs, caller }, _, { signal }) {
      const outcome = await waitUntil(session, { until, from: 0, timeoutMs, signal, caller });
      return { outcome, session: session.facts() };
    },
  },

  'terminal.read': { reply: (session, params, _, call) => readOutput(session, params, call) },

  'terminal.write': {
    apply: writeInput,
    async reply(
      session,
      { until, timeoutMs, caller },
      { cursor: from = 0, acceptedBytes = 0 },
      { signal },
    ) {
      const outcome =
        until && (await waitUntil(session, { until, from, timeoutMs, signal, caller }));
      return { acceptedBytes, outcome, session: session.facts() };
    },
  },

  'terminal.wait': {
    // A key fixes where the wait looks from, whatever is written between its attempts.
    apply(session, { from = session.stored.lastWrite.cursor }, call) {
      checkCursor('from', from, session.output.logs.stdout);
      const receipt = call.receipt({ cursor: from });
      if (receipt.receipts && !session.host.disk.full) session.commit(receipt);
      return { cursor: from };
    },
    async reply(session, { until, timeoutMs, caller }, { cursor: from = 0 }, { signal }) {
      const outcome = await waitUntil(session, { until, from, timeoutMs, signal, caller });
      return { outcome, session: session.facts() };
    },
  },

  'terminal.lease': {
    apply(session, { action, ttlMs, caller: given }, call) {
      const caller = session.callerOrOwner(given);
      const input =
        action === 'acquire'
          ? { type: action, caller, expiresAt: steadyNow() + ttlMs }
          : { type: action, caller };
      session.lease.send(input, call.receipt({}));
      return {};
    },
    reply: (session) => ({ session: session.facts() }),
  },

  // Each action gives the same when it is repeated, so none needs a receipt.
  'terminal.delivery': {
    reply: (session, params, _, { signal }) => session.delivery.take(params, signal),
  },

  // Likewise.
  'terminal.visit': {
    async reply(session, params) {
      return { visitors: await session.visitors.handle(params), session: session.facts() };
    },
  },

  // Doing it twice changes nothing, so it needs no intent. The keeper's report makes the event.
  'terminal.resize': {
    async apply(session, { rows, cols, caller }, call) {
      session.lease.require(caller);
      await reachKeeper(session, 'terminal.resize');
      requireInTime(call.deadline);
      const answer = session.visitors.resize({ rows, cols });
      call.releaseQueue();
      await answer.catch(async (error: unknown) => {
        throw await keeperError(session, 'terminal.resize', error);
      });
      const receipt = call.receipt({});
      if (receipt.receipts) session.commit(receipt);
      return {};
    },
    reply: (session) => ({ session: session.facts() }),
  },
};
