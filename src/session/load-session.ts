// Takes a session up from its directory.
import { existsSync, rmSync } from 'node:fs';
import type { SessionContext } from '../../machines/session.js';
import { FORMAT, readDescription, type Description } from '../store/description.js';
import { hasJournal } from '../store/journal.js';
import type { SessionKey } from '../store/layout.js';
import { readProcessRecord } from '../store/process-record.js';
import { CorruptFile } from '../store/records.js';
import { isDiskFull, isShortage } from '../system/files.js';
import { initialContext } from './creation.js';
import type { SessionHost } from './session-host.js';
import type { Session } from './session.js';

export interface SessionKind {
  /** Gives nothing if its creation was cut short before it could have had any effect. */
  open(host: SessionHost, key: SessionKey, description: Description): Session | undefined;
  /** One whose journal is not used. What happens to it now is not stored. */
  blank(
    host: SessionHost,
    key: SessionKey,
    description: Description,
    context: SessionContext,
  ): Session;
}

/** Gives `undefined` for the remains of a creation that was cut short, and clears them away. */
export function loadSession(
  host: SessionHost,
  key: SessionKey,
  { kinds, setAside }: { kinds: Record<Description['kind'], SessionKind>; setAside: boolean },
): Session | undefined {
  const directory = host.layout.session(key);
  const kind = key.sessionId.startsWith('agent_') ? 'agent' : 'terminal';
  const blank = (of: Description, condition: SessionContext['condition']): Session =>
    kinds[kind].blank(host, key, of, { ...initialContext(host, of), condition });
  const deleted = !existsSync(directory);
  let description: Description | undefined;
  try {
    if (deleted) throw new CorruptFile(`${directory} was deleted`);
    description = readDescription(directory);
    // A finished session's record is read only to close it, but damage must show before that.
    const record = readProcessRecord(directory);
    if (!description && (record || hasJournal(directory)))
      throw new CorruptFile(`${directory} has no description`);
    const session =
      description &&
      (setAside ? blank(description, 'set_aside') : kinds[kind].open(host, key, description));
    if (!session) rmSync(directory, { recursive: true, force: true });
    return session;
  } catch (error) {
    // These say nothing about the files, and pass.
    if (isShortage(error) || isDiskFull(error)) throw error;
    host.log.error({ err: error, sessionId: key.sessionId }, "a session's files can't be read");
    const unknown = {
      labels: {},
      createdAt: 0,
      cwd: '',
      pty: false,
      keepBytes: Number.MAX_SAFE_INTEGER,
    };
    const session = blank(description ?? { format: FORMAT, kind, ...unknown }, 'damaged');
    session.send({
      type: 'lost',
      reason: deleted ? 'state_deleted' : 'state_corrupt',
      at: Date.now(),
    });
    return session;
  }
}
