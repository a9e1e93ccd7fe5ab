// Compares git's present settings with the trusted ones, and decides which git is given.
import { decodeGitText } from '../checkout.js';
import type { GitContext } from '../git.js';
import {
  CONVERTER,
  HELPER,
  isHarmless,
  isStockCommand,
  subsectionOf,
  TRANSPORT,
  type GitSetting,
} from './config.js';
import { TooManyFiles, type NamedFile, type RepositoryRoots } from './named-files.js';
import { filesOfSetting, HOOK_KEY, type TrustRecord, type TrustedSetting } from './trust-record.js';

export interface TrustCheck {
  /** Where a setting has changed, this has the trusted value in its place. */
  allowed: TrustedSetting[];
  /** Those that would run a command or steer a download, and are new or changed. */
  untrusted: GitSetting[];
}

export function runsCommand({ key }: GitSetting): boolean {
  return key === HOOK_KEY || CONVERTER.test(key) || HELPER.test(key);
}

export function keysOf(settings: GitSetting[]): string[] {
  return [...new Set(settings.map(({ key }) => decodeGitText(key)))];
}

/** Those of `files` that `others` does not have, with that content. */
export function missingFrom(others: NamedFile[], files: NamedFile[]): NamedFile[] {
  const nameOf = ({ from, path, digest }: NamedFile): string => `${from} ${path} ${digest}`;
  const known = new Set(others.map(nameOf));
  return files.filter((file) => !known.has(nameOf(file)));
}

/** A script may read a setting of its own, such as a password. */
function mentionsKey({ value = '', files }: TrustedSetting, key: string): boolean {
  return (
    value.includes(key) ||
    files.some(({ content = '' }) => Buffer.from(content, 'base64').includes(key))
  );
}

export async function checkTrust(
  user: GitContext,
  present: GitSetting[],
  trusted: TrustRecord,
  places: RepositoryRoots,
): Promise<TrustCheck> {
  const idOf = ({ key, value }: GitSetting): string => JSON.stringify([key, value]);
  const byValue = new Map(trusted.settings.map((each) => [idOf(each), each]));
  const byKey = new Map(trusted.settings.map((each) => [each.key, each]));
  const stock = new Set(present.filter(isStockCommand).map(({ key }) => subsectionOf(key)));
  const changed = present.filter((each) => !isHarmless(each) && !byValue.has(idOf(each)));
  const { allowed, untrusted }: TrustCheck = { allowed: [], untrusted: [] };
  for (const setting of present) {
    const { key, local } = setting;
    if (
      isHarmless(setting) ||
      (/^filter\..*\.required$/s.test(key) && stock.has(subsectionOf(key)))
    ) {
      allowed.push({ ...setting, files: [] });
      continue;
    }
    const same = byValue.get(idOf(setting));
    const known = same ?? byKey.get(key);
    let intact = same !== undefined;
    if (known) {
      const now = await filesOfSetting(user, known, places).catch((error: unknown) => {
        if (!(error instanceof TooManyFiles)) throw error;
      });
      const altered = now && [
        ...missingFrom(known.files, now.files),
        ...missingFrom(now.files, known.files),
      ];
      // A converter has its own copies of the repository's files. Any other file is run where it is.
      if (altered?.every(({ from }) => from && key !== HOOK_KEY)) allowed.push({ ...known, local });
      if (altered?.length !== 0) intact = false;
      if (CONVERTER.test(key) && changed.some((each) => mentionsKey(known, each.key)))
        intact = false;
    }
    if (!intact && (runsCommand(setting) || TRANSPORT.test(key))) untrusted.push(setting);
  }
  return { allowed, untrusted };
}
