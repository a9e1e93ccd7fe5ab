// Which of a repository's git settings are the user's. They are recorded before the first agent or
// sandbox gets to the repository, and again only when the user says so.
import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { syncSoon } from '../../../store/append-file.js';
import { readIfPresent, writeAtomically } from '../../../system/files.js';
import { hashOf } from '../../../system/hash.js';
import { keyedLimit } from '../../../system/keyed-limit.js';
import { decodeGitText } from '../checkout.js';
import { Git, type GitContext } from '../git.js';
import type { Repository } from '../repository.js';
import {
  activeSettings,
  CONVERTER,
  expandHome,
  HELPER,
  isHarmless,
  possibleSettings,
  type GitSetting,
} from './config.js';
import {
  filesOfCommand,
  filesOfHook,
  TooManyFiles,
  type NamedFiles,
  type NamedFile,
  type RepositoryRoots,
} from './named-files.js';

/** The hook is listed among the settings by this key, which no setting can have. */
export const HOOK_KEY = 'post-checkout hook';

export interface TrustedSetting extends GitSetting {
  files: NamedFile[];
}

/** These names are a stored format. */
export interface TrustRecord {
  /** The checkout that they were read from. */
  top: string;
  settings: TrustedSetting[];
}

const serializeByPath = keyedLimit(1);

function recordPath({ host, owner }: GitContext, commonDir: string): string {
  return `${host.layout.trust}/${owner}.${hashOf(commonDir)}.git`;
}

/** The hook that `git worktree add` would run from that checkout, if there is one. */
export function hookSetting(
  active: GitSetting[],
  { top, commonDir }: RepositoryRoots,
): GitSetting[] {
  const chosen = active.findLast(({ key }) => key === 'core.hookspath');
  const directory = chosen
    ? resolve(top, expandHome(decodeGitText(chosen.value ?? '')))
    : `${commonDir}/hooks`;
  const path = `${directory}/post-checkout`;
  try {
    accessSync(path, constants.X_OK);
  } catch {
    // git too passes over a hook that is not executable.
    return [];
  }
  const value = Buffer.from(path).toString('latin1');
  return [{ key: HOOK_KEY, value, local: chosen?.local ?? true, origin: chosen?.origin ?? path }];
}

export async function filesOfSetting(
  { host }: GitContext,
  { key, value = '' }: GitSetting,
  places: RepositoryRoots,
): Promise<NamedFiles> {
  if (key === HOOK_KEY) return filesOfHook(decodeGitText(value), places, host.settings);
  if (!CONVERTER.test(key) && !HELPER.test(key)) return { files: [], changedAt: 0 };
  return filesOfCommand(decodeGitText(value), places, host.settings);
}

/** All that needs trust, as it is now. With `before`, only what has not been touched since then. */
export async function snapshotSettings(
  user: GitContext,
  repository: Repository,
  before?: number,
): Promise<TrustRecord> {
  const all = await Git.use(user, repository, async (git) => [
    ...(await possibleSettings(git)),
    ...hookSetting(await activeSettings(git), repository),
  ]);
  const settings: TrustedSetting[] = [];
  for (const setting of all.filter((each) => !isHarmless(each))) {
    try {
      const { files, changedAt } = await filesOfSetting(user, setting, repository);
      const writtenAt = setting.local
        ? statSync(setting.origin, { throwIfNoEntry: false })?.ctimeMs
        : 0;
      const usesRepository = setting.local || files.some(({ from }) => from);
      const touchedAt = usesRepository ? Math.max(writtenAt ?? Infinity, changedAt) : 0;
      if (touchedAt <= (before ?? Infinity)) settings.push({ ...setting, files });
    } catch (error) {
      // It stays untrusted, and whoever asks to trust it is told why.
      if (!(error instanceof TooManyFiles) || before === undefined) throw error;
    }
  }
  return { top: repository.top, settings };
}

export function writeTrustRecord(user: GitContext, commonDir: string, trusted: TrustRecord): void {
  const path = recordPath(user, commonDir);
  mkdirSync(user.host.layout.trust, { recursive: true, mode: 0o700 });
  user.host.disk.writeUsingReserve(() => writeAtomically(path, JSON.stringify(trusted)));
  syncSoon(path);
}

/** Records them if this is the first use of the repository. */
export function ensureTrustRecord(user: GitContext, repository: Repository): Promise<TrustRecord> {
  const path = recordPath(user, repository.commonDir);
  return serializeByPath(path, async () => {
    const stored = readTrustRecord(user, repository.commonDir);
    if (stored) return stored;
    const trusted = await snapshotSettings(
      user,
      repository,
      user.host.firstExposure(user.owner, repository),
    );
    writeTrustRecord(user, repository.commonDir, trusted);
    return trusted;
  });
}

/** The same, and records nothing: the user may go on setting the repository up. */
export async function previewTrustRecord(
  user: GitContext,
  repository: Repository,
): Promise<TrustRecord> {
  return (
    readTrustRecord(user, repository.commonDir) ??
    snapshotSettings(user, repository, user.host.firstExposure(user.owner, repository))
  );
}

function readTrustRecord(user: GitContext, commonDir: string): TrustRecord | undefined {
  const stored = readIfPresent(recordPath(user, commonDir));
  try {
    return stored && JSON.parse(stored.toString());
  } catch {
    // The record is damaged, so nothing is trusted until the user says so again.
    return { top: commonDir, settings: [] };
  }
}
