// Defines NATS users that are restricted to one owner, and stores the private server's list of
// them.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { OWNER_USER_PREFIX } from '../protocol/address.js';
import { subjects } from '../protocol/subjects.js';
import type { Layout } from '../store/layout.js';
import { readIfPresent, writeAtomically } from '../system/files.js';

/** Passwords, by owner. */
type NatsUsers = Map<string, string>;

function usersPath(layout: Layout): string {
  return join(layout.nats, 'users.json');
}

export function readNatsUsers(layout: Layout): NatsUsers {
  return new Map(JSON.parse(readIfPresent(usersPath(layout))?.toString() ?? '[]'));
}

export function writeNatsUsers(layout: Layout, users: NatsUsers): void {
  writeAtomically(usersPath(layout), JSON.stringify([...users]), { flush: true });
}

export function newPassword(): string {
  return randomBytes(24).toString('hex');
}

/**
 * Returns an entry for the `users` list in a NATS config. The user gets no `_INBOX`, JetStream API
 * or `allow_responses`, since each would give access beyond the owner's own subjects.
 */
export function userEntry(owner: string, password: string): string {
  const subscribe = [
    subjects.output(owner, '*'),
    subjects.event(owner, '*', '>'),
    `${subjects.inbox(owner)}.>`,
  ];
  return `{
  user: "${OWNER_USER_PREFIX}${owner}", password: "${password}"
  permissions {
    publish: ["${subjects.command(owner, '*', '>')}"]
    subscribe: ${JSON.stringify(subscribe)}
  }
}`;
}
