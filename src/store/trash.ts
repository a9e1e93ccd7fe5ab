// Erasing a directory so that a crash leaves no half of one in its place.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Layout, SessionKey } from './layout.js';
import { sshAgentLink } from './ssh-agent-link.js';

/** A sandbox's home may hold directories that are read-only, or deeper than a path can say. */
async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await promisify(execFile)('/bin/sh', ['-c', 'chmod -R u+rwX "$1"; rm -rf "$1"', 'erase', path]);
  }
}

/** Takes the directory out of `sessions` before it returns, and then removes its files. */
export function eraseDirectory(layout: Layout, key: SessionKey): Promise<void> {
  const doomed = join(layout.trash, key.sessionId);
  rmSync(sshAgentLink(layout, key.sessionId), { force: true });
  // An earlier attempt may have got this far.
  if (existsSync(layout.session(key))) renameSync(layout.session(key), doomed);
  return removeTree(doomed);
}

export async function emptyTrash(layout: Layout): Promise<void> {
  for (const name of readdirSync(layout.trash)) await removeTree(join(layout.trash, name));
}
