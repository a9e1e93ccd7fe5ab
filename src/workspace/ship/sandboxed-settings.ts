// The git settings for shipping a sandboxed agent's work. Hooks and filters may run the agent's code,
// so they run in its sandbox, which gets no credentials. Signing and pushing run outside, in an empty
// repository that only borrows the objects, so that nothing the agent wrote in `.git` takes effect.
import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { isWithin } from '../../system/paths.js';
import { adminDirectory, decodeGitText } from '../worktrees/checkout.js';
import { filterEnv } from '../worktrees/git.js';
import { configFile, expandHome, isHarmless, valueOf } from '../worktrees/settings/config.js';
import { HOW_TO_TRUST, summarizeKeys } from '../worktrees/settings/trusted-git.js';
import { writeEmptyRepository } from '../worktrees/worktree-git.js';
import { hasOutside, ShipFailure, type ShipJob } from './ship-job.js';

/** The user's global settings that shape a commit. A sandbox can't see the file that has them. */
const FOR_COMMITS =
  /^(?:(?:user|author|committer)\.(?:name|email)$|filter\.|merge\.|commit\.cleanup$|core\.hookspath$)/;

const OUTSIDE_KEYS = {
  signing: /^(?:user|author|committer|gpg)\./,
  pushing:
    /^(?:(?:remote|url|http|credential|ssh|protocol|push|gpg|user)\.|core\.(?:sshcommand|askpass|gitproxy)$)/,
};

const IDENTITY = /^(?:GIT_(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL|DATE)|EMAIL)$/;

/** The user's global files, by the setting that names each and its default name. */
const GLOBAL_FILES = { 'core.excludesfile': 'ignore', 'core.attributesfile': 'attributes' };

export const SANDBOX_PRELUDE = `printf %s "$SHIP_ignore" >/tmp/git-ignore; printf %s "$SHIP_attributes" >/tmp/git-attributes`;

export function sandboxEnvironment(
  job: ShipJob,
  callerEnv: Record<string, string>,
): Record<string, string> {
  const { record, gits, shipment } = job;
  const local = new Set(gits.current.flatMap(({ key, local: isLocal }) => (isLocal ? key : [])));
  const settings = gits.current
    .filter((each) => !local.has(each.key) && (FOR_COMMITS.test(each.key) || isHarmless(each)))
    .map(({ key, value = 'true' }) => [decodeGitText(key), decodeGitText(value)]);
  const env = filterEnv(callerEnv, (name) => IDENTITY.test(name));
  for (const [key, name] of hasOutside(job) ? Object.entries(GLOBAL_FILES) : []) {
    if (local.has(key)) continue;
    const usual = `${process.env.XDG_CONFIG_HOME || `${homedir()}/.config`}/git/${name}`;
    const path = expandHome(valueOf(gits.current, key) ?? usual);
    env[`SHIP_${name}`] = existsSync(path) ? readFileSync(path, 'utf8') : '';
    settings.push([key, `/tmp/git-${name}`]);
  }
  if (shipment.signsOutside) settings.push(['commit.gpgsign', 'false']);
  for (const [at, [key = '', value = '']] of settings.entries())
    Object.assign(env, { [`GIT_CONFIG_KEY_${at}`]: key, [`GIT_CONFIG_VALUE_${at}`]: value });
  // The worktree's `.git` file could point to any repository.
  const where = { GIT_DIR: adminDirectory(record), GIT_WORK_TREE: record.path };
  return { ...env, ...where, GIT_CONFIG_COUNT: String(settings.length) };
}

/** Says so if the user has hooks that the sandbox can't see. */
export function invisibleHooksWarning({ record, gits }: ShipJob): string | undefined {
  const given = valueOf(gits.current, 'core.hookspath');
  const hooks = [record.path, record.source?.top ?? record.path]
    .map((top) => resolve(top, expandHome(given ?? `${record.commonDir}/hooks`)))
    .find((each) => existsSync(each));
  return !hooks ||
    hooks === '/dev/null' ||
    [record.path, record.commonDir].some((each) => isWithin(hooks, each))
    ? undefined
    : `The hooks in ${hooks} were not run, because the agent's sandbox can't see them.`;
}

/** Returns the settings for one purpose. Throws if the repository's have changed since they were trusted. */
export function outsideSettings({ gits }: ShipJob, purpose: keyof typeof OUTSIDE_KEYS): Buffer {
  const settings = gits.current.filter(({ key }) => OUTSIDE_KEYS[purpose].test(key));
  const changed = settings.filter(
    (each) =>
      gits.untrusted.includes(each) ||
      (each.local &&
        !gits.allowed.some(({ key, value }) => key === each.key && value === each.value)),
  );
  if (changed.length > 0)
    throw new ShipFailure(
      'refused',
      `The git setting ${summarizeKeys(changed)} is new or has changed, and ${purpose} would use it outside the sandbox. ${HOW_TO_TRUST}`,
    );
  return configFile(settings);
}

/** The script's first line, for a directory from `outsideRepository`. Its config has the global settings too. */
export const OUTSIDE_PRELUDE =
  'export GIT_DIR="$PWD" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1';

/** Returns the directory. It is left as it is if the terminal `name` is already using it. */
export function outsideRepository(
  job: ShipJob,
  name: string,
  purpose: keyof typeof OUTSIDE_KEYS,
): string {
  const { record, shipment } = job;
  const directory = `${job.directory}/${name}`;
  if (shipment.terminals[name] !== undefined || existsSync(`${directory}/objects/info/alternates`))
    return directory;
  rmSync(directory, { recursive: true, force: true });
  writeEmptyRepository(
    directory,
    record.baseCommit,
    Buffer.concat([Buffer.from('[core]\nbare = true\n'), outsideSettings(job, purpose)]),
  );
  if (existsSync(`${record.commonDir}/shallow`))
    symlinkSync(`${record.commonDir}/shallow`, `${directory}/shallow`);
  writeFileSync(`${directory}/objects/info/alternates`, `${record.commonDir}/objects\n`);
  return directory;
}
