// One entry of the `notify` setting: its type, its identity, and what may be shown of it.
import { basename } from 'node:path';
import type { InboxKind } from '../protocol/inbox-kinds.js';
import { hashOf } from '../system/hash.js';

export interface WebhookReceiver {
  webhook: string;
  secret: string;
}

export interface NtfyReceiver {
  ntfy: string;
  token?: string;
}

export interface CommandReceiver {
  command: [program: string, ...args: string[]];
}

export type NotifyEntry = (WebhookReceiver | NtfyReceiver | CommandReceiver) & {
  owner: string;
  name?: string;
  /** The only node that may deliver it. */
  node?: string;
  events?: InboxKind[];
  labels?: Record<string, string>;
  details: boolean;
  buttons: boolean;
  delay: number;
  afterTyping: number;
};

/** The part of a URL that stays when its credentials are replaced. */
function placeOf(address: string): string {
  const { origin, pathname, searchParams } = new URL(address);
  searchParams.delete('auth');
  return `${origin}${pathname}?${searchParams}`;
}

function receiverOf(entry: NotifyEntry): object {
  if ('command' in entry) return { command: entry.command };
  return 'ntfy' in entry ? { ntfy: placeOf(entry.ntfy) } : { webhook: placeOf(entry.webhook) };
}

/**
 * The key of the entry's stored queue and position. It survives reordering and most edits, and is
 * the same on every node.
 */
export function entryIdOf(entry: NotifyEntry): string {
  return hashOf(JSON.stringify([entry.owner, entry.node, entry.name ?? receiverOf(entry)]));
}

/** Changes with any edit, which shows whether the services run the config file as it is now. */
export function revisionOf(entry: NotifyEntry): string {
  return hashOf(JSON.stringify(entry));
}

/** Leaves out paths, topics and arguments, any of which can be a credential. */
export function describeReceiver(entry: NotifyEntry): string {
  if ('command' in entry) return `command ${basename(entry.command[0])}`;
  return 'ntfy' in entry
    ? `ntfy ${new URL(entry.ntfy).host}`
    : `webhook ${new URL(entry.webhook).host}`;
}

/** What logs, metrics and commands call the entry at `index` in the list. */
export function entryLabelOf({ name }: NotifyEntry, index: number): string {
  return name ?? String(index + 1);
}
