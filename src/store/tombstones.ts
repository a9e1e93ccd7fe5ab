// Tombstone files: what is kept of a deleted session so that repeated calls stay idempotent.
//
// A pending tombstone is stored as `<id>`. Once the session's data in JetStream is purged, the
// tombstone is indexed: hard-linked as `<day>/<hash>` for each alias that it can be looked up by.
// An indexed tombstone uses no memory.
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
const READ_CONCURRENCY = 8;

export interface Tombstone extends SessionKey {
  /** The time of deletion, by the steady clock. */
  at: number;
  name?: string;
  key?: CreationKey;
  operations: Operation[];
  /** The idempotency key and operation id of each delete call. */
  deleteKeys: [key: string, operationId: string][];
}

const dayOf = (time: number): number => Math.floor(time / DAY_MS);

function currentDayDirectories({ tombstones }: Layout): string[] {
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
    // A power cut emptied the file. Only the reply to a repeated delete is lost.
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
  const dayDirectory = join(layout.tombstones, String(dayOf(tombstone.at)));
  // The first write may have failed on a full disk.
  if (!existsSync(path)) writeTombstone(layout, tombstone);
  mkdirSync(dayDirectory, { recursive: true, mode: 0o700 });
  for (const link of aliases.map((alias) => join(dayDirectory, fileName(alias)))) {
    rmSync(link, { force: true });
    linkSync(path, link);
    syncSoon(link);
  }
  rmSync(path);
}

export function findIndexedTombstone(layout: Layout, alias: string): Tombstone | undefined {
  const name = fileName(alias);
  const paths = currentDayDirectories(layout).map((dayDirectory) => join(dayDirectory, name));
  return paths
    .filter(existsSync)
    .map((path) => parse(readIfPresent(path)))
    .find(isCurrent);
}

export async function readIndexedTombstones(layout: Layout): Promise<Tombstone[]> {
  const found = new Map<string, Tombstone>();
  for (const dayDirectory of currentDayDirectories(layout).filter(existsSync)) {
    const names = (await readdir(dayDirectory)).values();
    const readRemaining = async (): Promise<void> => {
      for (const name of names) {
        const tombstone = parse(await readFile(join(dayDirectory, name)));
        if (isCurrent(tombstone)) found.set(tombstone.sessionId, tombstone);
      }
    };
    await Promise.all(Array.from({ length: READ_CONCURRENCY }, readRemaining));
  }
  return [...found.values()];
}

export async function removeExpiredTombstones({ tombstones }: Layout): Promise<void> {
  const old = (await readdir(tombstones)).filter((name) => Number(name) < dayOf(steadyNow()) - 1);
  for (const name of old) await rm(join(tombstones, name), { recursive: true, force: true });
}
