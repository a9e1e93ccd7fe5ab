// Words a notification for one attempt at delivery, and gives it its link and its buttons.
import { answerToken } from '../bus/answer-tokens.js';
import type { Notification } from '../bus/notification-store.js';
import { entryIdOf, type NotifyEntry } from '../config/notify-entry.js';

const BUTTON_LABELS = { allow: 'Approve', deny: 'Deny' };

/** Enough of a session's id to tell it from others, and for a command to find it. */
const SHORT_ID = /^[a-z]+_[0-9a-f]{8}/;

/** Pressing it sends `body` to `url` with POST. */
export interface Button {
  id: string;
  label: string;
  url: string;
  body: string;
  expiresAt: number;
}

/** A webhook's body, and a command's stdin. */
export interface Message {
  type: string;
  timestamp: string;
  data: Pick<Notification, 'id' | 'owner' | 'node' | 'itemId' | 'actionId' | 'exitCode'> & {
    kind: Notification['kind'];
    title: string;
    link?: string;
    session?: Notification['session'] & { title?: string };
    detail?: string;
    buttons?: Button[];
  };
}

/** Replaces what could control a terminal or reorder the text, and halves of surrogate pairs. */
export function plainText(text: string): string {
  return text
    .replace(/\r\n/g, '\n')
    .replace(/(?![\n\t])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

export function plainLine(text: string): string {
  return plainText(text).replace(/[\n\t\u2028\u2029]+/g, ' ');
}

function subjectOf({ kind, node, session }: Notification, sessionTitle?: string): string {
  if (!session) return kind === 'node' ? `Node ${node}` : 'Holdfast';
  return session.name ?? (sessionTitle || (SHORT_ID.exec(session.sessionId)?.[0] ?? 'A session'));
}

function pathOf({ kind, session }: Notification): string {
  if (session) return `/#/sessions/${session.sessionId}`;
  return kind === 'node' ? '/#/nodes' : '/';
}

function buttonsOf(entry: NotifyEntry, notification: Notification, url: string): Button[] {
  const expiresAt = notification.answer?.expiresAt ?? 0;
  if (expiresAt <= Date.now()) return [];
  return Object.entries(BUTTON_LABELS).flatMap(([id, label]) => {
    const token = answerToken(entryIdOf(entry), notification, id);
    return token ? { id, label, url, body: JSON.stringify({ token }), expiresAt } : [];
  });
}

/** The entry's options are checked again, since they may have been turned off after the queueing. */
export function messageFor(
  entry: NotifyEntry,
  notification: Notification,
  consoleUrl: string | undefined,
): Message {
  const { id, kind, at, owner, node, itemId, actionId, exitCode, summary, session } = notification;
  const { title, text } = (entry.details && notification.details) || {};
  const base = consoleUrl?.replace(/\/+$/, '');
  const buttons = base && entry.buttons ? buttonsOf(entry, notification, `${base}/answer`) : [];
  return {
    type: `holdfast.${kind}`,
    timestamp: new Date(at).toISOString(),
    data: {
      ...{ id, kind, owner, node, itemId, actionId, exitCode },
      title: plainLine(`${subjectOf(notification, title)}: ${summary}`),
      link: base && base + pathOf(notification),
      session: session && { ...session, title: title && plainLine(title) },
      detail: text && plainText(text),
      buttons: buttons.length > 0 ? buttons : undefined,
    },
  };
}

/** The text under the title, for receivers that show one. */
export function bodyOf({ data }: Message): string {
  return [data.detail, data.link].filter(Boolean).join('\n') || data.title;
}
