// A session's sandbox: chooses the profile, plans the mounts, creates the files, and verifies that
// bubblewrap works.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { buildsDirectory, cacheDirectory } from '../config/load-settings.js';
import { secretFiles } from '../config/secret-files.js';
import { BUILT_IN_PROFILES } from '../config/sandbox-profiles.js';
import type { Settings } from '../config/settings.js';
import { HoldfastError, messageOf, quote } from '../protocol/errors.js';
import type { CheckedDirectory, SandboxRecord } from '../store/sandbox-record.js';
import { findProgram, SYSTEM_PATH } from '../system/find-program.js';
import { packageDirectories } from '../system/installation.js';
import { isWithin, realPath } from '../system/paths.js';
import { wrapInSandbox, type Invocation } from './bubblewrap.js';
import { planMounts } from './mounts.js';
import { syscallFilter } from './syscall-filter.js';
import { resolveFile, SandboxView } from './view.js';
import { shellDirectory } from '../store/layout.js';
import { requireWithinRoots } from '../config/session-roots.js';

const VERIFY_TIMEOUT_MS = 10_000;

function cannotApply(reason: string): HoldfastError {
  return new HoldfastError('startup_failed', `The sandbox can't be applied: ${reason}.`);
}

/** Returns the profile to use, if any, for a session that requests `given`. */
export function chooseProfile(given: string | undefined, settings: Settings): string | undefined {
  const required = settings['sandbox.required'];
  if (!required || given === undefined) return given ?? required?.[0];
  if (required.includes(given)) return given;
  throw new HoldfastError(
    'forbidden',
    `Sessions here must use the sandbox ${required.join(' or ')}, not ${quote(given)}.`,
  );
}

function findBubblewrap(settings: Settings): string | undefined {
  // The supervisor's PATH is not used, because it may include a directory that a sandbox can write.
  return findProgram(settings['sandbox.bwrap'] ?? 'bwrap', SYSTEM_PATH);
}

export function canSandbox(settings: Settings): boolean {
  return process.platform === 'linux' && findBubblewrap(settings) !== undefined;
}

/** Holdfast's code, and the programs and certificates that it trusts. */
export function trustedFiles(settings: Settings): string[] {
  const natsServer = settings['nats.server'] ?? findProgram('nats-server', process.env.PATH);
  const certificates = [settings['nats.ca'], settings['nats.cert'], settings['gateway.cert']];
  const code = packageDirectories().flatMap((directory) =>
    ['dist', 'node_modules', 'package.json'].map((name) => join(directory, name)),
  );
  return [
    ...code,
    process.execPath,
    cacheDirectory(),
    buildsDirectory(),
    natsServer,
    findBubblewrap(settings),
    ...certificates,
  ].flatMap((each) => each ?? []);
}

interface SandboxPaths {
  /** The session's directory in the state directory. */
  directory: string;
  /** The directory that the session can write in. Without one, it works in a private home. */
  cwd?: string;
  /** Further writable directories. `readOnly` lists the paths within them that must not change. */
  also?: string[];
  readOnly?: string[];
  roots?: string[];
}

export class SessionSandbox {
  readonly view: SandboxView;

  constructor(
    readonly record: SandboxRecord,
    private readonly directory: string,
    private readonly settings: Settings,
  ) {
    this.view = new SandboxView(record.mounts);
  }

  static plan(
    name: string,
    { directory, cwd, also = [], readOnly = [], roots }: SandboxPaths,
    settings: Settings,
  ): SessionSandbox {
    const profiles = new Map(
      Object.entries({ ...BUILT_IN_PROFILES, ...settings['sandbox.profiles'] }),
    );
    const profile = profiles.get(name);
    if (!profile) {
      throw new HoldfastError(
        'invalid_request',
        `There is no sandbox profile ${quote(name)}. Those here are ${[...profiles.keys()].join(', ')}.`,
      );
    }
    if (process.platform !== 'linux') throw cannotApply('it needs Linux');
    const check = (given: string): CheckedDirectory => {
      const { path, stats } = resolveFile(given);
      requireWithinRoots(path, path, roots);
      return { path, identity: `${stats.dev}:${stats.ino}` };
    };
    const [workspace, ...extraDirectories] = cwd === undefined ? [] : [cwd, ...also].map(check);
    const real = realPath(directory);
    const mounts = planMounts({
      ...profile,
      workspace: workspace?.path,
      also: extraDirectories.map(({ path }) => path),
      secrets: secretFiles(settings),
      trusted: [...trustedFiles(settings), ...readOnly],
      own: {
        home: `${real}/sandbox/home`,
        tmp: `${real}/sandbox/tmp`,
        shell: shellDirectory(real),
      },
    });
    const { network } = profile;
    const record = { profile: name, network, mounts, workspace };
    return new SessionSandbox(
      extraDirectories.length > 0 ? { ...record, also: extraDirectories } : record,
      directory,
      settings,
    );
  }

  /** Creates the private directories to be mounted, and the seccomp filter. */
  createFiles(): void {
    const filter = syscallFilter();
    if (!filter) throw cannotApply(`it does not know the processor ${process.arch}`);
    const own = realPath(`${this.directory}/sandbox`);
    const directories = this.record.mounts.flatMap(({ from }) => (isWithin(from, own) ? from : []));
    for (const each of [own, shellDirectory(this.directory), ...directories])
      mkdirSync(each, { recursive: true, mode: 0o700 });
    writeFileSync(`${shellDirectory(this.directory)}/scratch`, '', { mode: 0o600 });
    writeFileSync(this.#filterPath, filter, { mode: 0o600 });
  }

  /**
   * Wraps a program with `wrapInSandbox`. `extraFiles` maps sandbox paths to host files that only
   * this program sees.
   */
  wrap(
    program: Invocation,
    networkPid?: number,
    extraFiles: Record<string, string> = {},
  ): Invocation {
    const bwrap = findBubblewrap(this.settings);
    if (!bwrap) throw cannotApply('bwrap was not found. Install bubblewrap, or set sandbox.bwrap');
    const extraMounts = Object.entries(extraFiles).map(
      ([at, from]) => ({ at, from, kind: 'read' }) as const,
    );
    const record = { ...this.record, mounts: [...this.record.mounts, ...extraMounts] };
    return wrapInSandbox(program, record, { bwrap, filter: this.#filterPath }, networkPid);
  }

  /**
   * Runs a trivial program first, because later a bubblewrap failure would look like the program's.
   */
  async verify(): Promise<void> {
    const { file, args, env, cwd } = this.wrap({ file: '/bin/true', args: [], env: {}, cwd: '/' });
    try {
      await promisify(execFile)(file, args, {
        env,
        cwd,
        timeout: VERIFY_TIMEOUT_MS,
        killSignal: 'SIGKILL',
      });
    } catch (error) {
      const { stderr, killed } = Object(error);
      const firstLine = String(stderr ?? messageOf(error))
        .trim()
        .split('\n')[0]
        ?.replace(/\.$/, '');
      throw cannotApply(killed ? 'bwrap did not finish' : firstLine || 'bwrap failed');
    }
  }

  get #filterPath(): string {
    return `${this.directory}/sandbox/filter`;
  }
}
