// The interface between the main thread and a shard, and the rule that assigns sessions to shards.
import type { MessagePort } from 'node:worker_threads';
import type { WorkspaceProcedures } from '../../agent/agent-host.js';
import type { ReplyTo } from '../../bus/commands.js';
import type { Deadline } from '../../bus/deadline.js';
import type { Epoch } from '../../bus/prepare-streams.js';
import type { Settings } from '../../config/settings.js';
import type { Job } from '../../jobs/jobs.js';
import type { Action } from '../../protocol/agent.js';
import type { Call, CreatingMethod } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import type { Creation, Lineage } from '../../session/creation.js';
import type { HandledMethod } from '../../session/handler.js';
import type { NameProcedures } from '../../session/session-services.js';
import type { CreationKey } from '../../store/description.js';
import type { SessionKey } from '../../store/layout.js';
import type { Tombstone } from '../../store/tombstones.js';
import type { PinnedExtension } from '../../workspace/extensions/settings.js';
import type { NodeIdentity } from '../cluster/node-identity.js';
import type { InboxFilter, InboxPage } from '../index/inbox-page.js';
import type { IndexEntry } from '../index/index-entry.js';

/** What a shard's thread is started with. */
export interface ShardTask extends NodeIdentity {
  /** This shard's number, from 0 to `count - 1`. */
  index: number;
  count: number;
  forgottenAt: number;
  natsUrl: string;
  settings: Settings;
  /** The ids of the sessions that have repeatedly crashed this shard. */
  quarantined: string[];
  port: MessagePort;
  /** The shared memory behind `ShardVitals`, `DiskReserve` and `ProcessSlots`. */
  vitals: SharedArrayBuffer;
  diskFlag: SharedArrayBuffer;
  agentSlots: SharedArrayBuffer;
}

/** This many hex digits at the end of a session's id determine its shard. */
const SHARD_DIGITS = 6;

export function shardOf(sessionId: string, count: number): number {
  return parseInt(sessionId.slice(-SHARD_DIGITS), 16) % count;
}

/**
 * Rewrites a task's id so that the task is in its parent's shard, whatever the number of shards.
 */
export function inParentShard(sessionId: string, parentId = sessionId): string {
  return sessionId.slice(0, -SHARD_DIGITS) + parentId.slice(-SHARD_DIGITS);
}

/** A call that the main thread routed to a shard. The shard replies to the caller directly. */
export interface RoutedCall extends SessionKey {
  call: Call<HandledMethod>;
  /** The size of the request. */
  bytes: number;
  replyTo: ReplyTo;
  deadline?: Deadline;
  /** The call repeats the start that created the session. */
  replayed?: boolean;
}

/** What the main thread calls in a shard. */
export interface ShardProcedures {
  /** Resolves once the session's process is running. */
  create(creation: Creation, pinned: PinnedExtension[], deadline?: Deadline): Promise<void>;
  call(routed: RoutedCall): Promise<void>;
  /** Runs a call of the main thread's own, and returns its result. */
  invoke(sessionId: string, call: Call<HandledMethod>): Promise<object>;
  /** Leaves out sessions that no longer exist. */
  facts(sessionIds: string[]): Promise<SessionFacts[]>;
  /** Returns the open actions of the owner's agents. */
  actions(owner: string): Action[];
  inbox(owner: string, filter: InboxFilter): Promise<InboxPage>;
  countLoaded(): number;
  abort(owner: string, requestId: string | undefined, sessionId?: string): boolean;
  /** Evicts this many bytes of the session's oldest output. */
  trim(sessionId: string, bytes: number): void;
  /** Erases the session, if it is still past its retention time. */
  expire(sessionId: string): Promise<void>;
  /** `undefined` stops replication. */
  setEpoch(epoch: Epoch | undefined): void;
  /** Until the deadline, no other node can have forgotten this one. See cluster/presence.ts. */
  setPublishLease(until: Deadline): void;
  /** Resolves when replication of the loaded sessions has caught up. */
  flush(): Promise<void>;
  stop(): void;
}

/** What a shard calls in the main thread. */
export interface MainThreadProcedures extends WorkspaceProcedures, NameProcedures {
  /** Admits a task that an agent starts, and returns its id. */
  createChild(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey,
    lineage: Lineage,
  ): Promise<string>;
  /** The shard has recovered. `entries` are all of its sessions. */
  ready(entries: IndexEntry[]): void;
  changed(entry: IndexEntry): void;
  /** Resolves once the replicas are purged too, or JetStream has turned out to be unavailable. */
  erased(sessionId: string, tombstone?: Tombstone): Promise<void>;
  replicationFailed(cause: string): void;
  /** Runs a job in the node's job threads. `abortJob` takes the same `id`. */
  runJob(id: string, job: Job): Promise<unknown>;
  abortJob(id: string): void;
}
