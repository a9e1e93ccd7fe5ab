// The messages that nodes exchange. Nodes of different versions run together during an upgrade, so
// no name or value here may change. Only additions are safe.
import type { IncomingRequest } from '../../bus/commands.js';
import type { NodeReport } from '../../bus/node-registry.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { EntryStatus, EntryTest } from '../../protocol/notify-methods.js';
import type { Workspace } from '../../protocol/workspace.js';
import type { InboxFilter, InboxPage } from '../index/inbox-page.js';
import type { SessionPage } from '../index/session-page.js';

/** A message to all nodes. */
export type Notice =
  /** A heartbeat. `clock` is a reading of the sender's clock, for stating deadlines to it. */
  | { type: 'beat'; report: NodeReport; clock?: string }
  /** Asks every node for a heartbeat. */
  | { type: 'hello' }
  /** Asks every node to read the node registry again. */
  | { type: 'registry_changed' }
  /** The node was renamed, so its old id is out of use. */
  | { type: 'left'; nodeId: string };

/** The session that an idempotency key of a call by name is bound to. */
export interface KeyBinding {
  /** Of the owner, the name and the key. */
  hash: string;
  sessionId: string;
  /** The binding is stored in JetStream. */
  replicated: boolean;
}

/** Accompanies a request that one node forwards to another. */
export interface Forwarding {
  /**
   * `offer`: a new session, which the receiver may decline. `owner`: the receiver has the target.
   */
  why: 'offer' | 'owner';
  hops: number;
  /** Set if the caller gave a session's name, which has been replaced by the bound session's id. */
  binding?: KeyBinding;
}

/** A node's session that matches an id or a name. */
export interface SessionMatch {
  sessionId: string;
  /** For a session that was renamed: when it took its name. */
  createdAt: number;
  unfinished: boolean;
  /** The session's name, and any that it is taking. A node that can't rename leaves this out. */
  names?: string[];
  /** The session is still starting, and may lose the claim on its name. */
  unclaimed?: boolean;
  /**
   * The match is definitive: the call's key is bound to this session, or its tombstone has the
   * reply.
   */
  buried?: boolean;
}

/** What to look for on a node. Exactly one field is set. */
export interface WorkspaceQuery {
  workspaceId?: string;
  /** The hash of the idempotency key that created a workspace. */
  keyHash?: string;
  uploadId?: string;
  /** A directory. */
  path?: string;
}

type WithOwner<Args = unknown> = Args & { owner: string };

/**
 * After the deadline `answerBy`, the sender has reported a timeout, so the receiver must not act.
 */
type WithDeadline<Args> = Args & { answerBy?: string };

/** The requests that a node serves. */
export interface PeerProcedures {
  report(args: object): NodeReport;
  /** Accepts a forwarded request. The receiver replies directly to the original caller. */
  take(args: WithDeadline<Omit<IncomingRequest, 'body'> & Forwarding>, body: Uint8Array): void;
  find(args: WithOwner<{ target: string; idempotencyKey?: string }>): SessionMatch | undefined;
  list(args: WithOwner<{ params: Parsed<'session.list'> }>): Promise<SessionPage>;
  catalog(args: WithOwner): Result<'agent.catalog'>;
  actions(args: WithOwner): Promise<Result<'agent.actions'>>;
  inbox(args: WithOwner<{ filter: InboxFilter }>): Promise<InboxPage>;
  abort(args: WithOwner<{ requestId?: string; target?: string }>): Promise<boolean>;
  /** `body` is the caller's `blob.put` request. */
  putBlob(args: WithOwner, body: Uint8Array): Result<'blob.put'>;
  /** Whether the node has the workspace, upload or directory. */
  holds(args: WithOwner<WorkspaceQuery>): Promise<boolean>;
  workspaces(args: WithOwner<{ page?: string }>): { workspaces: Workspace[]; truncated: boolean };
  notifyStatus(args: object): EntryStatus[];
  notifyTest(args: { entryId: string; key: string }): Promise<EntryTest>;
  setDraining(args: WithDeadline<{ draining: boolean }>): NodeReport;
}
