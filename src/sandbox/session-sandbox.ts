// A session's sandbox: chosen by the operator's settings, laid out in its directory, and tried before use.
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

const TRIAL_MS = 10_000;

function cannotApply(reason: string): HoldfastError {
  return new HoldfastError('startup_failed', `The sandbox can't be applied: ${reason}.`);
}

/** The profile that a session gets, if any, when it asks for `given`. */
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
  // The supervisor's own PATH may hold a directory that a sandbox can write in.
  return findProgram(settings['sandbox.bwrap'] ?? 'bwrap', SYSTEM_PATH);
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
  /** The session's own, in the state directory. */
  directory: string;
  /** The directory that it can write in. With none, it works in a home of its own. */
  cwd?: string;
  /** Further ones, and what must stay unchanged in them. */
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
    { directory, cwd, also = [], readOnly: guarded = [], roots }: SandboxPaths,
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
    const [workspace, ...others] = cwd === undefined ? [] : [cwd, ...also].map(check);
    const real = realPath(directory);
    const mounts = planMounts({
      ...profile,
      workspace: workspace?.path,
      also: others.map(({ path }) => path),
      secrets: secretFiles(settings),
      trusted: [...trustedFiles(settings), ...guarded],
      own: {
        home: `${real}/sandbox/home`,
        tmp: `${real}/sandbox/tmp`,
        shell: shellDirectory(real),
      },
    });
    const { network } = profile;
    const record = { profile: name, network, mounts, workspace };
    return new SessionSandbox(
      others.length > 0 ? { ...record, also: others } : record,
      directory,
      settings,
    );
  }

  /** Makes what is mounted from the session's directory. */
  createFiles(): void {
    const filter = syscallFilter();
    if (!filter) throw cannotApply(`it does not know the processor ${process.arch}`);
    const own = realPath(`${this.directory}/sandbox`);
    const directories = this.record.mounts.flatMap(({ from }) => (isWithin(from, own) ? from : []));
    for (const each of [own, shellDirectory(this.directory), ...directories])
      mkdirSync(each, { recursive: true, mode: 0o700 });
    writeFileSync(`${shellDirectory(this.directory)}/scratch`, '', { mode: 0o600 });
    writeFileSync(this.#filter, filter, { mode: 0o600 });
  }

  /** See `sandboxed`. `shown` are files that this program alone is to see, by their places inside. */
  wrap(program: Invocation, beside?: number, shown: Record<string, string> = {}): Invocation {
    const bwrap = findBubblewrap(this.settings);
    if (!bwrap) throw cannotApply('bwrap was not found. Install bubblewrap, or set sandbox.bwrap');
    const more = Object.entries(shown).map(([at, from]) => ({ at, from, kind: 'read' }) as const);
    const record = { ...this.record, mounts: [...this.record.mounts, ...more] };
    return wrapInSandbox(program, record, { bwrap, filter: this.#filter }, beside);
  }

  /** Once the session has started, bubblewrap's failure would pass for the program's. */
  async verify(): Promise<void> {
    const { file, args, env, cwd } = this.wrap({ file: '/bin/true', args: [], env: {}, cwd: '/' });
    try {
      await promisify(execFile)(file, args, { env, cwd, timeout: TRIAL_MS, killSignal: 'SIGKILL' });
    } catch (error) {
      const { stderr, killed } = Object(error);
      const said = String(stderr ?? messageOf(error))
        .trim()
        .split('\n')[0]
        ?.replace(/\.$/, '');
      throw cannotApply(killed ? 'bwrap did not finish' : said || 'bwrap failed');
    }
  }

  get #filter(): string {
    return `${this.directory}/sandbox/filter`;
  }
}
