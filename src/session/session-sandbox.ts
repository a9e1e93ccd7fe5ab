// A session's sandbox: chosen by the operator's settings, laid out in its folder, and tried before use.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { cacheFolder, configFolder } from '../config/load-settings.js';
import { BUILT_IN_PROFILES } from '../config/sandbox-profiles.js';
import type { Settings } from '../config/settings.js';
import { HoldfastError, messageOf, quote } from '../protocol/errors.js';
import type { SandboxRecord } from '../store/sandbox-record.js';
import { findProgram, SYSTEM_PATH } from '../system/find-program.js';
import { isWithin, realPath } from '../system/paths.js';
import { sandboxed, type Invocation } from '../terminal/sandbox/bubblewrap.js';
import { planMounts } from '../terminal/sandbox/mounts.js';
import { syscallFilter } from '../terminal/sandbox/syscall-filter.js';
import { locate, SandboxView } from '../terminal/sandbox/view.js';
import { shellFolder } from '../terminal/shell/shell-files.js';
import { requireWithinRoots } from '../terminal/start-limits.js';

const TRIAL_MS = 10_000;

function cannotApply(reason: string): HoldfastError {
  return new HoldfastError('startup_failed', `The sandbox can't be applied: ${reason}.`);
}

/** The profile that a session gets, if any, when it asks for `given`. */
export function profileFor(given: string | undefined, settings: Settings): string | undefined {
  const required = settings['sandbox.required'];
  if (!required || given === undefined) return given ?? required?.[0];
  if (required.includes(given)) return given;
  throw new HoldfastError(
    'forbidden',
    `Sessions here must use the sandbox ${required.join(' or ')}, not ${quote(given)}.`,
  );
}

function findBubblewrap(settings: Settings): string | undefined {
  // The supervisor's own PATH may hold a folder that a sandbox can write in.
  return findProgram(settings['sandbox.bwrap'] ?? 'bwrap', SYSTEM_PATH);
}

function trustedFiles(settings: Settings): string[] {
  const natsServer = settings['nats.server'] ?? findProgram('nats-server', process.env.PATH);
  const certificates = [settings['nats.ca'], settings['nats.cert'], settings['gateway.cert']];
  return [cacheFolder(), natsServer, findBubblewrap(settings), ...certificates].flatMap(
    (each) => each ?? [],
  );
}

export class SessionSandbox {
  readonly view: SandboxView;

  constructor(
    readonly record: SandboxRecord,
    private readonly folder: string,
    private readonly settings: Settings,
  ) {
    this.view = new SandboxView(record.mounts);
  }

  /** `folder` is the session's. With no `cwd`, it works in a home of its own. */
  static plan(
    name: string,
    { folder, cwd, roots }: { folder: string; cwd?: string; roots?: string[] },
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
    const found = cwd === undefined ? undefined : locate(cwd);
    if (found) requireWithinRoots(found.path, found.path, roots);
    const keys = (['nats.nkey', 'nats.creds', 'nats.key', 'gateway.key'] as const).map(
      (key) => settings[key],
    );
    const real = realPath(folder);
    const mounts = planMounts({
      ...profile,
      workspace: found?.path,
      secrets: [settings.home, configFolder(), settings.configFile, ...keys].flatMap(
        (each) => each ?? [],
      ),
      trusted: trustedFiles(settings),
      own: { home: `${real}/sandbox/home`, tmp: `${real}/sandbox/tmp`, shell: shellFolder(real) },
    });
    const workspace = found && {
      path: found.path,
      identity: `${found.stats.dev}:${found.stats.ino}`,
    };
    return new SessionSandbox(
      { profile: name, network: profile.network, mounts, workspace },
      folder,
      settings,
    );
  }

  /** Makes what is mounted from the session's folder. */
  layOut(): void {
    const filter = syscallFilter();
    if (!filter) throw cannotApply(`it does not know the processor ${process.arch}`);
    const own = realPath(`${this.folder}/sandbox`);
    const folders = this.record.mounts.flatMap(({ from }) => (isWithin(from, own) ? from : []));
    for (const each of [own, shellFolder(this.folder), ...folders])
      mkdirSync(each, { recursive: true, mode: 0o700 });
    writeFileSync(`${shellFolder(this.folder)}/scratch`, '', { mode: 0o600 });
    writeFileSync(this.#filter, filter, { mode: 0o600 });
  }

  /** See `sandboxed`. */
  wrap(program: Invocation, beside?: number): Invocation {
    const bwrap = findBubblewrap(this.settings);
    if (!bwrap) throw cannotApply('bwrap was not found. Install bubblewrap, or set sandbox.bwrap');
    return sandboxed(program, this.record, { bwrap, filter: this.#filter }, beside);
  }

  /** Once the session has started, bubblewrap's failure would pass for the program's. */
  async tryOut(): Promise<void> {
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
    return `${this.folder}/sandbox/filter`;
  }
}
