// Builds a private stand-in for a repository's git directory, whose config has only trusted
// settings. git uses it whenever it may run a configured command: when it reads or writes a
// worktree's files, or downloads.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Git } from '../git.js';
import { configFile, CONVERTER, isHarmless, subsectionOf, type GitSetting } from './config.js';
import type { NamedFile } from './named-files.js';
import { HOOK_KEY, type TrustedSetting } from './trust-record.js';

/** The private directory links to these paths in the real one. */
const SHARED_PATHS = [
  ...['objects', 'refs', 'packed-refs', 'reftable', 'shallow', 'lfs', 'git-crypt'],
  ...['info/attributes', 'info/exclude', 'info/grafts'],
];

/** These settings would pull in other settings or another directory, or write to the repository. */
const EXCLUDED_KEYS =
  /^(?:include(?:if)?\.|hook\.|extensions\.|core\.(?:bare|worktree)$|diff\..*\.cachetextconv$)/s;

function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function toLatin1(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/**
 * Rewrites a command so that it uses the trusted copies of its files, and no file that an agent can
 * write.
 */
function confineCommand(setting: TrustedSetting, scratch: string): string | undefined {
  const { key, files } = setting;
  const converts = CONVERTER.test(key);
  const [, bang = ''] = /^(!)/.exec(setting.value ?? '') ?? [];
  const inShell = converts || bang !== '' || /\.(?:sshcommand|uploadpack)$/.test(key);
  if (setting.value === undefined || isHarmless(setting)) return setting.value;
  let command = setting.value;
  for (const { word, from, path } of files)
    if (word && (!inShell || /^(?:[/~]|\$\{?HOME)/.test(word)))
      command = command.replaceAll(toLatin1(word), (found, offset: number, all: string) => {
        const before = all.slice(0, offset);
        if (/[\w./-]$/.test(before) || /^[\w./-]/.test(all.slice(offset + found.length)))
          return found;
        const copy = toLatin1(`${scratch}/${from}/${path}`);
        const inQuotes = /["']/.test(before.replace(/"[^"]*"|'[^']*'/g, ''));
        return inQuotes || /^[\w./-]+$/.test(copy) ? copy : shellQuote(copy);
      });
  if (!converts && !(inShell && files.some(({ from }) => from))) return command;
  const [top, gitDir] = ['top', 'commonDir'].map((name) =>
    shellQuote(toLatin1(`${scratch}/${name}`)),
  );
  const enter = `cd ${top} || exit; export GIT_WORK_TREE=${top} GIT_DIR=${gitDir}; unset OLDPWD`;
  if (!converts) return `${bang}${enter}; ${command.slice(bang.length)}`;
  // git appends the path of the file to convert, which may be relative to the worktree's top.
  if (key.endsWith('.textconv'))
    return `case $1 in /*) ;; *) set -- "$PWD/$1";; esac; ${enter}; ${command}`;
  // git expands `%f` and `%%` in clean and smudge commands.
  return `${key.endsWith('.process') ? enter : enter.replaceAll('%', '%%')}; ${command}`;
}

function writeCopy(scratch: string, { from, path, content, executable }: NamedFile): void {
  if (content === undefined) return;
  const copy = `${scratch}/${from}/${path}`;
  mkdirSync(dirname(copy), { recursive: true });
  writeFileSync(copy, Buffer.from(content, 'base64'), { mode: executable ? 0o700 : 0o600 });
}

/**
 * Returns a git for the same repository, with `allowed` as its config. Call it at most once per
 * `Git.use`.
 */
export function withPrivateConfig(git: Git, allowed: TrustedSetting[], branch = 'none'): Git {
  const { pathOnHost, pathForGit } = git.scratch;
  const { commonDir } = git.location;
  for (const name of ['top', 'commonDir/info'])
    mkdirSync(`${pathOnHost}/${name}`, { recursive: true });
  for (const { key, files } of allowed)
    if (key !== HOOK_KEY) for (const file of files) writeCopy(pathOnHost, file);

  const filters = new Set(
    allowed.flatMap(({ key }) => (CONVERTER.test(key) ? subsectionOf(key) : [])),
  );
  const isUsed = (setting: GitSetting): boolean =>
    setting.key.startsWith('filter.')
      ? filters.has(subsectionOf(setting.key))
      : setting.key !== HOOK_KEY && (isHarmless(setting) || !EXCLUDED_KEYS.test(setting.key));
  const settings = allowed
    .filter(isUsed)
    .map((each) => ({ ...each, value: confineCommand(each, pathForGit) }));
  writeFileSync(`${pathOnHost}/global`, configFile(settings.filter(({ local }) => !local)));
  writeFileSync(
    `${pathOnHost}/commonDir/config`,
    configFile(settings.filter(({ local }) => local)),
  );
  writeFileSync(`${pathOnHost}/commonDir/HEAD`, `ref: refs/heads/${branch}\n`);
  const copied = allowed.flatMap(({ files }) => files).filter(({ from }) => from === 'commonDir');
  for (const name of SHARED_PATHS)
    if (
      existsSync(`${commonDir}/${name}`) &&
      !copied.some(({ path }) => `${path}/`.startsWith(`${name}/`))
    )
      symlinkSync(`${commonDir}/${name}`, `${pathOnHost}/commonDir/${name}`);
  return git.with({
    env: {
      GIT_COMMON_DIR: `${pathForGit}/commonDir`,
      GIT_CONFIG_GLOBAL: `${pathForGit}/global`,
      GIT_CONFIG_NOSYSTEM: '1',
    },
    online: true,
  });
}
