// Turns an inbox item into the notification that an entry stores. What the entry has not opted in to
// is left out here, so it is never stored or sent.
import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import type { Notification } from '../bus/notification-store.js';
import type { NotifyEntry } from '../config/notify-entry.js';
import { MAX_DETAIL_LENGTH } from '../protocol/inbox-items.js';
import type { InboxItem } from '../protocol/inbox.js';
import { hashOf } from '../system/hash.js';
import { headOf } from '../system/truncate-text.js';

/** An older item is not queued, and an older notification is given up. */
export const MAX_AGE_MS = 3 * 86_400_000;

const MAX_TOKEN_LIFETIME_MS = 86_400_000;
const MAX_TITLE_LENGTH = 120;
const MAX_WARNING_LENGTH = 300;

/** `occurrence` is an item's id, which is the same on every node. */
export function notificationIdOf(owner: string, occurrence: string): string {
  return `msg_${hashOf(`${owner} ${occurrence}`)}`;
}

/** Labels select sessions, so they do not hide a lost node. */
export function isChosen(
  { events, labels = {} }: Pick<NotifyEntry, 'events' | 'labels'>,
  { kind, session }: InboxItem,
): boolean {
  if (events && !events.includes(kind)) return false;
  return !session || Object.entries(labels).every(([key, value]) => session.labels[key] === value);
}

function shortened(text: string, length: number): string {
  return text.length > length ? `${headOf(text, length - 1)}\u2026` : text;
}

/** A tool without a name is named after its call's title, which can be a one-word command or a file. */
function summaryOf({ summary, action }: InboxItem): string {
  const inputs = [action?.command, ...(action?.paths ?? []).map((path) => basename(path))];
  const namedAfterInput = action && !action.type && inputs.includes(action.toolName);
  return namedAfterInput ? 'Asks to use a tool' : shortened(summary, MAX_TITLE_LENGTH);
}

function detailsOf({ session, detail = '', action }: InboxItem): Notification['details'] {
  const lines = [
    // Whoever approves a command must be able to tell that there is more of it.
    detail.length >= MAX_DETAIL_LENGTH - 1 ? `${detail} [truncated]` : detail,
    shortened(action?.warning ?? '', MAX_WARNING_LENGTH),
  ];
  return {
    title: session && shortened(session.title, MAX_TITLE_LENGTH),
    text: lines.filter(Boolean).join('\n') || undefined,
  };
}

function answerOf({ kind, action }: InboxItem): Notification['answer'] {
  if (kind !== 'approval' || !action) return undefined;
  // A warning has to be read before approving, and a notification may not show it.
  const offered = action.warning ? ['deny'] : ['allow', 'deny'];
  return {
    secret: randomBytes(32).toString('base64url'),
    optionIds: offered.filter((id) => action.options.some((option) => option.id === id)),
    inputRevision: action.inputRevision,
    expiresAt: Math.min(action.expiresAt, action.requestedAt + MAX_TOKEN_LIFETIME_MS),
  };
}

export function notificationOf(
  { owner, details, buttons }: Pick<NotifyEntry, 'owner' | 'details' | 'buttons'>,
  item: InboxItem,
  id: string,
): Notification {
  const { itemId, kind, at, node, exitCode, session, action } = item;
  return {
    ...{ id, kind, at, owner, node, itemId, exitCode, actionId: action?.actionId },
    summary: summaryOf(item),
    // A session's title is a detail: it is often a command, or the first line of a prompt.
    session: session && {
      sessionId: session.sessionId,
      kind: session.kind,
      name: session.name,
      labels: session.labels,
    },
    details: details ? detailsOf(item) : undefined,
    answer: buttons ? answerOf(item) : undefined,
  };
}
