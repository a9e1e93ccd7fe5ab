// Handles `blob.put` for a session that does not exist yet, such as an agent's large first prompt.
import type { IncomingRequest } from '../../bus/commands.js';
import type { Settings } from '../../config/settings.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { putBlob } from '../../store/blobs.js';
import { storageFull, type DiskReserve } from '../../store/disk-reserve.js';
import type { Layout } from '../../store/layout.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { Roster } from '../cluster/roster.js';

interface BlobHandlerDeps {
  settings: Pick<Settings, 'limits.blob'>;
  layout: Layout;
  disk: Pick<DiskReserve, 'full'>;
  roster: Pick<Roster, 'responsive'>;
  peerCalls: Pick<PeerCalls, 'ask'>;
}

export class BlobHandler {
  constructor(private readonly deps: BlobHandlerDeps) {}

  putLocally(owner: string, params: Parsed<'blob.put'>): Result<'blob.put'> {
    const { layout, settings, disk } = this.deps;
    if (disk.full) throw storageFull();
    return putBlob(layout, owner, params, settings['limits.blob']);
  }

  /**
   * The session's node has not been chosen, so every node that could run an agent gets the blob.
   * One success is enough, because a node that lacks the blob declines the session.
   */
  async putOnAllNodes(
    { owner, body }: IncomingRequest,
    params: Parsed<'blob.put'>,
  ): Promise<Result<'blob.put'>> {
    const { roster, peerCalls } = this.deps;
    const candidates = roster.responsive.filter(
      ({ report }) => !report.draining && Object.keys(report.agents).length > 0,
    );
    const outcomes = await Promise.allSettled([
      // The async wrapper turns a synchronous throw into a rejection.
      (async () => this.putLocally(owner, params))(),
      ...candidates.map((member) => peerCalls.ask(member, 'putBlob', { owner }, { body })),
    ]);
    const outcome = outcomes.find(({ status }) => status === 'fulfilled') ?? outcomes[0];
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }
}
