// Every NATS subject of the protocol, built and taken apart.
import { NAME_PATTERN } from './names.js';

/** Stands in the session's place in a command subject that any node may take. */
export const ANY = 'any';

export const EVENT_STREAM = 'HOLDFAST_EVENTS';

export const subjects = {
  command: (owner: string, target: string, method: string): string =>
    `holdfast.cmd.${owner}.${target}.${method}`,
  /** Every node answers with a `target` that stands for `any`, and leads to that node alone. */
  entries: (owner: string): string => `holdfast.cmd.${owner}.all.entry`,
  output: (owner: string, sessionId: string): string => `holdfast.out.${owner}.${sessionId}`,
  event: (owner: string, sessionId: string, type: string): string =>
    `holdfast.evt.${owner}.${sessionId}.${type}`,
  inbox: (owner: string): string => `holdfast.inbox.${owner}`,
  /** Tells an owner's clients that unanswered requests may have been lost in a restart. */
  resumed: (owner: string): string => `holdfast.inbox.${owner}.resumed`,
  admin: (method: string): string => `holdfast.admin.${method}`,
  adminVia: (entry: string, method: string): string => `holdfast.admin.via.${entry}.${method}`,
  /** From a gateway to every supervisor. */
  metrics: 'holdfast.metrics',
  /** Between gateways: an MCP request has been cancelled, which another gateway may be serving. */
  mcpCancel: 'holdfast.gateway.mcp-cancel',
  /** Between nodes: what each says of itself, and requests to one, by its name or its run. */
  presence: 'holdfast.presence',
  peer: (address: string): string => `holdfast.peer.${address}`,
  /** From a node to JetStream: one block of a session's output. */
  outputCopy: (owner: string, sessionId: string, rest: string): string =>
    `holdfast.copy.${owner}.${sessionId}.${rest}`,
};

/** Clients route by a method's name, without loading the table. */
export function isAdminName(method: string): boolean {
  return /^(?:token\.|node\.(?:drain|resume|forget)$)/.test(method);
}

export function parseCommandSubject(
  subject: string,
): { owner: string; method: string } | undefined {
  const [, , owner = '', , ...method] = subject.split('.');
  return NAME_PATTERN.test(owner) ? { owner, method: method.join('.') } : undefined;
}

/** The server does not check reply subjects, so a caller could aim a reply at any subject. */
export function isOwnReplySubject(reply: string, owner: string): boolean {
  return reply.startsWith(`${subjects.inbox(owner)}.`) || reply.startsWith('_INBOX.');
}
