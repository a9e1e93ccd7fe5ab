// Builds and merges pages of `inbox.list`. Each shard and each node contributes one.
import { byUrgency } from '../../protocol/inbox-kinds.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { Parsed } from '../../protocol/methods.js';

export type InboxFilter = Pick<Parsed<'inbox.list'>, 'kinds' | 'exceptSessionId' | 'limit'>;

/** Nodes send this to each other, so keep the field names. */
export interface InboxPage {
  /** Most urgent first. */
  items: InboxItem[];
  /** By kind, including the items that did not fit. */
  counts: Record<string, number>;
}

export function totalOf({ counts }: InboxPage): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

export function buildInboxPage(
  all: InboxItem[],
  { kinds, exceptSessionId, limit }: InboxFilter,
): InboxPage {
  const matches = all.filter(
    ({ kind, session }) =>
      (kinds?.includes(kind) ?? true) && (!session || session.sessionId !== exceptSessionId),
  );
  const counts: InboxPage['counts'] = {};
  for (const { kind } of matches) counts[kind] = (counts[kind] ?? 0) + 1;
  return { items: matches.sort(byUrgency).slice(0, limit), counts };
}

export function mergeInboxPages(pages: InboxPage[], limit: number): InboxPage {
  const counts: InboxPage['counts'] = {};
  for (const [kind, count] of pages.flatMap((page) => Object.entries(page.counts)))
    counts[kind] = (counts[kind] ?? 0) + count;
  // The merged list has no holes only as far as every truncated page goes.
  const [through] = pages
    .flatMap((page) => (page.items.length < totalOf(page) ? page.items.slice(-1) : []))
    .sort(byUrgency);
  const items = pages
    .flatMap((page) => page.items)
    .filter((item) => !through || byUrgency(item, through) <= 0);
  return { items: items.sort(byUrgency).slice(0, limit), counts };
}
