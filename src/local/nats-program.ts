// Finds the nats-server program, or fetches it once into the cache.
import { chmodSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheDirectory } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { messageOf } from '../protocol/errors.js';
import { findProgram } from '../system/find-program.js';
import { fetchFromApt, fetchRelease, RELEASE } from './nats-download.js';

type NatsSettings = Pick<Settings, 'nats.server' | 'nats.fetch'>;

const REMEDY = 'Install nats-server, or set nats.server to its path.';

function cachedPath(): string {
  return join(cacheDirectory(), 'nats-server');
}

export function findNatsServer(settings: NatsSettings): string | undefined {
  const named = settings['nats.server'];
  if (named === undefined) {
    return findProgram('nats-server', `${process.env.PATH}:/usr/sbin`) ?? findProgram(cachedPath());
  }
  if (findProgram(named)) return named;
  throw new Error(`nats.server is ${named}, which is not an executable file.`);
}

export async function obtainNatsServer(
  settings: NatsSettings,
  say: (message: string) => void,
): Promise<string> {
  const found = findNatsServer(settings);
  if (found) return found;
  if (!settings['nats.fetch'])
    throw new Error(`There is no nats-server, and nats.fetch is off. ${REMEDY}`);
  const path = cachedPath();
  mkdirSync(dirname(path), { recursive: true });
  const scratch = mkdtempSync(`${path}-`);
  try {
    say(`There is no nats-server here. Fetching it, once, into ${dirname(path)}.`);
    let fetched = await fetchFromApt(scratch);
    if (!fetched)
      say(`This system has no package of it. Downloading the official ${RELEASE.version}.`);
    fetched ??= await fetchRelease(scratch, RELEASE);
    chmodSync(fetched, 0o755);
    renameSync(fetched, path);
    return path;
  } catch (cause) {
    throw new Error(`nats-server could not be fetched: ${messageOf(cause)}. ${REMEDY}`, { cause });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
