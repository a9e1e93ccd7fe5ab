// The names and limits of Holdfast's streams and key-value buckets in JetStream.
import type { StreamInfo } from 'nats';
import { BINDING_MS } from '../protocol/defaults.js';

export const OUTPUT_STREAM = 'HOLDFAST_OUTPUT';

/** Each session's last known facts, by `<owner>.<sessionId>`. A replica of the nodes' disks. */
export const SESSION_REGISTRY = 'HOLDFAST_SESSIONS';

/** Claims, by `<owner>.<name>` and `<owner>.<hash of the key>`. */
export const NAMES = 'HOLDFAST_NAMES';
export const KEYS = 'HOLDFAST_KEYS';

/** The session that each call by name is bound to, by a hash of the owner, the name and the key. */
export const BINDINGS = 'HOLDFAST_BINDINGS';

/** The nodes, by `name.<name>`, and those that were forgotten, by `forgotten.<id>`. */
export const NODES = 'HOLDFAST_NODES';

/** The hashes of the gateway's tokens, by id. They exist nowhere else, so they need a backup. */
export const TOKENS = 'HOLDFAST_TOKENS';

/** Each `notify` entry's queues and position. It exists only once a node has such an entry. */
export const NOTIFICATIONS = 'HOLDFAST_NOTIFY';

/** Longer than a notification is retried, so that its record also keeps it from being queued twice. */
const NOTIFICATION_RECORD_MS = 7 * 24 * 3_600_000;

/** How long the idempotency key of a creation is remembered. */
export const CREATION_KEY_MS = 24 * 3_600_000;

export const BUCKETS = {
  // Its size is a setting.
  [SESSION_REGISTRY]: {},
  [NAMES]: { max_bytes: 64 << 20 },
  [NODES]: { max_bytes: 16 << 20 },
  [TOKENS]: { max_bytes: 64 << 20 },
  [KEYS]: { max_bytes: 256 << 20, ttl: CREATION_KEY_MS },
  // A flood of writes by name must not block other calls, so a full bucket drops its oldest
  // records.
  [BINDINGS]: { max_bytes: 64 << 20, ttl: BINDING_MS, dropsOldest: true },
  [NOTIFICATIONS]: {
    max_bytes: 64 << 20,
    ttl: NOTIFICATION_RECORD_MS,
    dropsOldest: true,
    onDemand: true,
  },
};

export type Bucket = keyof typeof BUCKETS;

/**
 * Each server of a cluster reports its own `created` for a stream, so the description holds a
 * shared one.
 */
export function newDescription(): string {
  return `Created by Holdfast at ${Date.now()}`;
}

export function creationTimeOf({ config, created }: StreamInfo): number {
  return Number(/ at (\d+)$/.exec(config.description ?? '')?.[1]) || Date.parse(created);
}
