// Writes the tombstone of a session whose chart has reached `erased`, and removes the session's
// files.
import type { SessionServices } from '../../session/session-services.js';
import type { Session } from '../../session/session.js';
import { writeTombstone, type Tombstone } from '../../store/tombstones.js';
import { eraseDirectory } from '../../store/trash.js';
import { steadyNow } from '../../system/clock.js';

type Erasable = Pick<Session, 'store' | 'operations' | 'stopReplication'>;

function tombstoneOf({ store, operations }: Erasable): Tombstone {
  const deleteIds = new Set(
    operations.flatMap(({ type, operationId }) => (type === 'delete' ? operationId : [])),
  );
  const deleteKeys = [...store.journal.receipts].flatMap(([key, { operationId = '' }]) =>
    deleteIds.has(operationId) ? [[key, operationId] satisfies [string, string]] : [],
  );
  const { id: sessionId, owner, name, description } = store;
  const { key } = description;
  return { sessionId, owner, at: steadyNow(), name, key, operations, deleteKeys };
}

/** Returns the tombstone. A session whose start failed gets none. */
export async function eraseSession(
  session: Erasable,
  { layout, disk, log }: Pick<SessionServices, 'layout' | 'disk' | 'log'>,
): Promise<Tombstone | undefined> {
  const { id: sessionId, owner } = session.store;
  await session.stopReplication();
  const tombstone = session.store.neverRan ? undefined : tombstoneOf(session);
  try {
    if (tombstone) disk.writeUsingReserve(() => writeTombstone(layout, tombstone));
  } catch (error) {
    // Erasing sessions is how a full disk is fixed, so this failure must not stop the erase.
    log.error({ err: error, sessionId }, 'could not write a tombstone');
  }
  await disk.writeCritical(() => eraseDirectory(layout, { sessionId, owner }));
  return tombstone;
}
