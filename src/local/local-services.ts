// A client's view of the services on this machine: finding them, starting them and stopping them.
import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NatsLogin } from '../bus/connection.js';
import type { Settings } from '../config/settings.js';
import { HoldfastError } from '../protocol/errors.js';
import { Layout, type SessionKey } from '../store/layout.js';
import { guardStateDirectory } from '../store/state-guard.js';
import { steadyNow } from '../system/clock.js';
import { spawnDaemon } from '../system/daemon.js';
import { isOlderThanCurrentBuild, shippedFile } from '../system/installation.js';
import { bootId, isAlive, type ProcessIdentity } from '../system/process-identity.js';
import { lockHolder } from '../system/process-lock.js';
import { loginFor } from './nats-login.js';
import { serviceEnvironment } from './service-environment.js';
import {
  isInPlace,
  KILLED_BY,
  killServices,
  originalHomeOf,
  readServices,
  removeServices,
  stopLeftovers,
  stopProcess,
  writeServices,
  type Service,
  type ServicesRecord,
} from './services-record.js';

/** What an `up` in the background says on its stdout, a line each, until it is ready. */
export type DaemonMessage = { say: string } | { error: string } | { done: true };

/** Another client's `up` may be fetching the NATS server. */
const START_MS = 600_000;
const LOOK_MS = 20;

/** A start that somebody killed says nothing about the next. */
const KILLS_ALLOWED = 3;

class StartKilled extends HoldfastError {}

type Start = Partial<Pick<ServicesRecord, 'only' | 'settings'>>;

interface ServicesStatus {
  home: string;
  /** With its credentials. */
  natsUrl?: string;
  gatewayUrl?: string;
  services: { service: Service | 'up'; pid: number }[];
}

export class LocalServices {
  readonly layout: Layout;
  #failedRevivals = 0;

  constructor(
    private readonly settings: Settings,
    private readonly say: (message: string) => void = () => {},
  ) {
    this.layout = new Layout(settings.home);
  }

  /** The record of services that are ready, and watched over. */
  running(): ServicesRecord | undefined {
    const record = this.#record();
    return record?.state === 'ready' && isAlive(record.up) ? record : undefined;
  }

  /** For the server that the services use, which may be an outside one. */
  login(): NatsLogin {
    const settings = readServices(this.layout)?.settings;
    const outside = settings?.['nats.url'];
    return outside ? loginFor(settings, outside) : { privateHome: this.layout.home };
  }

  /** What to tell the user, if the running services are of an older build than this program. */
  outdatedNotice(): string | undefined {
    const record = this.running();
    return record && isOlderThanCurrentBuild(record.build)
      ? 'The services are older than this program. "holdfast up --restart" upgrades them, and sessions go on.'
      : undefined;
  }

  status(): ServicesStatus {
    const { layout } = this;
    const record = this.#record();
    const [nats, gateway] = [record?.processes.nats, record?.processes.gateway].map((each) =>
      each && isAlive(each) ? each : undefined,
    );
    const found = [
      ['up', this.#holder(layout.servicesLock)],
      ['nats', nats],
      ['supervisor', this.#holder(layout.supervisorLock)],
      ['gateway', gateway],
    ] as const;
    const services = found.flatMap(([service, identity]) =>
      identity ? { service, pid: identity.pid } : [],
    );
    return {
      home: layout.home,
      natsUrl: services.length > 0 ? record?.natsUrl : undefined,
      gatewayUrl: gateway && record?.gatewayUrl,
      services,
    };
  }

  /**
   * Starts the services in the background unless they are up, and gives the NATS address. Services
   * that crashed come back as they were, unless `afresh` says how to start them.
   */
  async ensure(afresh?: Start): Promise<string> {
    let kills = 0;
    for (const deadline = steadyNow() + START_MS; steadyNow() < deadline;) {
      const running = this.running();
      if (running) return running.natsUrl;
      const last = readServices(this.layout);
      const crashed =
        last?.up.boot === bootId() && ['starting', 'ready'].includes(last?.state ?? '');
      try {
        if (this.#holder(this.layout.servicesLock)) await sleep(LOOK_MS);
        else await this.#startDaemon(afresh ?? (crashed ? last : undefined));
      } catch (error) {
        if (!(error instanceof StartKilled) || ++kills > KILLS_ALLOWED) throw error;
      }
    }
    throw new HoldfastError(
      'unavailable',
      `The services did not start. See ${this.layout.serviceLog}.`,
    );
  }

  /** Starts the services again if they crashed, but not if they were stopped on purpose. */
  async restartIfCrashed(): Promise<string | undefined> {
    const record = readServices(this.layout);
    if (!record || record.state === 'stopping') {
      throw new HoldfastError(
        'unavailable',
        'The services were stopped. "holdfast up -d" starts them.',
      );
    }
    if (record.state === 'ready') this.#failedRevivals = 0;
    if (record.state === 'failed' && ++this.#failedRevivals > KILLS_ALLOWED) {
      const remedy = `See ${this.layout.serviceLog}, and run "holdfast up -d".`;
      throw new HoldfastError('unavailable', `The services keep failing. ${remedy}`);
    }
    if (!isAlive(record.up) && !this.#holder(this.layout.servicesLock))
      await this.#startDaemon(record);
    return this.#record()?.natsUrl;
  }

  /** Has this build take over, with the present settings. The addresses stay, and so does `--only`. */
  async restart(only: Service | undefined): Promise<void> {
    const last = this.running();
    await this.stop();
    const outside = this.settings['nats.url'] ?? last?.settings['nats.url'];
    const settings = { ...this.settings, 'nats.url': outside, lastGateway: last?.gatewayUrl };
    await this.ensure({ only: only ?? last?.only, settings });
  }

  /** Gives false if nothing was running. Keepers, and so sessions, are left alone. */
  async stop(): Promise<boolean> {
    const { layout } = this;
    const wasRunning = this.status().services.length > 0;
    await stopProcess(this.#holder(layout.servicesLock));
    const record = readServices(layout);
    if (record) writeServices(layout, { ...record, state: 'stopping' });
    await stopProcess(this.#holder(layout.supervisorLock));
    await stopLeftovers(layout);
    if (record) removeServices(layout);
    return wasRunning;
  }

  /** For a service of `up`, which may have been killed: ends the others too if the directory goes. */
  guardAsOrphan(): void {
    let record = readServices(this.layout);
    // The NATS server may be replaced for as long as `up` lives.
    process.once('disconnect', () => (record = this.#record() ?? record));
    guardStateDirectory(this.layout, { beforeExit: () => killServices(record) });
  }

  storedSessions(): SessionKey[] {
    return existsSync(this.layout.sessions) ? this.layout.storedSessions() : [];
  }

  #record(): ServicesRecord | undefined {
    const record = readServices(this.layout);
    return record && isInPlace(this.layout, record) ? record : undefined;
  }

  #holder(lock: string): ProcessIdentity | undefined {
    return lockHolder(lock, originalHomeOf(this.layout) !== undefined);
  }

  async #startDaemon({ only, settings }: Start = {}): Promise<void> {
    const { layout } = this;
    layout.create();
    const args = [
      shippedFile('holdfast.cjs'),
      'up',
      '--as-daemon',
      ...(only ? ['--only', only] : []),
    ];
    const env = serviceEnvironment({ ...this.settings, ...settings, home: layout.home });
    const stdout = spawnDaemon(args, { cwd: '/', env, log: layout.serviceLog });
    let error: string | undefined;
    try {
      for await (const line of createInterface(stdout)) {
        const message: DaemonMessage = JSON.parse(line);
        if ('done' in message) return;
        if ('say' in message) this.say(message.say);
        else error = message.error;
      }
    } finally {
      stdout.destroy();
    }
    const cause = error?.replace(/\.$/, '') ?? '"up" was killed, or crashed';
    const killed = error === undefined || error.includes(KILLED_BY);
    throw new (killed ? StartKilled : HoldfastError)(
      'unavailable',
      `The services did not start: ${cause}. See ${layout.serviceLog}.`,
    );
  }
}
