// Keeps a revert or a shipment from changing a worktree that is in use.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { OwnerContext } from '../host.js';
import type { ShipmentRecord, WorktreeRecord } from '../records.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { requireFiles } from './checkout.js';
import { originalStateDirectory } from './ownership.js';

export type IdleContext = OwnerContext<'sessions' | 'isUnfinished' | 'layout'> &
  Pick<WorkspaceStore, 'directory'>;

export function isRunning(shipment: ShipmentRecord | undefined): shipment is ShipmentRecord {
  return shipment !== undefined && shipment.value !== 'completed' && shipment.value !== 'failed';
}

export async function isInTurn(
  { host }: OwnerContext<'sessions' | 'isUnfinished'>,
  { sessionId }: WorktreeRecord,
): Promise<boolean> {
  const facts = host.isUnfinished(sessionId) ? await host.sessions.facts(sessionId) : undefined;
  return facts?.kind === 'agent' && facts.activeTurnId !== undefined;
}

/** A shipment may wait for a person, so other work fails at once instead of queueing behind it. */
export function requireNoShipment({ shipment }: WorktreeRecord): void {
  if (!isRunning(shipment)) return;
  const { action, sessionId } = shipment;
  const where = sessionId ? ` in the session ${sessionId}` : '';
  throw new HoldfastError(
    'invalid_lifecycle',
    `A ${action} is running${where}. Wait for it, or close that session to stop it.`,
    because('worktree_busy', { sessionId }),
  );
}

export async function requireIdleAgent(
  workspace: IdleContext,
  record: WorktreeRecord,
): Promise<void> {
  requireFiles(record);
  const original = originalStateDirectory(workspace, record);
  if (original)
    throw new HoldfastError(
      'invalid_lifecycle',
      `This state directory is a copy. Use the original, ${quote(original)}.`,
    );
  if (await isInTurn(workspace, record))
    throw new HoldfastError(
      'turn_active',
      'The agent is in a turn. Wait for it to end, or cancel it.',
      because('worktree_busy', { sessionId: record.sessionId }),
    );
}
