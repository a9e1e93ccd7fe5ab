// What an agent session needs from its shard, in addition to the services that every session gets.
import type { HoldfastError } from '../protocol/errors.js';
import type { Call, CreatingMethod, Parsed, Result } from '../protocol/methods.js';
import type { SessionFacts } from '../protocol/session.js';
import type { Pin } from '../protocol/tooling.js';
import type { Lineage } from '../session/creation.js';
import type { HandledMethod } from '../session/handler.js';
import type { Session, SessionHost } from '../session/session.js';
import type { CreationKey } from '../store/description.js';
import type { PinnedExtension } from '../workspace/extensions/settings.js';
import type { BoundaryResult, TurnBoundary } from '../workspace/review/turn-checkpoints.js';
import type { ProcessSlots } from './process/slots.js';

export type ChildSummary = Pick<
  SessionFacts,
  'sessionId' | 'kind' | 'name' | 'lifecycle' | 'createdAt'
> & { key?: CreationKey };

/** Access to parent and child sessions. An agent and its tasks share a shard, so reads are synchronous. */
export interface Family {
  /** False until the shard has loaded all of its sessions. */
  readonly complete: boolean;
  /** Newest first. */
  childrenOf(parentId: string): ChildSummary[];
  /** The creation key hashes of the children that are still being created. */
  expectedBy(parentId: string): string[];
  find(sessionId: string): Session | undefined;
  factsOf(sessionId: string): SessionFacts | undefined;
  /** Returns the new session's id. */
  create(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey,
    lineage: Lineage,
  ): Promise<string>;
  /** Validates a call in the same way as one that arrives over NATS. */
  parse(owner: string, method: string, params: unknown): Call;
  call<Name extends HandledMethod>(
    session: Session,
    call: Call<Name>,
    signal?: AbortSignal,
  ): Promise<Result<Name>>;
}

/** Calls to the main thread, which owns the workspaces. */
export interface WorkspaceProcedures {
  resolvePins(owner: string, workspaceId: string, pins: Pin[]): PinnedExtension[];
  /** Throws if the workspace has been removed. */
  requireWorkspace(owner: string, workspaceId: string): void;
  checkpointTurn(
    owner: string,
    workspaceId: string,
    worktreeId: string,
    boundary: TurnBoundary,
  ): Promise<BoundaryResult>;
  upload(
    owner: string,
    root: string,
    params: Parsed<'workspace.upload'>,
  ): Promise<Result<'workspace.upload'>>;
  uploadStatus(
    owner: string,
    uploadId: string,
    root: string,
  ): Promise<Result<'workspace.uploadStatus'> | undefined>;
}

export interface AgentHost extends SessionHost {
  family: Family;
  slots: ProcessSlots;
  workspaces: {
    ask<Name extends keyof WorkspaceProcedures>(
      name: Name,
      ...args: Parameters<WorkspaceProcedures[Name]>
    ): Promise<Awaited<ReturnType<WorkspaceProcedures[Name]>>>;
  };
  /** Converts anything thrown to a protocol error. */
  toError(error: unknown): HoldfastError;
}
