// Builds the index entry that describes a loaded session to the main thread.
import type { Session } from '../../session/session.js';
import { startTime } from '../../store/description.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import type { IndexEntry } from '../index/index-entry.js';

export function indexEntryOf(session: Session): IndexEntry {
  const { id: sessionId, owner, description, chart, healthy, finished } = session.store;
  const { kind, labels, createdAt, key, parentId, binding, cwd } = description;
  const { lifecycle, archived, context } = chart;
  return {
    sessionId,
    owner,
    kind,
    name: session.store.name,
    renamedAt: context.renamed?.at,
    labels,
    createdAt,
    key,
    lifecycle,
    archived,
    parentId,
    workspaceId: binding?.workspace?.workspaceId,
    cwd: finished ? undefined : cwd,
    startedAt: startTime(description),
    title: context.title,
    // A damaged or quarantined session never expires and is never evicted.
    keptSince: healthy && !archived ? context.keptSince : undefined,
    outputBytes: healthy && session instanceof TerminalSession ? session.output.keptBytes : 0,
  };
}
