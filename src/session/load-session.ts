// Loads a session from its directory. A session whose files are unreadable is loaded as `lost`.
import { existsSync, rmSync } from 'node:fs';
import type { SessionContext } from '../../machines/session.js';
import { SESSION_FORMAT, readDescription, type SessionDescription } from '../store/description.js';
import { hasJournal } from '../store/journal.js';
import type { SessionKey } from '../store/layout.js';
import { readName } from '../store/name-file.js';
import { readProcessRecord } from '../store/process-record.js';
import { CorruptFile } from '../store/records.js';
import { isDiskFull, isResourceShortage } from '../system/files.js';
import { initialContext } from './creation.js';
import type { Session, SessionHost } from './session.js';

export interface SessionKind {
  /** Returns `undefined` if the creation was interrupted before it could have any effect. */
  open(host: SessionHost, key: SessionKey, description: SessionDescription): Session | undefined;
  /** Returns a damaged or quarantined session. Its journal is not opened, and its changes are not stored. */
  withoutJournal(
    host: SessionHost,
    key: SessionKey,
    description: SessionDescription,
    context: SessionContext,
  ): Session;
}

/** Returns `undefined`, and removes the directory, if the session's creation was interrupted. */
export function loadSession(
  host: SessionHost,
  key: SessionKey,
  {
    kinds,
    quarantined,
  }: { kinds: Record<SessionDescription['kind'], SessionKind>; quarantined: boolean },
): Session | undefined {
  const directory = host.layout.session(key);
  const kind = key.sessionId.startsWith('agent_') ? 'agent' : 'terminal';
  const withoutJournal = (
    of: SessionDescription,
    condition: SessionContext['condition'],
  ): Session =>
    kinds[kind].withoutJournal(host, key, of, {
      ...initialContext(host, of),
      condition,
      renamed: readName(directory),
    });
  const deleted = !existsSync(directory);
  let description: SessionDescription | undefined;
  try {
    if (deleted) throw new CorruptFile(`${directory} was deleted`);
    description = readDescription(directory);
    // A finished session's record is read only to close it, but corruption must be detected at load.
    const record = readProcessRecord(directory);
    if (!description && (record || hasJournal(directory)))
      throw new CorruptFile(`${directory} has no description`);
    const session =
      description &&
      (quarantined
        ? withoutJournal(description, 'set_aside')
        : kinds[kind].open(host, key, description));
    if (!session) rmSync(directory, { recursive: true, force: true });
    return session;
  } catch (error) {
    // These errors are temporary, and say nothing about the files.
    if (isResourceShortage(error) || isDiskFull(error)) throw error;
    host.log.error({ err: error, sessionId: key.sessionId }, "a session's files can't be read");
    const unknown = {
      labels: {},
      createdAt: 0,
      cwd: '',
      pty: false,
      keepBytes: Number.MAX_SAFE_INTEGER,
    };
    const session = withoutJournal(
      description ?? { format: SESSION_FORMAT, kind, ...unknown },
      'damaged',
    );
    session.store.send({
      type: 'lost',
      reason: deleted ? 'state_deleted' : 'state_corrupt',
      at: Date.now(),
    });
    return session;
  }
}
