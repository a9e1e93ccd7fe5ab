// Every NATS subject of the protocol, built and taken apart.
import { NAME_PATTERN } from './names.js';

/** Stands in the session's place in a command subject that any node may take. */
export const ANY = 'any';

export const EVENT_STREAM = 'HOLDFAST_EVENTS';

export const subjects = {
  command: (owner: string, target: string, method: string): string =>
    `holdfast.cmd.${owner}.${target}.${method}`,
  output: (owner: string, sessionId: string): string => `holdfast.out.${owner}.${sessionId}`,
  event: (owner: string, sessionId: string, type: string): string =>
    `holdfast.evt.${owner}.${sessionId}.${type}`,
  inbox: (owner: string): string => `holdfast.inbox.${owner}`,
  /** Tells an owner's clients that unanswered requests may have been lost in a restart. */
  resumed: (owner: string): string => `holdfast.inbox.${owner}.resumed`,
  admin: (method: string): string => `holdfast.admin.${method}`,
  /** From a gateway to every supervisor. */
  metrics: 'holdfast.metrics',
  /** Between nodes: a command passed on to the node that has its session. */
  forward: (node: string, owner: string, method: string): string =>
    `holdfast.node.${owner}.${node}.${method}`,
};

/** Clients route by a method's name, without loading the table. */
export function isAdminName(method: string): boolean {
  return method.startsWith('token.');
}

/** Reads a command's or a forwarded command's subject, which have the same shape. */
export function parseCommandSubject(
  subject: string,
): { owner: string; target: string; method: string } | undefined {
  const [, , owner = '', target = '', ...method] = subject.split('.');
  return NAME_PATTERN.test(owner) ? { owner, target, method: method.join('.') } : undefined;
}

/** The server does not check reply subjects, so a caller could aim a reply at any subject. */
export function isOwnReplySubject(reply: string, owner: string): boolean {
  return reply.startsWith(`${subjects.inbox(owner)}.`) || reply.startsWith('_INBOX.');
}
