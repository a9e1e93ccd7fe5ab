// What is left of a deleted session: enough to answer for its delete, and to honour its keys.
//
// A new tombstone is `<id>`. Once its copies in JetStream are purged it is shelved in the directory of its
// day, under the hash of each name by which it is looked for, and needs no memory.
import { createHash } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isSessionId } from '../protocol/names.js';
import type { Operation } from '../protocol/session.js';
import { steadyNow } from '../system/clock.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';
import type { CreationKey } from './description.js';
import type { Layout, SessionKey } from './layout.js';

const DAY_MS = 86_400_000;
const READS_AT_ONCE = 8;

export interface Tombstone extends SessionKey {
  /** By the steady clock. */
  at: number;
  name?: string;
  key?: CreationKey;
  operations: Operation[];
  /** The idempotency keys of its deletes, each with its operation's id. */
  deleteKeys: [key: string, operationId: string][];
}

const dayOf = (time: number): number => Math.floor(time / DAY_MS);

function shelves({ tombstones }: Layout): string[] {
  const today = dayOf(steadyNow());
  return [today, today - 1].map((day) => join(tombstones, String(day)));
}

function fileName(alias: string): string {
  return createHash('sha256').update(alias).digest('hex').slice(0, 32);
}

function parse(bytes: Buffer | undefined): Tombstone | undefined {
  try {
    return bytes && JSON.parse(bytes.toString());
  } catch {
    // One that a power cut emptied costs only the answer to a repeated delete.
    return undefined;
  }
}

const isCurrent = (each: Tombstone | undefined): each is Tombstone =>
  each !== undefined && each.at + DAY_MS > steadyNow();

export function writeTombstone(layout: Layout, tombstone: Tombstone): void {
  const path = join(layout.tombstones, tombstone.sessionId);
  writeAtomically(path, JSON.stringify(tombstone));
  syncSoon(path);
}

export function readPendingTombstones({ tombstones }: Layout): Tombstone[] {
  const names = readdirSync(tombstones).filter(isSessionId);
  return names.flatMap((name) => parse(readIfPresent(join(tombstones, name))) ?? []);
}

export function indexTombstone(layout: Layout, tombstone: Tombstone, aliases: string[]): void {
  const path = join(layout.tombstones, tombstone.sessionId);
  const shelf = join(layout.tombstones, String(dayOf(tombstone.at)));
  // The disk may have been full at its first writing.
  if (!existsSync(path)) writeTombstone(layout, tombstone);
  mkdirSync(shelf, { recursive: true, mode: 0o700 });
  for (const link of aliases.map((alias) => join(shelf, fileName(alias)))) {
    rmSync(link, { force: true });
    linkSync(path, link);
    syncSoon(link);
  }
  rmSync(path);
}

export function findIndexedTombstone(layout: Layout, alias: string): Tombstone | undefined {
  const name = fileName(alias);
  const paths = shelves(layout).map((shelf) => join(shelf, name));
  return paths
    .filter(existsSync)
    .map((path) => parse(readIfPresent(path)))
    .find(isCurrent);
}

export async function readIndexedTombstones(layout: Layout): Promise<Tombstone[]> {
  const found = new Map<string, Tombstone>();
  for (const shelf of shelves(layout).filter(existsSync)) {
    const names = (await readdir(shelf)).values();
    const readOn = async (): Promise<void> => {
      for (const name of names) {
        const tombstone = parse(await readFile(join(shelf, name)));
        if (isCurrent(tombstone)) found.set(tombstone.sessionId, tombstone);
      }
    };
    await Promise.all(Array.from({ length: READS_AT_ONCE }, readOn));
  }
  return [...found.values()];
}

export async function removeExpiredTombstones({ tombstones }: Layout): Promise<void> {
  const old = (await readdir(tombstones)).filter((name) => Number(name) < dayOf(steadyNow()) - 1);
  for (const name of old) await rm(join(tombstones, name), { recursive: true, force: true });
}
