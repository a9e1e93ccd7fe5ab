// Removes a session's items from the inbox: on request, or because a caller has received them.
import { inboxItemsOf, itemIdOf } from '../../protocol/inbox-items.js';
import { awaitsAnswer } from '../../protocol/inbox-kinds.js';
import type { Unseen } from '../../protocol/inbox.js';
import type { SessionFacts } from '../../protocol/session.js';
import type { CoreState } from '../core-state.js';
import { isResult } from './unseen.js';

export type InboxState = Pick<CoreState, 'unseen' | 'dismissedItemId'>;

/** What `session.markSeen` changes. `marked` is empty if it changes nothing. */
export function planMarking(
  facts: SessionFacts,
  itemIds: string[] | undefined,
): { marked: string[]; set: InboxState } {
  const { sessionId, unseen = [] } = facts;
  const idOf = ({ seq }: Unseen): string => itemIdOf(sessionId, seq);
  const seen = unseen.filter((each) => itemIds?.includes(idOf(each)) ?? true);
  const dismissed = inboxItemsOf(facts).find(
    (item) => awaitsAnswer(item) && itemIds?.includes(item.itemId),
  );
  return {
    marked: [...seen.map(idOf), ...(dismissed ? [dismissed.itemId] : [])],
    set: {
      unseen: unseen.filter((each) => !seen.includes(each)),
      ...(dismissed && { dismissedItemId: dismissed.itemId }),
    },
  };
}

export interface ReceivingStore {
  readonly state: InboxState;
  commit(entry: { set: InboxState }): void;
  runInBackground(work: () => unknown): void;
}

/**
 * Drops the session's result, which a reply is about to deliver. There is no event, so that waiting
 * for a session never changes its history. A failure to store this does not fail the reply.
 */
export function markResultReceived(
  store: ReceivingStore,
  matches: (result: Unseen) => boolean = () => true,
): void {
  const { unseen = [] } = store.state;
  const kept = unseen.filter((each) => !isResult(each) || !matches(each));
  if (kept.length < unseen.length)
    store.runInBackground(() => store.commit({ set: { unseen: kept } }));
}
