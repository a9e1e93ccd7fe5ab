// Finds the nats-server executable, or downloads it once into the cache.
import { chmodSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheDirectory } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { messageOf } from '../protocol/errors.js';
import { findProgram } from '../system/find-program.js';
import { fetchFromApt, fetchRelease, RELEASE } from './nats-download.js';

type NatsSettings = Pick<Settings, 'nats.server' | 'nats.fetch'>;

const INSTALL_ADVICE = 'Install nats-server, or set nats.server to its path.';

function cachedPath(): string {
  return join(cacheDirectory(), 'nats-server');
}

export function findNatsServer(settings: NatsSettings): string | undefined {
  const configured = settings['nats.server'];
  if (configured === undefined) {
    return findProgram('nats-server', `${process.env.PATH}:/usr/sbin`) ?? findProgram(cachedPath());
  }
  if (findProgram(configured)) return configured;
  throw new Error(
    `nats.server is set to ${configured}, which is not an executable file. Fix or remove that setting.`,
  );
}

export async function obtainNatsServer(
  settings: NatsSettings,
  onNotice: (message: string) => void,
): Promise<string> {
  const found = findNatsServer(settings);
  if (found) return found;
  if (!settings['nats.fetch'])
    throw new Error(`nats-server was not found, and nats.fetch is off. ${INSTALL_ADVICE}`);
  const path = cachedPath();
  mkdirSync(dirname(path), { recursive: true });
  const scratch = mkdtempSync(`${path}-`);
  try {
    onNotice(`nats-server was not found. Downloading it once, into ${dirname(path)}.`);
    let fetched = await fetchFromApt(scratch);
    if (!fetched)
      onNotice(`No system package was found. Downloading the official release ${RELEASE.version}.`);
    fetched ??= await fetchRelease(scratch, RELEASE);
    chmodSync(fetched, 0o755);
    renameSync(fetched, path);
    return path;
  } catch (cause) {
    throw new Error(`nats-server could not be downloaded: ${messageOf(cause)}. ${INSTALL_ADVICE}`, {
      cause,
    });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
