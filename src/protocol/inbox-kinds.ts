// The kinds of inbox item, and their order. Separate from the schemas, so that clients can import
// them without loading zod.

/** Most urgent first. */
export const INBOX_KINDS = [
  'approval',
  'question',
  'blocked',
  'input',
  'node',
  'failure',
  'notification',
  'finished',
] as const;
export type InboxKind = (typeof INBOX_KINDS)[number];

interface KindTraits {
  /** Kinds of one rank are listed together, by time. */
  rank: number;
  /** A program is stopped until somebody answers, so the oldest comes first. */
  awaitsAnswer?: true;
  /** `session.markSeen` removes it, given its id. */
  markable?: true;
}

const TRAITS: Record<InboxKind, KindTraits> = {
  approval: { rank: 0, awaitsAnswer: true },
  question: { rank: 0, awaitsAnswer: true },
  blocked: { rank: 1, awaitsAnswer: true, markable: true },
  input: { rank: 2, awaitsAnswer: true, markable: true },
  node: { rank: 3 },
  failure: { rank: 4, markable: true },
  notification: { rank: 5, markable: true },
  finished: { rank: 6, markable: true },
};

/** A node that runs a later version may report a kind that this one does not know. */
function traitsOf({ kind }: { kind: InboxKind }): KindTraits {
  return TRAITS[kind] ?? TRAITS.failure;
}

export function awaitsAnswer(item: { kind: InboxKind }): boolean {
  return traitsOf(item).awaitsAnswer === true;
}

export function isMarkable(item: { kind: InboxKind }): boolean {
  return traitsOf(item).markable === true;
}

/** Whether looking at the item is all that it asks for. */
export function leavesWhenSeen(item: { kind: InboxKind }): boolean {
  return isMarkable(item) && !awaitsAnswer(item);
}

interface Ordered {
  itemId: string;
  kind: InboxKind;
  at: number;
}

/** The inbox's order. */
export function byUrgency(a: Ordered, b: Ordered): number {
  return (
    traitsOf(a).rank - traitsOf(b).rank ||
    (awaitsAnswer(a) ? a.at - b.at : b.at - a.at) ||
    (a.itemId < b.itemId ? -1 : Number(a.itemId > b.itemId))
  );
}
