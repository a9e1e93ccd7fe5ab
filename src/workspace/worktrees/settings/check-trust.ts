// Compares git's current settings with the trusted ones, and decides which settings git may use.
import { decodeGitText } from '../checkout.js';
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
import type { OwnerContext } from '../../host.js';

export interface TrustCheck {
  /** The settings that git may use. A changed setting is replaced by its trusted value. */
  allowed: TrustedSetting[];
  /** The new or changed settings that would run a command or control a download. */
  untrusted: GitSetting[];
}

export function runsCommand({ key }: GitSetting): boolean {
  return key === HOOK_KEY || CONVERTER.test(key) || HELPER.test(key);
}

export function keysOf(settings: GitSetting[]): string[] {
  return [...new Set(settings.map(({ key }) => decodeGitText(key)))];
}

/**
 * Returns the entries of `files` that are absent from `others`, or have different content there.
 */
export function missingFrom(others: NamedFile[], files: NamedFile[]): NamedFile[] {
  const nameOf = ({ from, path, digest }: NamedFile): string => `${from} ${path} ${digest}`;
  const known = new Set(others.map(nameOf));
  return files.filter((file) => !known.has(nameOf(file)));
}

/**
 * Whether a command or its scripts mention a config key. A script may read its own setting, such as
 * a password.
 */
function mentionsKey({ value = '', files }: TrustedSetting, key: string): boolean {
  return (
    value.includes(key) ||
    files.some(({ content = '' }) => Buffer.from(content, 'base64').includes(key))
  );
}

export async function checkTrust(
  context: OwnerContext<'settings'>,
  current: GitSetting[],
  trusted: TrustRecord,
  roots: RepositoryRoots,
): Promise<TrustCheck> {
  const idOf = ({ key, value }: GitSetting): string => JSON.stringify([key, value]);
  const byValue = new Map(trusted.settings.map((each) => [idOf(each), each]));
  const byKey = new Map(trusted.settings.map((each) => [each.key, each]));
  const stock = new Set(current.filter(isStockCommand).map(({ key }) => subsectionOf(key)));
  const changed = current.filter((each) => !isHarmless(each) && !byValue.has(idOf(each)));
  const { allowed, untrusted }: TrustCheck = { allowed: [], untrusted: [] };
  for (const setting of current) {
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
      const currentFiles = await filesOfSetting(context, known, roots).catch((error: unknown) => {
        if (!(error instanceof TooManyFiles)) throw error;
      });
      const altered = currentFiles && [
        ...missingFrom(known.files, currentFiles.files),
        ...missingFrom(currentFiles.files, known.files),
      ];
      // A converter runs with copies of the repository's files. Other files run in place, so must
      // be unchanged.
      if (altered?.every(({ from }) => from && key !== HOOK_KEY)) allowed.push({ ...known, local });
      if (altered?.length !== 0) intact = false;
      if (CONVERTER.test(key) && changed.some((each) => mentionsKey(known, each.key)))
        intact = false;
    }
    if (!intact && (runsCommand(setting) || TRANSPORT.test(key))) untrusted.push(setting);
  }
  return { allowed, untrusted };
}
