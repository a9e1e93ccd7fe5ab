// Removes the files of a session that the chart has erased, and leaves its tombstone.
import type { Session } from '../../session/session.js';
import { writeTombstone, type Tombstone } from '../../store/tombstones.js';
import { eraseDirectory } from '../../store/trash.js';
import { steadyNow } from '../../system/clock.js';

function tombstoneOf({ id, owner, description, operations, journal }: Session): Tombstone {
  const deletes = new Set(
    operations.flatMap((each) => (each.type === 'delete' ? each.operationId : [])),
  );
  const deleteKeys = [...journal.receipts].flatMap(([key, { operationId = '' }]) =>
    deletes.has(operationId) ? [[key, operationId] satisfies [string, string]] : [],
  );
  const { name, key } = description;
  return { sessionId: id, owner, at: steadyNow(), name, key, operations, deleteKeys };
}

export async function eraseSession(session: Session): Promise<Tombstone | undefined> {
  const { host, id: sessionId, owner } = session;
  await session.stopReplication();
  const tombstone = session.neverRan ? undefined : tombstoneOf(session);
  try {
    if (tombstone) host.disk.writeUsingReserve(() => writeTombstone(host.layout, tombstone));
  } catch (error) {
    // Erasing is how a full disk is mended, so it goes on without.
    host.log.error({ err: error, sessionId }, 'a tombstone could not be written');
  }
  await host.disk.writeCritical(() => eraseDirectory(host.layout, { sessionId, owner }));
  return tombstone;
}
