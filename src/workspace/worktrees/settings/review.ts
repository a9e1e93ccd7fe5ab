// Compares git's present settings with the trusted ones, and decides which git is given.
import { shown } from '../checkout.js';
import type { GitUser } from '../git.js';
import {
  CONVERTER,
  HELPER,
  isHarmless,
  isStock,
  subsectionOf,
  TRANSPORT,
  type Setting,
} from './config.js';
import { TooManyFiles, type NamedFile, type Places } from './named-files.js';
import { filesOf, HOOK, type Trusted, type TrustedSetting } from './trust.js';

export interface Review {
  /** Where a setting has changed, this has the trusted value in its place. */
  allowed: TrustedSetting[];
  /** Those that would run a command or steer a download, and are new or changed. */
  untrusted: Setting[];
}

export function runsCommand({ key }: Setting): boolean {
  return key === HOOK || CONVERTER.test(key) || HELPER.test(key);
}

export function keysOf(settings: Setting[]): string[] {
  return [...new Set(settings.map(({ key }) => shown(key)))];
}

/** Those of `files` that `others` does not have, with that content. */
export function missingFrom(others: NamedFile[], files: NamedFile[]): NamedFile[] {
  const nameOf = ({ from, path, digest }: NamedFile): string => `${from} ${path} ${digest}`;
  const known = new Set(others.map(nameOf));
  return files.filter((file) => !known.has(nameOf(file)));
}

/** A script may read a setting of its own, such as a password. */
function reads({ value = '', files }: TrustedSetting, key: string): boolean {
  return (
    value.includes(key) ||
    files.some(({ content = '' }) => Buffer.from(content, 'base64').includes(key))
  );
}

export async function review(
  user: GitUser,
  present: Setting[],
  trusted: Trusted,
  places: Places,
): Promise<Review> {
  const idOf = ({ key, value }: Setting): string => JSON.stringify([key, value]);
  const byValue = new Map(trusted.settings.map((each) => [idOf(each), each]));
  const byKey = new Map(trusted.settings.map((each) => [each.key, each]));
  const stock = new Set(present.filter(isStock).map(({ key }) => subsectionOf(key)));
  const changed = present.filter((each) => !isHarmless(each) && !byValue.has(idOf(each)));
  const { allowed, untrusted }: Review = { allowed: [], untrusted: [] };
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
      const now = await filesOf(user, known, places).catch((error: unknown) => {
        if (!(error instanceof TooManyFiles)) throw error;
      });
      const altered = now && [
        ...missingFrom(known.files, now.files),
        ...missingFrom(now.files, known.files),
      ];
      // A converter has its own copies of the repository's files. Any other file is run where it is.
      if (altered?.every(({ from }) => from && key !== HOOK)) allowed.push({ ...known, local });
      if (altered?.length !== 0) intact = false;
      if (CONVERTER.test(key) && changed.some((each) => reads(known, each.key))) intact = false;
    }
    if (!intact && (runsCommand(setting) || TRANSPORT.test(key))) untrusted.push(setting);
  }
  return { allowed, untrusted };
}
