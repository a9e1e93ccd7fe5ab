// `holdfast up`: runs the private NATS server, the supervisor and the gateway, and restarts any that dies.
import { existsSync, rmSync } from 'node:fs';
import { onPrivateServer, type Settings } from '../config/settings.js';
import { DiskReserve } from '../store/disk-reserve.js';
import { unshareFiles } from '../store/hard-links.js';
import { Layout } from '../store/layout.js';
import { guardStateDirectory, type StateGuard } from '../store/state-guard.js';
import { rotateLog } from '../system/daemon.js';
import { inodeId } from '../system/files.js';
import { currentBuild } from '../system/installation.js';
import { createLogger } from '../system/logger.js';
import { identify, type ProcessIdentity } from '../system/process-identity.js';
import { acquireLock, lockHolder } from '../system/process-lock.js';
import {
  SupervisionTree,
  type ChildCallbacks,
  type ChildSpec,
} from '../system/supervision-tree.js';
import {
  launchNats,
  launchHoldfastService,
  childSpecOf,
  type LaunchedService,
} from './launch-services.js';
import { findNatsServer, obtainNatsServer } from './nats-program.js';
import { isPortFree, preparePrivateNats } from './private-nats.js';
import {
  isRecorded,
  killServices,
  originalHomeOf,
  readServices,
  removeServices,
  stopLeftovers,
  writeServices,
  type Service,
  type ServicesRecord,
} from './services-record.js';

const UPKEEP_MS = 1000;

/** How often in a row the NATS server may find its port taken. */
const PORTS_TRIED = 3;

interface ServicesOptions {
  only?: Service;
  signal: AbortSignal;
  say(message: string): void;
  onReady(): void;
}

class Services {
  readonly #log;
  readonly #guard: StateGuard;
  #record?: ServicesRecord;
  #wasReady = false;
  #portsTaken = 0;

  constructor(
    private readonly settings: Settings,
    private readonly layout: Layout,
    private readonly options: ServicesOptions,
    lock: string,
  ) {
    this.#log = createLogger('up', settings.logLevel);
    this.#guard = guardStateDirectory(layout, {
      needs: [lock, layout.nats],
      beforeExit: () => killServices(this.#record),
    });
  }

  async run(): Promise<void> {
    const { settings, layout } = this;
    const { only, say } = this.options;
    const outside = settings['nats.url'];
    const upkeep = setInterval(() => {
      [layout.serviceLog, layout.natsLog, layout.keeperLog].forEach(rotateLog);
      // Somebody may have deleted it, or restored an older one.
      if (!isRecorded(layout, this.#record)) this.#update({});
    }, UPKEEP_MS);
    try {
      if (only === 'nats' && outside)
        throw new Error('With nats.url set, there is no NATS server to run.');
      if (only && only !== 'nats' && !outside) throw new Error(`--only ${only} needs --nats URL.`);
      const program = outside ? undefined : await obtainNatsServer(settings, say);
      while (await this.#supervise(program));
      this.#guard.check();
      removeServices(layout);
    } catch (error) {
      this.#update({ state: 'failed' });
      throw error;
    } finally {
      clearInterval(upkeep);
      this.#guard.stop();
    }
  }

  #update(change: Partial<ServicesRecord>): void {
    const [{ layout }, record] = [this, this.#record];
    this.#guard.check();
    if (!record) return;
    try {
      new DiskReserve(layout).writeUsingReserve(() =>
        writeServices(layout, Object.assign(record, change)),
      );
    } catch (error) {
      this.#log.error({ err: error }, 'the services could not be recorded');
    }
  }

  #note(name: Service, identity: ProcessIdentity): void {
    this.#update({ processes: { ...this.#record?.processes, [name]: identity } });
  }

  #spec(name: Service, launch: (reports: ChildCallbacks) => LaunchedService): ChildSpec {
    return childSpecOf(
      name,
      (reports) => {
        // A new supervisor would make a deleted state directory again.
        this.#guard.check();
        return launch(reports);
      },
      (identity) => this.#note(name, identity),
    );
  }

  /** Returns true if the services must start again, since another program has taken the NATS port. */
  async #supervise(program: string | undefined): Promise<boolean> {
    const { settings, layout, options } = this;
    const { only, signal } = options;
    let lastGateway = readServices(layout)?.gatewayUrl ?? settings.lastGateway;
    await stopLeftovers(layout);
    unshareFiles(layout);
    const original = originalHomeOf(layout);
    if (original && !lockHolder(layout.supervisorLock, true))
      rmSync(layout.supervisorLock, { recursive: true, force: true });
    const nats = program && (await preparePrivateNats(layout, settings['nats.port'], original));
    const natsUrl = nats ? nats.url : (settings['nats.url'] ?? '');
    this.#record = {
      state: 'starting',
      up: identify(process.pid),
      directory: inodeId(layout.home),
      build: currentBuild(),
      ...{ only, settings, natsUrl, processes: {} },
    };
    let portTaken = false;
    const stages: ChildSpec[][] = [];
    if (nats) {
      const launch = (reports: ChildCallbacks): LaunchedService => {
        // The program may have been upgraded away.
        const path = existsSync(program) ? program : (findNatsServer(settings) ?? program);
        const launched = launchNats(path, nats, layout, reports, (server) =>
          this.#note('nats', server),
        );
        launched.child.once('exit', async () => {
          if (!/address already in use/.test(launched.failureReason() ?? '')) return;
          if ((portTaken ||= !(await isPortFree(nats.port)))) tree.stop();
        });
        return launched;
      };
      stages.push([this.#spec('nats', launch)]);
    }
    const own = nats ? onPrivateServer(settings, natsUrl) : settings;
    const supervisor = this.#spec('supervisor', (reports) =>
      launchHoldfastService('supervisor', own, () => reports.ready()),
    );
    const gateway = this.#spec('gateway', (reports) =>
      launchHoldfastService('gateway', { ...own, lastGateway }, (url) => {
        this.#update({ gatewayUrl: (lastGateway = url) });
        reports.ready();
      }),
    );
    // Neither needs the other in order to start.
    const wanted = [supervisor, gateway].filter(({ name }) => name === (only ?? name));
    if (wanted.length > 0) stages.push(wanted);
    if (signal.aborted) return false;
    const tree = new SupervisionTree(stages, this.#log);
    const stop = (): void => {
      this.#update({ state: 'stopping' });
      tree.stop();
    };
    signal.addEventListener('abort', stop);
    if (await tree.started) {
      this.#update({ state: 'ready' });
      if (!this.#wasReady) options.onReady();
      [this.#wasReady, this.#portsTaken] = [true, 0];
    }
    const failure = await tree.stopped;
    signal.removeEventListener('abort', stop);
    if (portTaken && !signal.aborted) {
      this.#log.warn('another program has taken the NATS port, so the services start again');
      if (++this.#portsTaken <= PORTS_TRIED) return true;
      throw new Error('Another program takes each port that the NATS server is given.');
    }
    if (failure) throw new Error(failure);
    return false;
  }
}

/** Runs until `signal` is aborted. Gives the other `up` at once, if there is one. */
export async function runServices(
  settings: Settings,
  options: ServicesOptions,
): Promise<ProcessIdentity | undefined> {
  const layout = new Layout(settings.home);
  layout.create();
  const copied = originalHomeOf(layout) !== undefined;
  const lock = new DiskReserve(layout).writeUsingReserve(() =>
    acquireLock(layout.servicesLock, copied),
  );
  if ('holder' in lock) return lock.holder;
  try {
    await new Services(settings, layout, options, lock.path).run();
    return undefined;
  } finally {
    lock.release();
  }
}
