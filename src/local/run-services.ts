// The body of `holdfast up`: runs NATS, the supervisor and the gateway, and restarts any that
// exits.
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
  childSpecOf,
  launchHoldfastService,
  launchNats,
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

const MAINTENANCE_INTERVAL_MS = 1000;

/** How many times in a row to retry when the NATS port is taken. */
const MAX_PORT_CONFLICTS = 3;

interface ServicesOptions {
  only?: Service;
  signal: AbortSignal;
  onNotice(message: string): void;
  onReady(): void;
}

class ServiceRunner {
  readonly #log;
  readonly #guard: StateGuard;
  #record?: ServicesRecord;
  #wasReady = false;
  #portConflicts = 0;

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
    const { only, onNotice } = this.options;
    const externalUrl = settings['nats.url'];
    const maintenance = setInterval(() => {
      [layout.serviceLog, layout.natsLog, layout.keeperLog].forEach(rotateLog);
      // Rewrite the record if it was deleted, or restored from a backup.
      if (!isRecorded(layout, this.#record)) this.#update({});
    }, MAINTENANCE_INTERVAL_MS);
    try {
      if (only === 'nats' && externalUrl)
        throw new Error(
          "--only nats runs the private NATS server, so it can't be used with --nats or nats.url.",
        );
      if (only && only !== 'nats' && !externalUrl)
        throw new Error(`--only ${only} needs --nats URL.`);
      const program = externalUrl ? undefined : await obtainNatsServer(settings, onNotice);
      // Start over whenever another program has taken the NATS port.
      while (await this.#supervise(program));
      this.#guard.check();
      removeServices(layout);
    } catch (error) {
      this.#update({ state: 'failed' });
      throw error;
    } finally {
      clearInterval(maintenance);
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
      this.#log.error({ err: error }, 'failed to write the services record');
    }
  }

  #recordProcess(name: Service, identity: ProcessIdentity): void {
    this.#update({ processes: { ...this.#record?.processes, [name]: identity } });
  }

  #spec(name: Service, launch: (callbacks: ChildCallbacks) => LaunchedService): ChildSpec {
    return childSpecOf(
      name,
      (callbacks) => {
        // A new supervisor would recreate a deleted state directory.
        this.#guard.check();
        return launch(callbacks);
      },
      (identity) => this.#recordProcess(name, identity),
    );
  }

  /** Returns true if the services must start over, because another program took the NATS port. */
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
      const launch = (callbacks: ChildCallbacks): LaunchedService => {
        // An upgrade may have moved the executable.
        const path = existsSync(program) ? program : (findNatsServer(settings) ?? program);
        const launched = launchNats(path, nats, layout, callbacks, (server) =>
          this.#recordProcess('nats', server),
        );
        launched.child.once('exit', async () => {
          if (!/address already in use/.test(launched.failureReason() ?? '')) return;
          if ((portTaken ||= !(await isPortFree(nats.port)))) tree.stop();
        });
        return launched;
      };
      stages.push([this.#spec('nats', launch)]);
    }
    const serviceSettings = nats ? onPrivateServer(settings, natsUrl) : settings;
    const supervisor = this.#spec('supervisor', (callbacks) =>
      launchHoldfastService('supervisor', serviceSettings, () => callbacks.ready()),
    );
    const gateway = this.#spec('gateway', (callbacks) =>
      launchHoldfastService('gateway', { ...serviceSettings, lastGateway }, (url) => {
        this.#update({ gatewayUrl: (lastGateway = url) });
        callbacks.ready();
      }),
    );
    // These two do not depend on each other, so they start in one stage.
    const wanted = [supervisor, gateway].filter(({ name }) => only === undefined || only === name);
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
      [this.#wasReady, this.#portConflicts] = [true, 0];
    }
    const failure = await tree.stopped;
    signal.removeEventListener('abort', stop);
    if (portTaken && !signal.aborted) {
      this.#log.warn('another program took the NATS port; restarting the services');
      if (++this.#portConflicts <= MAX_PORT_CONFLICTS) return true;
      throw new Error(
        'NATS could not start: another program took every port that was tried. Set nats.port to a free port.',
      );
    }
    if (failure) throw new Error(failure);
    return false;
  }
}

/** Runs until `signal` aborts. If another `up` is running, returns its identity at once. */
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
    await new ServiceRunner(settings, layout, options, lock.path).run();
    return undefined;
  } finally {
    lock.release();
  }
}
