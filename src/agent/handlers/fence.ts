// The handler that settles a change whose reply was lost, without carrying the change out.
import type { CallQueue } from '../../session/call-queue.js';
import type { CommonDeps, HandlerGroup } from './deps.js';

interface Deps extends CommonDeps {
  readonly calls: Pick<CallQueue, 'inFlightByKey'>;
}

/** No call has this fingerprint, so each one that uses the key is rejected as a conflict. */
const FENCED = 'fenced';

export const FENCE_HANDLERS = {
  'agent.fence': {
    async apply({ calls, store, steps }, { key }) {
      // Only the attempt's receipt matters here. Its error goes to its own caller.
      await calls.inFlightByKey.get(key)?.catch(() => {});
      if (!store.journal.receipts.has(key))
        steps.run((step) => step.addReceipt({ receipts: [[key, { fingerprint: FENCED }]] }));
      return {};
    },
    reply: (session, { key }) => ({
      applied: (session.store.journal.receipts.get(key)?.fingerprint ?? FENCED) !== FENCED,
      session: session.facts(),
    }),
  },
} satisfies HandlerGroup<Deps>;
