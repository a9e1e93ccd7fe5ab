// The tokens behind a notification's Approve and Deny buttons. Each names one stored notification and
// one answer, and is signed with a secret that belongs to that notification alone.
import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Notification, NotificationStore } from './notification-store.js';

const TOKEN = /^hfa_([\w-]{22})\.(msg_[\w-]{22})\.(allow|deny)\.[0-9a-f]{64}$/;

/** The one call of `agent.respond` that a token permits. */
export interface AnswerGrant {
  owner: string;
  sessionId: string;
  actionId: string;
  inputRevision: number;
  optionId: string;
}

export function answerToken(
  entryId: string,
  { id, answer }: Notification,
  optionId: string,
): string | undefined {
  if (!answer?.optionIds.includes(optionId)) return undefined;
  const signed = `hfa_${entryId}.${id}.${optionId}`;
  return `${signed}.${createHmac('sha256', answer.secret).update(signed).digest('hex')}`;
}

/** Returns `undefined` for a token that is wrong or has expired. */
export async function checkAnswerToken(
  store: Pick<NotificationStore, 'find'>,
  token: string,
): Promise<AnswerGrant | undefined> {
  const [, entryId, id, optionId] = TOKEN.exec(token) ?? [];
  if (!entryId || !id || !optionId) return undefined;
  const notification = await store.find(entryId, id);
  if (!notification) return undefined;
  const { owner, session, actionId, answer } = notification;
  const expected = answerToken(entryId, notification, optionId);
  if (!expected || !timingSafeEqual(Buffer.from(expected), Buffer.from(token))) return undefined;
  if (!session || !actionId || !answer || answer.expiresAt <= Date.now()) return undefined;
  const { inputRevision } = answer;
  return { owner, sessionId: session.sessionId, actionId, inputRevision, optionId };
}
