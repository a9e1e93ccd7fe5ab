// What each step of a shipment works with, and how a step fails.
import type { Shipment } from '../../protocol/workspace.js';
import type { OwnerContext } from '../host.js';
import type { ShipmentRecord, WorktreeRecord } from '../records.js';
import type { CheckpointContext } from '../review/checkpoints.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { decodeGitText, summarizePaths } from '../worktrees/checkout.js';
import type { IdleContext } from '../worktrees/require-idle.js';
import type { WorktreeGit } from '../worktrees/worktree-git.js';
import type { WorktreeRows } from '../worktrees/worktree-rows.js';

const FILES_LISTED = 100;

export type ShipContext = CheckpointContext &
  IdleContext &
  WorktreeRows &
  OwnerContext<'log'> &
  Pick<WorkspaceStore, 'id' | 'rows' | 'scope'>;

export interface ShipJob {
  workspace: ShipContext;
  record: WorktreeRecord;
  /** As last stored. */
  readonly shipment: ShipmentRecord;
  gits: WorktreeGit;
  /** The agent's sandbox profile. git then runs in a sandbox too. */
  profile?: string;
  /** A private directory that lasts as long as the shipment. */
  directory: string;
  /** The supervisor died during this step, and took along any git that it was running. */
  resumed: boolean;
  save(changes: Partial<ShipmentRecord>): void;
}

/** A step returns the changes that are stored together with its end. */
export type ShipStep = (job: ShipJob) => Promise<Partial<ShipmentRecord> | void>;

type Failure = NonNullable<Shipment['failure']>;

export class ShipFailure extends Error {
  readonly failure: Failure;

  /** `paths` are in the form that `Git.fields` returns. `FILES` in the message stands for them. */
  constructor(cause: Failure['cause'], template: string, paths: string[] = []) {
    super(paths.length > 0 ? template.replace('FILES', () => summarizePaths(paths)) : template);
    this.failure = {
      cause,
      message: this.message,
      files: paths.slice(0, FILES_LISTED).map(decodeGitText),
    };
  }
}

export function shipmentDirectory(
  workspace: Pick<WorkspaceStore, 'directory'>,
  worktreeId: string,
): string {
  return `${workspace.directory}/reviews/${worktreeId}/shipment`;
}

export function addWarning(job: ShipJob, text: string): void {
  const { warning } = job.shipment;
  if (!warning?.includes(text)) job.save({ warning: warning ? `${warning} ${text}` : text });
}

/** Whether signing and pushing need a terminal of their own, outside the agent's sandbox. */
export function hasOutside({ profile, workspace }: ShipJob): boolean {
  return profile !== undefined && !workspace.host.settings['sandbox.required'];
}

export async function worktreeHead({ gits }: ShipJob): Promise<string> {
  return gits.git.text(['rev-parse', '--verify', 'HEAD']);
}
