// Stores which of a repository's git settings are trusted as the user's own. They are recorded
// before the first agent or sandbox has access to the repository, and again only when the user
// asks.
import { accessSync, constants, mkdirSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { syncSoon } from '../../../store/append-file.js';
import { readIfPresent, writeAtomically } from '../../../system/files.js';
import { hashOf } from '../../../system/hash.js';
import { keyedLimit } from '../../../system/keyed-limit.js';
import { decodeGitText } from '../checkout.js';
import { Git, type GitContext } from '../git.js';
import type { Repository } from '../find-repository.js';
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
import type { OwnerContext } from '../../host.js';

/** The key under which the hook is listed among the settings. No real setting can have it. */
export const HOOK_KEY = 'post-checkout hook';

export type TrustContext = GitContext & OwnerContext<'firstExposure'>;

export interface TrustedSetting extends GitSetting {
  files: NamedFile[];
}

/** The field names are a stored format. */
export interface TrustRecord {
  /** The checkout that the settings were read from. */
  top: string;
  settings: TrustedSetting[];
}

const serializeByPath = keyedLimit(1);

function recordPath({ host, owner }: OwnerContext<'layout'>, commonDir: string): string {
  return `${host.layout.trust}/${owner}.${hashOf(commonDir)}.git`;
}

/**
 * Returns the hook that `git worktree add` would run from this checkout as a setting, or `[]` if
 * there is none.
 */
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
    // git also ignores a hook that is missing or not executable.
    return [];
  }
  const value = Buffer.from(path).toString('latin1');
  return [{ key: HOOK_KEY, value, local: chosen?.local ?? true, origin: chosen?.origin ?? path }];
}

export async function filesOfSetting(
  { host }: OwnerContext<'settings'>,
  { key, value = '' }: GitSetting,
  roots: RepositoryRoots,
): Promise<NamedFiles> {
  if (key === HOOK_KEY) return filesOfHook(decodeGitText(value), roots, host.settings);
  if (!CONVERTER.test(key) && !HELPER.test(key)) return { files: [], changedAt: 0 };
  return filesOfCommand(decodeGitText(value), roots, host.settings);
}

/**
 * Returns every current setting that needs trust. With `before`, only those unchanged since that
 * time.
 */
export async function snapshotSettings(
  context: GitContext,
  repository: Repository,
  before?: number,
): Promise<TrustRecord> {
  const all = await Git.use(context, repository, async (git) => [
    ...(await possibleSettings(git)),
    ...hookSetting(await activeSettings(git), repository),
  ]);
  const settings: TrustedSetting[] = [];
  for (const setting of all.filter((each) => !isHarmless(each))) {
    try {
      const { files, changedAt } = await filesOfSetting(context, setting, repository);
      const writtenAt = setting.local
        ? statSync(setting.origin, { throwIfNoEntry: false })?.ctimeMs
        : 0;
      const usesRepository = setting.local || files.some(({ from }) => from);
      const touchedAt = usesRepository ? Math.max(writtenAt ?? Infinity, changedAt) : 0;
      if (touchedAt <= (before ?? Infinity)) settings.push({ ...setting, files });
    } catch (error) {
      // The setting stays untrusted. An explicit `worktree.trust` passes no `before`, and so gets
      // the error.
      if (!(error instanceof TooManyFiles) || before === undefined) throw error;
    }
  }
  return { top: repository.top, settings };
}

export function writeTrustRecord(
  context: GitContext,
  commonDir: string,
  trusted: TrustRecord,
): void {
  const path = recordPath(context, commonDir);
  mkdirSync(context.host.layout.trust, { recursive: true, mode: 0o700 });
  context.host.disk.writeUsingReserve(() => writeAtomically(path, JSON.stringify(trusted)));
  syncSoon(path);
}

/** Returns the trusted settings, recording them first if this is the repository's first use. */
export function ensureTrustRecord(
  context: TrustContext,
  repository: Repository,
): Promise<TrustRecord> {
  const path = recordPath(context, repository.commonDir);
  return serializeByPath(path, async () => {
    const stored = readTrustRecord(context, repository.commonDir);
    if (stored) return stored;
    const trusted = await snapshotSettings(
      context,
      repository,
      context.host.firstExposure(context.owner, repository),
    );
    writeTrustRecord(context, repository.commonDir, trusted);
    return trusted;
  });
}

/**
 * Like `ensureTrustRecord`, but stores nothing, since the user may still be setting up the
 * repository.
 */
export async function previewTrustRecord(
  context: TrustContext,
  repository: Repository,
): Promise<TrustRecord> {
  return (
    readTrustRecord(context, repository.commonDir) ??
    snapshotSettings(context, repository, context.host.firstExposure(context.owner, repository))
  );
}

function readTrustRecord(
  context: OwnerContext<'layout'>,
  commonDir: string,
): TrustRecord | undefined {
  const stored = readIfPresent(recordPath(context, commonDir));
  try {
    return stored && JSON.parse(stored.toString());
  } catch {
    // The record is damaged, so nothing is trusted until the user calls `worktree.trust` again.
    return { top: commonDir, settings: [] };
  }
}
