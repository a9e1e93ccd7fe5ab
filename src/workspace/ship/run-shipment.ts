// Runs a worktree's stored shipment to its end, a step of its chart at a time. The caller must hold the
// worktree's lock.
import { rmSync } from 'node:fs';
import { ChartDriver } from '../../../machines/driver.js';
import { shipmentMachine, type ShipmentInput } from '../../../machines/shipment.js';
import { HoldfastError, messageOf } from '../../protocol/errors.js';
import { keyedLimit } from '../../system/keyed-limit.js';
import type { ShipmentRecord } from '../records.js';
import { requireFiles } from '../worktrees/checkout.js';
import { GitFailed } from '../worktrees/git.js';
import { isRunning } from '../worktrees/require-idle.js';
import { sandboxOf, useWorktreeGit } from '../worktrees/worktree-git.js';
import { requireWorktree, updateWorktree } from '../worktrees/worktree-rows.js';
import { check } from './check.js';
import { commit, signCommit } from './commit.js';
import { land } from './land.js';
import { merge, signMerge } from './merge.js';
import { followSquash, returnToBranch } from './move-branch.js';
import { push } from './push.js';
import { ShipFailure, shipmentDirectory, type ShipContext, type ShipStep } from './ship-job.js';

const STEPS: Partial<Record<string, ShipStep>> = {
  checking: check,
  committing: commit,
  signingCommit: signCommit,
  pushing: push,
  merging: merge,
  signingMerge: signMerge,
  returning: returnToBranch,
  aborting: returnToBranch,
  landing: land,
  following: followSquash,
};

export const shipmentChart = new ChartDriver(shipmentMachine);

/** Two merges into one branch would each start from the same commit, and the second would fail. */
const serializeByBranch = keyedLimit(1);

function failureOf(error: unknown): ShipmentRecord['failure'] {
  if (error instanceof ShipFailure) return error.failure;
  const cause =
    error instanceof HoldfastError && !(error instanceof GitFailed) ? 'refused' : 'git_failed';
  return { cause, message: messageOf(error), files: [] };
}

class ShipmentRun {
  constructor(
    private readonly workspace: ShipContext,
    private readonly worktreeId: string,
    public shipment: ShipmentRecord,
  ) {}

  readonly save = (changes: Partial<ShipmentRecord>): void => {
    const shipment = { ...this.shipment, ...changes };
    updateWorktree(this.workspace, this.worktreeId, { shipment });
    this.shipment = shipment;
  };

  async run(): Promise<void> {
    // This is the only runner, so a shipment that is past its first step was interrupted.
    let resumed = this.shipment.value !== 'checking';
    for (let step; (step = STEPS[String(this.shipment.value)]); resumed = false) {
      const [type, changes] = await this.#perform(step, resumed).then(
        (result) => ['done', { ...result }] as const,
        (error: unknown) =>
          ['failed', { failure: this.shipment.failure ?? failureOf(error) }] as const,
      );
      await this.#advance({ type }, changes);
    }
  }

  async #perform(step: ShipStep, resumed: boolean): ReturnType<ShipStep> {
    const { workspace, worktreeId, save } = this;
    const record = requireWorktree(workspace, worktreeId);
    requireFiles(record);
    const [profile, directory] = [
      sandboxOf(workspace, record),
      shipmentDirectory(workspace, worktreeId),
    ];
    const latest = (): ShipmentRecord => this.shipment;
    return useWorktreeGit(workspace, record, undefined, (gits) =>
      step({
        ...{ workspace, record, gits, profile, directory, resumed, save },
        get shipment() {
          return latest();
        },
      }),
    );
  }

  async #advance(input: ShipmentInput, changes: Partial<ShipmentRecord>): Promise<void> {
    const { value, action } = this.shipment;
    shipmentChart.send({ value, context: { action } }, input, (next) =>
      this.save({ ...changes, value: next.value }),
    );
    if (!STEPS[String(this.shipment.value)]) await this.#tidy();
  }

  /** Erases the caller's environment, and the terminals except one that shows a failure. */
  async #tidy(): Promise<void> {
    const { workspace, worktreeId, shipment } = this;
    rmSync(shipmentDirectory(workspace, worktreeId), { recursive: true, force: true });
    const unneeded = Object.values(shipment.terminals).filter(
      (each) => each !== shipment.sessionId,
    );
    // One that is left behind expires like any finished session.
    await Promise.allSettled(
      unneeded.map((sessionId) => workspace.host.sessions.delete(sessionId)),
    );
  }
}

export async function runShipment(workspace: ShipContext, worktreeId: string): Promise<void> {
  const { shipment, commonDir } = requireWorktree(workspace, worktreeId);
  if (!isRunning(shipment)) return;
  const run = (): Promise<void> => new ShipmentRun(workspace, worktreeId, shipment).run();
  await (shipment.action === 'merge'
    ? serializeByBranch(`${commonDir} ${shipment.baseBranch}`, run)
    : run());
}
