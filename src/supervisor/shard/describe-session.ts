// What the node's index is told of a session.
import type { Session } from '../../session/session.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import { startTime } from '../../store/description.js';
import type { IndexEntry } from './shard-contract.js';

export function entryOf(session: Session): IndexEntry {
  const { id: sessionId, owner, chart: actor, healthy: sound } = session;
  const { kind, name, labels, createdAt, key, parentId, binding, cwd } = session.description;
  const { lifecycle, archived } = actor;
  return {
    ...{ sessionId, owner, kind, name, labels, createdAt, key, lifecycle, archived },
    ...{
      parentId,
      workspaceId: binding?.workspace?.workspaceId,
      cwd: session.finished ? undefined : cwd,
    },
    startedAt: startTime(session.description),
    title: actor.context.title,
    keptSince: sound && !archived ? actor.context.keptSince : undefined,
    outputBytes: sound && session instanceof TerminalSession ? session.output.keptBytes : 0,
  };
}
