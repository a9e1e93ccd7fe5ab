// Deletes session directories crash-safely, by first renaming them into the trash directory.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { isDiskFull, isResourceShortage } from '../system/files.js';
import type { Layout, SessionKey } from './layout.js';
import { sshAgentLink } from './ssh-agent-link.js';

const DISCARD_RETRY_MS = 1000;

/** Falls back to `chmod` and `rm`: a sandbox's home may have read-only or very deep directories. */
async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await promisify(execFile)('/bin/sh', ['-c', 'chmod -R u+rwX "$1"; rm -rf "$1"', 'erase', path]);
  }
}

/** Moves the directory out of `sessions` synchronously, then deletes its files. */
export function eraseDirectory(layout: Layout, key: SessionKey): Promise<void> {
  const trashed = join(layout.trash, key.sessionId);
  rmSync(sshAgentLink(layout, key.sessionId), { force: true });
  // An earlier attempt may have moved it already.
  if (existsSync(layout.session(key))) renameSync(layout.session(key), trashed);
  return removeTree(trashed);
}

/**
 * Erases the directory of a session whose creation failed. The shortage that failed it may also
 * prevent this, so it retries until that is over. Never rejects.
 */
export async function discardDirectory(layout: Layout, key: SessionKey): Promise<void> {
  try {
    await eraseDirectory(layout, key);
  } catch (error) {
    // After any other error, the supervisor's next start removes the directory.
    if (isResourceShortage(error) || isDiskFull(error))
      setTimeout(() => void discardDirectory(layout, key), DISCARD_RETRY_MS).unref();
  }
}

export async function emptyTrash(layout: Layout): Promise<void> {
  for (const name of readdirSync(layout.trash)) await removeTree(join(layout.trash, name));
}
