// What is left of a deleted session: enough to answer for its delete, and to honour its keys.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Operation } from '../protocol/session.js';
import { writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';
import type { CreationKey } from './description.js';
import type { Layout, SessionKey } from './layout.js';
import { sshAgentLink } from './ssh-agent-link.js';

export interface Tombstone extends SessionKey {
  at: number;
  name?: string;
  key?: CreationKey;
  operations: Operation[];
  /** The idempotency keys of its deletes, each with its operation's id. */
  deleteKeys: [key: string, operationId: string][];
  /** Set once its copies in JetStream are gone too. */
  purged?: boolean;
}

export function writeTombstone(layout: Layout, tombstone: Tombstone): void {
  const path = join(layout.tombstones, tombstone.sessionId);
  writeAtomically(path, JSON.stringify(tombstone));
  syncSoon(path);
}

export function removeTombstone(layout: Layout, sessionId: string): void {
  rmSync(join(layout.tombstones, sessionId), { force: true });
}

export function readTombstones(layout: Layout): Tombstone[] {
  return readdirSync(layout.tombstones).flatMap((name) => {
    try {
      const tombstone: Tombstone = JSON.parse(readFileSync(join(layout.tombstones, name), 'utf8'));
      return tombstone.sessionId === name ? [tombstone] : [];
    } catch {
      // One that a power cut emptied costs only the answer to a repeated delete.
      return [];
    }
  });
}

/** A sandbox's home may hold folders that are read-only, or deeper than a path can say. */
async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await promisify(execFile)('/bin/sh', ['-c', 'chmod -R u+rwX "$1"; rm -rf "$1"', 'erase', path]);
  }
}

/** Takes the folder out of `sessions` before it returns, and then removes its files. */
export function eraseFolder(layout: Layout, key: SessionKey): Promise<void> {
  const doomed = join(layout.trash, key.sessionId);
  rmSync(sshAgentLink(layout, key.sessionId), { force: true });
  renameSync(layout.session(key), doomed);
  return removeTree(doomed);
}

export async function emptyTrash(layout: Layout): Promise<void> {
  for (const name of readdirSync(layout.trash)) await removeTree(join(layout.trash, name));
}
