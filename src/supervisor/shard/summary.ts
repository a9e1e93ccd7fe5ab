// What a finished session's directory says of it while it is not loaded, so that neither a start nor a
// list has to read its journal. It is only a cache, and is removed whenever the session is loaded.
import { existsSync, readFileSync } from 'node:fs';
import type { SessionFacts } from '../../protocol/session.js';
import type { ReplicatedEpochs } from '../../session/replication/event-replicator.js';
import type { Session } from '../../session/session.js';
import { removeIfPresent, writeAtomically } from '../../system/files.js';
import { version } from '../../system/installation.js';
import type { IndexEntry } from './shard-contract.js';
import { entryOf } from './describe-session.js';

const FORMAT = 1;
const VERSION = version();

interface Stored {
  format: number;
  version: string;
  nodeId: string;
  entry: IndexEntry;
  copiedIn: ReplicatedEpochs;
  facts: SessionFacts;
}

/** Another version may tell more of a session, and another node's id is not in the directory. */
type Summary = Pick<Stored, 'entry'> & Partial<Pick<Stored, 'copiedIn' | 'facts'>>;

function pathIn(directory: string): string {
  return `${directory}/summary.json`;
}

export function writeSummary(session: Session): void {
  const summary: Stored = {
    ...{ format: FORMAT, version: VERSION, nodeId: session.host.nodeId },
    ...{ entry: entryOf(session), copiedIn: session.replicatedEpochs, facts: session.facts() },
  };
  try {
    writeAtomically(pathIn(session.directory), JSON.stringify(summary));
  } catch {
    // Without it, as on a full disk, the session is loaded.
  }
}

export function readSummary(directory: string, nodeId: string): Summary | undefined {
  if (!existsSync(pathIn(directory))) return undefined;
  try {
    const stored: Stored = JSON.parse(readFileSync(pathIn(directory), 'utf8'));
    if (stored.format !== FORMAT) return undefined;
    const { entry, copiedIn, facts } = stored;
    if (stored.nodeId !== nodeId) return { entry };
    return { entry, copiedIn, facts: stored.version === VERSION ? facts : undefined };
  } catch {
    // A power cut took it.
    return undefined;
  }
}

export function removeSummary(directory: string): void {
  removeIfPresent(pathIn(directory));
}
