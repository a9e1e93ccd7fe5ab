// What the main thread and a shard ask of each other.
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
import type { HandledMethod } from '../../session/handler.js';
import type { Creation, Lineage } from '../../session/creation.js';
import type { CreationKey } from '../../store/description.js';
import type { SessionKey } from '../../store/layout.js';
import type { Tombstone } from '../../store/tombstones.js';
import type { PinnedExtension } from '../../workspace/extensions/settings.js';

export interface ShardTask {
  index: number;
  count: number;
  node: string;
  nodeId: string;
  /** This run of the supervisor. */
  instance: string;
  forgottenAt: number;
  natsUrl: string;
  settings: Settings;
  quarantined: string[];
  port: MessagePort;
  vitals: SharedArrayBuffer;
  diskFlag: SharedArrayBuffer;
  agentSlots: SharedArrayBuffer;
}

const SHARD_DIGITS = 6;

export function shardOf(sessionId: string, count: number): number {
  return parseInt(sessionId.slice(-SHARD_DIGITS), 16) % count;
}

/** Makes a task's id one that is in its parent's shard, however many shards there are. */
export function inParentShard(sessionId: string, parentId = sessionId): string {
  return sessionId.slice(0, -SHARD_DIGITS) + parentId.slice(-SHARD_DIGITS);
}

/** What the node's index holds of a session. */
export interface IndexEntry extends Pick<
  SessionFacts,
  | 'sessionId'
  | 'owner'
  | 'kind'
  | 'name'
  | 'title'
  | 'labels'
  | 'parentId'
  | 'lifecycle'
  | 'archived'
  | 'createdAt'
> {
  key?: CreationKey;
  /** `createdAt` by the steady clock. An older summary lacks it. */
  startedAt?: number;
  workspaceId?: string;
  /** While it is unfinished. */
  cwd?: string;
  /** When its retention time began. Absent if it does not expire. */
  keptSince?: number;
  /** The output that it could give up. */
  outputBytes: number;
}

/** A call from the `any` path. The shard answers the caller itself, so no output comes back. */
export interface RoutedCall extends SessionKey {
  call: Call<HandledMethod>;
  bytes: number;
  replyTo: ReplyTo;
  deadline?: Deadline;
  /** It repeats a creation. */
  replayed?: boolean;
}

export interface ShardProcedures {
  /** Resolves once the process runs. */
  create(creation: Creation, pinned: PinnedExtension[], deadline?: Deadline): Promise<void>;
  call(routed: RoutedCall): Promise<void>;
  facts(sessionIds: string[]): Promise<SessionFacts[]>;
  actions(owner: string): Action[];
  countLoaded(): number;
  abort(owner: string, requestId: string | undefined, sessionId?: string): boolean;
  trim(sessionId: string, bytes: number): void;
  /** Resolves once it is erased, if it is still due. */
  expire(sessionId: string): Promise<void>;
  setEpoch(epoch: Epoch | undefined): void;
  /** Until then no other node can have forgotten this one. */
  setPublishLease(until: Deadline): void;
  /** Resolves when the loaded sessions' copies are level. */
  flush(): Promise<void>;
  stop(): void;
}

export interface MainThreadProcedures extends WorkspaceProcedures {
  /** Gives the id of a task that an agent starts. */
  createChild(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey,
    lineage: Lineage,
  ): Promise<string>;
  /** The shard has taken up all of its sessions, which are these. */
  ready(entries: IndexEntry[]): void;
  changed(entry: IndexEntry): void;
  /** Resolves once JetStream's copies are gone too, or have turned out to be out of reach. */
  erased(sessionId: string, tombstone?: Tombstone): Promise<void>;
  replicationFailed(cause: string): void;
  /** In the node's job threads. `id` is for `abortJob`. */
  runJob(id: string, job: Job): Promise<unknown>;
  abortJob(id: string): void;
}
