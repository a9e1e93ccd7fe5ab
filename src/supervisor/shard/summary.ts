// Reads and writes summary.json, which describes a finished session while it is not loaded. With
// it, neither recovery nor a list has to read the journal. It is only a cache, and is removed when
// the session is loaded.
import { existsSync, readFileSync } from 'node:fs';
import type { InboxItem } from '../../protocol/inbox.js';
import type { SessionFacts } from '../../protocol/session.js';
import type { ReplicatedEpochs } from '../../session/replication/event-replicator.js';
import type { Session } from '../../session/session.js';
import { removeIfPresent, writeAtomically } from '../../system/files.js';
import { version } from '../../system/installation.js';
import type { IndexEntry } from '../index/index-entry.js';
import { indexEntryOf } from './describe-session.js';

const FORMAT = 1;
const VERSION = version();

/** A stored format. */
interface SummaryFile {
  format: number;
  version: string;
  nodeId: string;
  entry: IndexEntry;
  /** The epochs in which the session is fully replicated. */
  copiedIn: ReplicatedEpochs;
  facts: SessionFacts;
  /** Absent if the session has no items in the inbox. */
  inbox?: InboxItem[];
}

/** The parts of the file that are still valid. */
interface Summary {
  entry: IndexEntry;
  /**
   * Absent if the node's id has changed, since the replicas must then be rewritten with the new
   * one.
   */
  replicatedEpochs?: ReplicatedEpochs;
  /** Absent in that case too, and if another version wrote the file, since its facts may differ. */
  facts?: SessionFacts;
  inbox?: InboxItem[];
}

function summaryPath(directory: string): string {
  return `${directory}/summary.json`;
}

export function writeSummary(session: Session, nodeId: string, inbox: InboxItem[]): void {
  const file: SummaryFile = {
    format: FORMAT,
    version: VERSION,
    nodeId,
    entry: indexEntryOf(session),
    copiedIn: session.replicatedEpochs,
    facts: session.facts(),
    inbox: inbox.length > 0 ? inbox : undefined,
  };
  try {
    writeAtomically(summaryPath(session.store.directory), JSON.stringify(file));
  } catch {
    // The disk may be full. Without a summary the session is loaded from its journal instead.
  }
}

export function readSummary(directory: string, nodeId: string): Summary | undefined {
  if (!existsSync(summaryPath(directory))) return undefined;
  try {
    const file: SummaryFile = JSON.parse(readFileSync(summaryPath(directory), 'utf8'));
    if (file.format !== FORMAT) return undefined;
    const { entry, copiedIn, facts, inbox } = file;
    if (file.nodeId !== nodeId) return { entry, inbox };
    const sameVersion = file.version === VERSION;
    return { entry, replicatedEpochs: copiedIn, facts: sameVersion ? facts : undefined, inbox };
  } catch {
    // A power cut can leave the file empty or torn. The session is then loaded from its journal.
    return undefined;
  }
}

export function removeSummary(directory: string): void {
  removeIfPresent(summaryPath(directory));
}
