// Handles the methods that start a shipment, and that wait for one.
import { mkdirSync, rmSync } from 'node:fs';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import type { Shipment } from '../../protocol/workspace.js';
import { readCallerEnvironment, writeCallerEnvironment } from '../../store/caller-environment.js';
import { newId } from '../../system/new-id.js';
import { waitAtMost } from '../../system/timers.js';
import type { ShipmentRecord, WorktreeRecord } from '../records.js';
import { ReviewStore } from '../review/review-store.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { exclusively, type ExclusiveContext } from '../worktrees/exclusive.js';
import { isRunning, requireIdleAgent, requireNoShipment } from '../worktrees/require-idle.js';
import { requireWorktree } from '../worktrees/worktree-rows.js';
import { shipmentChart } from './run-shipment.js';
import { shipmentDirectory } from './ship-job.js';

/** Within the time that a client gives a slow call. */
const MAX_WAIT_MS = 20_000;

const ACTIONS = {
  'worktree.commit': 'commit',
  'worktree.merge': 'merge',
  'worktree.update': 'update',
  'worktree.push': 'push',
} as const;

type ShipMethod = keyof typeof ACTIONS;
type Context = ExclusiveContext & Pick<WorkspaceStore, 'runOnce'>;

/** The run of each shipment that this supervisor has begun or is waiting for, by its id. */
const runs = new Map<string, Promise<void>>();

function shipmentFacts(record: ShipmentRecord): Shipment {
  const {
    shipmentId,
    action,
    value,
    baseBranch,
    remote,
    sessionId,
    result,
    output,
    warning,
    failure,
  } = record;
  const state = value === 'completed' || value === 'failed' ? value : 'running';
  const outcome =
    state === 'completed'
      ? { commit: result, upToDate: record.upToDate }
      : state === 'failed' && { failure };
  return { shipmentId, action, state, baseBranch, remote, sessionId, output, warning, ...outcome };
}

export async function waitForShipment(
  workspace: Context,
  { worktreeId, timeoutMs }: Pick<Parsed<'worktree.shipment'>, 'worktreeId' | 'timeoutMs'>,
): Promise<Result<'worktree.shipment'>> {
  const { shipment } = requireWorktree(workspace, worktreeId);
  if (isRunning(shipment)) {
    const { shipmentId } = shipment;
    const run =
      runs.get(shipmentId) ??
      exclusively(workspace, worktreeId, () => {}).finally(() => runs.delete(shipmentId));
    runs.set(shipmentId, run);
    // It can fail only if the record can't be stored. The next call then takes it up again.
    run.catch((error: unknown) =>
      workspace.host.log.error({ err: error, worktreeId }, 'a shipment was interrupted'),
    );
    await waitAtMost(Math.min(timeoutMs, MAX_WAIT_MS), run);
  }
  const latest = requireWorktree(workspace, worktreeId).shipment;
  return { shipment: latest && shipmentFacts(latest) };
}

function newShipment(
  workspace: Context,
  record: WorktreeRecord,
  { method, params }: Call<ShipMethod>,
): ShipmentRecord {
  const action = ACTIONS[method];
  const {
    message,
    noVerify,
    baseBranch = record.baseBranch,
    squash,
    remote,
  }: Partial<Parsed<'worktree.merge'> & Parsed<'worktree.push'>> = params;
  const hasBase = action === 'merge' || action === 'update';
  if (hasBase && !baseBranch)
    throw new HoldfastError(
      'invalid_request',
      'The worktree did not come from a branch that Holdfast knows. Name the branch (baseBranch).',
    );
  const { firstPrompt } = new ReviewStore(workspace, record).state;
  return {
    ...{ shipmentId: newId('ship'), action, squash, remote, noVerify, terminals: {} },
    hasMessage: message !== undefined,
    value: shipmentChart.initial({ action }).value,
    message:
      message ?? (firstPrompt?.replace(/\p{Cc}/gu, ' ').trim() || `Work on ${record.branch}`),
    baseBranch: hasBase ? baseBranch : undefined,
  };
}

export async function startShipment(
  workspace: Context,
  call: Call<ShipMethod>,
): Promise<Result<ShipMethod>> {
  const { worktreeId, callerEnv, timeoutMs } = call.params;
  const { host, owner } = workspace;
  const { operationId, replayed } = await workspace.runOnce(call, async (commit) => {
    requireNoShipment(requireWorktree(workspace, worktreeId));
    await requireIdleAgent(workspace, requireWorktree(workspace, worktreeId));
    const record = requireWorktree(workspace, worktreeId);
    const shipment = newShipment(workspace, record, call);
    const directory = shipmentDirectory(workspace, worktreeId);
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const agentsEnv = readCallerEnvironment(
      host.layout.session({ sessionId: record.sessionId, owner }),
    );
    writeCallerEnvironment(directory, callerEnv ?? { ...record.env, ...agentsEnv });
    return commit(
      { rows: [['worktrees', worktreeId, { ...record, shipment }]] },
      { operationId: shipment.shipmentId },
    );
  });
  const { shipment } = await waitForShipment(workspace, { worktreeId, timeoutMs });
  if (shipment?.shipmentId === operationId) return { shipment, replayed };
  throw new HoldfastError('not_found', 'That call has ended, and another has replaced its result.');
}
