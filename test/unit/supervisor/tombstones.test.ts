// Tombstones, on a real directory and with a fake JetStream.
import { expect, it } from 'vitest';
import { Layout } from '../../../src/store/layout.js';
import { writeTombstone } from '../../../src/store/tombstones.js';
import { Tombstones } from '../../../src/supervisor/index/tombstones.js';
import { steadyNow } from '../../../src/system/clock.js';
import { newId } from '../../../src/system/new-id.js';
import { inDirectory } from '../../support/directories.js';

function setUp(home, epoch) {
  const layout = new Layout(home);
  layout.create();
  const purged = [];
  const open = () =>
    new Tombstones({
      layout,
      claimStore: { releaseSession: async (_owner, _id, claims) => purged.push(claims) },
      sessionRegistry: { erase: async (_owner, sessionId) => purged.push(sessionId) },
      jetStreamStatus: { epoch, recheck: (error) => purged.push(error) },
    });
  const tombstones = open();
  const tombstone = {
    sessionId: newId('term'),
    owner: 'me',
    at: steadyNow(),
    name: 'job',
    key: { hash: 'hash', fingerprint: 'fingerprint' },
    operations: [{ operationId: 'op_1', type: 'delete', status: 'completed' }],
    deleteKeys: [['once', 'op_1']],
  };
  writeTombstone(layout, tombstone);
  return { tombstones, tombstone, purged, open };
}

const deleteCall = (sessionId, idempotencyKey) => ({
  method: 'session.delete',
  params: { sessionId, idempotencyKey },
});

it('replays a delete by id or by name, only for the same owner and key, also after a restart', () =>
  inDirectory(async (home) => {
    const { tombstones, tombstone, open } = setUp(home, {});
    await tombstones.add(tombstone);
    for (const instance of [tombstones, open()]) {
      for (const target of [tombstone.sessionId, 'job']) {
        const replayed = { operationId: 'op_1', replayed: true };
        expect(instance.resultFor('me', deleteCall(target, 'once'))).toEqual(replayed);
        expect(instance.resultFor('me', deleteCall(target, 'twice'))).toBeUndefined();
        expect(instance.resultFor('other', deleteCall(target, 'once'))).toBeUndefined();
      }
      expect(instance.findByCreationKey('me', 'hash')).toEqual(tombstone);
    }
  }));

it('postpones the purge during an outage, and then releases the name but not the key', () =>
  inDirectory(async (home) => {
    const { tombstones, tombstone, purged } = setUp(home, undefined);
    await tombstones.add(tombstone);
    expect(purged).toEqual([]);
    await tombstones.catchUp();
    await tombstones.catchUp();
    expect(purged).toEqual([{ name: 'job' }, tombstone.sessionId]);
  }));
