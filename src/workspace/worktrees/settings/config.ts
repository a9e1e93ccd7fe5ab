// Reads and writes git config, and classifies the settings that can run a command. Keys and values
// have one character per byte, since they need not be UTF-8.
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { HoldfastError } from '../../../protocol/errors.js';
import { decodeGitText } from '../checkout.js';
import type { Git } from '../git.js';

const MAX_INCLUDES = 64;

export interface GitSetting {
  key: string;
  /** Absent for a key without a value, which means true. */
  value?: string;
  /** Whether the setting comes from the repository, rather than the user or the system. */
  local: boolean;
  /** The config file that contains the setting. */
  origin: string;
}

/** Settings that control how files and objects are stored or compared, and can't run anything. */
const INERT = [
  /^core\.(?:filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol|checkroundtripencoding)$/,
  /^core\.(?:excludesfile|attributesfile|sparsecheckout|sparsecheckoutcone|sharedrepository)$/,
  /^core\.(?:abbrev|bigfilethreshold|trustctime|checkstat)$/,
  /^(?:index\.sparse|sparse\.expectfilesoutsideofpatterns|checkout\.workers)$/,
  /^diff\.(?:algorithm|context|interhunkcontext|indentheuristic|.*\.(?:binary|x?funcname|algorithm))$/s,
  /^lfs\.(?:repositoryformatversion|fetchinclude|fetchexclude|skipdownloaderrors|.*\.(?:access|locksverify))$/s,
];

/** git reads these only from the repository's own config file. */
const FORMAT_KEY =
  /^(?:core\.repositoryformatversion|extensions\.(?:objectformat|compatobjectformat|refstorage|partialclone))$/;

/** The commands that Git LFS and git-crypt install. They run no file from the repository. */
const STOCK_COMMAND =
  /^(?:git-lfs (?:(?:clean|smudge(?: --skip)?) -- %f|filter-process(?: --skip)?)|(?:git-crypt|"git-crypt") (?:clean|smudge|diff)(?: --key-name=[\w-]+)?)$/;

/** Settings whose value is a command that converts a file's content. */
export const CONVERTER = /^(?:filter\..*\.(?:clean|smudge|process)|diff\..*\.textconv)$/s;

/**
 * Settings whose value is a command that git or Git LFS runs for a download, or that a hook may
 * trigger.
 */
export const HELPER =
  /^(?:core\.(?:sshcommand|askpass|gitproxy|alternaterefscommand)|credential\.(?:.*\.)?helper|remote\..*\.(?:uploadpack|vcs)|lfs\.(?:customtransfer\..*\.(?:path|args)|extension\..*\.(?:clean|smudge))|diff\.(?:external|.*\.command)|merge\..*\.driver|submodule\..*\.update)$/s;

/** Settings that control where downloads come from, and how. */
export const TRANSPORT =
  /^(?:(?:url|http|protocol|credential|lfs|ssh)\.|remote\..*\.(?:url|lfsurl|promisor|proxy)$)/s;

export function isStockCommand({ key, value = '' }: GitSetting): boolean {
  return CONVERTER.test(key) && STOCK_COMMAND.test(value);
}

/**
 * Whether a setting is safe no matter who wrote it. An empty filter command disables the filter.
 */
export function isHarmless(setting: GitSetting): boolean {
  const { key, value, local } = setting;
  if (FORMAT_KEY.test(key)) return local;
  return (
    isStockCommand(setting) ||
    (value === '' && key.startsWith('filter.')) ||
    INERT.some((pattern) => pattern.test(key))
  );
}

/** Returns the part of a key between the first and the last dot, such as a filter's name. */
export function subsectionOf(key: string): string {
  return key.slice(key.indexOf('.') + 1, key.lastIndexOf('.'));
}

/** Returns the value in effect, as text. A key without a value is `true`. */
export function valueOf(settings: GitSetting[], key: string): string | undefined {
  const found = settings.findLast((each) => decodeGitText(each.key) === key);
  return found && decodeGitText(found.value ?? 'true');
}

/** Returns `undefined` if the key is not set, or is not a boolean. */
export function booleanOf(settings: GitSetting[], key: string): boolean | undefined {
  const value = valueOf(settings, key);
  if (value === undefined) return undefined;
  return (
    /^(?:true|yes|on|[1-9]\d*)$/i.test(value) ||
    (/^(?:false|no|off|0|)$/i.test(value) ? false : undefined)
  );
}

export function expandHome(path: string): string {
  return path.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => homedir());
}

async function listSettings(git: Git, options: string[]): Promise<GitSetting[]> {
  const fields = await git.fields(['config', ...options, '-lz', '--show-scope', '--show-origin']);
  const settings: GitSetting[] = [];
  for (let index = 0; index < fields.length; index += 3) {
    const [scope, origin = '', line = ''] = fields.slice(index, index + 3);
    const [, key = '', value] = /^([^\n]*)(?:\n(.*))?$/s.exec(line) ?? [];
    const local = scope === 'local' || scope === 'worktree';
    if (origin.startsWith('file:'))
      settings.push({ key, value, local, origin: decodeGitText(origin.slice('file:'.length)) });
  }
  return settings;
}

/** Returns the settings in effect, in git's order. If a key is repeated, the last value wins. */
export function activeSettings(git: Git): Promise<GitSetting[]> {
  return listSettings(git, ['--includes']);
}

/**
 * Like `activeSettings`, but also follows each `includeIf` that does not apply here, since it may
 * in a worktree.
 */
export async function possibleSettings(git: Git): Promise<GitSetting[]> {
  const seen = new Set<string>();
  const expand = async (settings: GitSetting[]): Promise<GitSetting[]> => {
    const all: GitSetting[][] = [];
    for (const setting of settings) {
      const { key, value = '', local, origin } = setting;
      all.push([setting]);
      if (!/^include(?:if\..*)?\.path$/s.test(key)) continue;
      const file = resolve(dirname(origin), expandHome(decodeGitText(value)));
      if (seen.has(file)) continue;
      if (seen.add(file).size > MAX_INCLUDES)
        throw new HoldfastError('unsupported', `git's config includes over ${MAX_INCLUDES} files.`);
      // git ignores a missing file, and reports an invalid one only when it applies.
      const included = await listSettings(git, ['--no-includes', '--file', file]).catch(() => []);
      all.push(await expand(included.map((each) => ({ ...each, local }))));
    }
    return all.flat();
  };
  return expand(await listSettings(git, ['--no-includes']));
}

export function configFile(settings: Pick<GitSetting, 'key' | 'value'>[]): Buffer {
  const quoted = (text: string): string =>
    `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = settings.map(({ key, value }) => {
    const [first, last] = [key.indexOf('.'), key.lastIndexOf('.')];
    const subsection = first < last ? ` ${quoted(subsectionOf(key))}` : '';
    const assigned = value === undefined ? '' : ` = ${quoted(value)}`;
    // git lists a key that comes before any section, but never uses it.
    return first < 0
      ? ''
      : `[${key.slice(0, first)}${subsection}]\n${key.slice(last + 1)}${assigned}\n`;
  });
  return Buffer.from(lines.join(''), 'latin1');
}
