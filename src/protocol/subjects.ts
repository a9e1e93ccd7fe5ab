// Builds and parses every NATS subject of the protocol.
import { NAME_PATTERN } from './names.js';

/** Replaces the session id in a command subject that any node may handle. */
export const ANY = 'any';

export const EVENT_STREAM = 'HOLDFAST_EVENTS';

export const subjects = {
  command: (owner: string, target: string, method: string): string =>
    `holdfast.cmd.${owner}.${target}.${method}`,
  /** Every node replies with a `target` that works like `any`, but routes to that node only. */
  entries: (owner: string): string => `holdfast.cmd.${owner}.all.entry`,
  output: (owner: string, sessionId: string): string => `holdfast.out.${owner}.${sessionId}`,
  event: (owner: string, sessionId: string, type: string): string =>
    `holdfast.evt.${owner}.${sessionId}.${type}`,
  inbox: (owner: string): string => `holdfast.inbox.${owner}`,
  /** Notifies an owner's clients that a restart may have lost their pending requests. */
  resumed: (owner: string): string => `holdfast.inbox.${owner}.resumed`,
  admin: (method: string): string => `holdfast.admin.${method}`,
  adminVia: (entry: string, method: string): string => `holdfast.admin.via.${entry}.${method}`,
  /** From a gateway to every supervisor. */
  metrics: 'holdfast.metrics',
  /** Between gateways: cancels an MCP request that another gateway may be serving. */
  mcpCancel: 'holdfast.gateway.mcp-cancel',
  /**
   * Between nodes: status reports, and requests to one node, addressed by its name or its run id.
   */
  presence: 'holdfast.presence',
  peer: (address: string): string => `holdfast.peer.${address}`,
  /** From a node to JetStream: one block of a session's output. */
  outputCopy: (owner: string, sessionId: string, rest: string): string =>
    `holdfast.copy.${owner}.${sessionId}.${rest}`,
};

export function parseCommandSubject(
  subject: string,
): { owner: string; method: string } | undefined {
  // The subject is `holdfast.cmd.<owner>.<target>.<method>`, and a method's name has dots of its own.
  const [, , owner = '', , ...method] = subject.split('.');
  return NAME_PATTERN.test(owner) ? { owner, method: method.join('.') } : undefined;
}

/**
 * NATS does not check reply subjects, so a caller could otherwise direct a reply to any subject.
 */
export function isOwnReplySubject(reply: string, owner: string): boolean {
  return reply.startsWith(`${subjects.inbox(owner)}.`) || reply.startsWith('_INBOX.');
}
