// Finds, starts and stops the services on this machine, on behalf of a client.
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

/** A background `up` writes these to its stdout, one per line, until it is ready. */
export type DaemonMessage = { notice: string } | { error: string } | { done: true };

/** Long, because another client's `up` may be downloading nats-server. */
const START_TIMEOUT_MS = 600_000;
const POLL_MS = 20;

/** How often to retry a start that was killed or that failed after a crash. */
const MAX_START_RETRIES = 3;

/** The start was killed by a signal, so another attempt may well succeed. */
class StartKilled extends HoldfastError {}

type StartPlan = Partial<Pick<ServicesRecord, 'only' | 'settings'>>;

interface ServicesStatus {
  home: string;
  /** Includes the credentials. */
  natsUrl?: string;
  gatewayUrl?: string;
  services: { service: Service | 'up'; pid: number }[];
}

export class LocalServices {
  readonly layout: Layout;
  #failedRestarts = 0;

  constructor(
    private readonly settings: Settings,
    private readonly onNotice: (message: string) => void = () => {},
  ) {
    this.layout = new Layout(settings.home);
  }

  /** Returns the services' record if they are ready and their `up` is alive. */
  running(): ServicesRecord | undefined {
    const record = this.#record();
    return record?.state === 'ready' && isAlive(record.up) ? record : undefined;
  }

  /** Returns the login for the NATS server that the services use, private or external. */
  login(): NatsLogin {
    const settings = readServices(this.layout)?.settings;
    const externalUrl = settings?.['nats.url'];
    return externalUrl ? loginFor(settings, externalUrl) : { privateHome: this.layout.home };
  }

  /** Returns a notice if the running services are from an older build than this program. */
  outdatedNotice(): string | undefined {
    const record = this.running();
    return record && isOlderThanCurrentBuild(record.build)
      ? 'The services are older than this program. Upgrade them with "holdfast up --restart"; sessions keep running.'
      : undefined;
  }

  status(): ServicesStatus {
    const { layout } = this;
    const record = this.#record();
    const [nats, gateway] = [record?.processes.nats, record?.processes.gateway].map((each) =>
      each && isAlive(each) ? each : undefined,
    );
    const found = [
      ['up', this.#lockHolder(layout.servicesLock)],
      ['nats', nats],
      ['supervisor', this.#lockHolder(layout.supervisorLock)],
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
   * Starts the services in the background if needed, and returns the NATS URL. Services that
   * crashed restart with their previous settings, unless `plan` overrides those.
   */
  async ensure(plan?: StartPlan): Promise<string> {
    let kills = 0;
    for (const deadline = steadyNow() + START_TIMEOUT_MS; steadyNow() < deadline;) {
      const running = this.running();
      if (running) return running.natsUrl;
      const last = readServices(this.layout);
      const crashed =
        last?.up.boot === bootId() && ['starting', 'ready'].includes(last?.state ?? '');
      try {
        if (this.#lockHolder(this.layout.servicesLock)) await sleep(POLL_MS);
        else await this.#startDaemon(plan ?? (crashed ? last : undefined));
      } catch (error) {
        if (!(error instanceof StartKilled) || ++kills > MAX_START_RETRIES) throw error;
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
        'The services were stopped. Start them with "holdfast up -d".',
      );
    }
    if (record.state === 'ready') this.#failedRestarts = 0;
    if (record.state === 'failed' && ++this.#failedRestarts > MAX_START_RETRIES) {
      const advice = `See ${this.layout.serviceLog}, and run "holdfast up -d".`;
      throw new HoldfastError('unavailable', `The services keep failing. ${advice}`);
    }
    if (!isAlive(record.up) && !this.#lockHolder(this.layout.servicesLock))
      await this.#startDaemon(record);
    return this.#record()?.natsUrl;
  }

  /**
   * Restarts the services with this build and the current settings. Keeps their addresses and
   * `--only`.
   */
  async restart(only: Service | undefined): Promise<void> {
    const last = this.running();
    await this.stop();
    const externalUrl = this.settings['nats.url'] ?? last?.settings['nats.url'];
    const settings = { ...this.settings, 'nats.url': externalUrl, lastGateway: last?.gatewayUrl };
    await this.ensure({ only: only ?? last?.only, settings });
  }

  /** Returns false if nothing was running. Keepers are not stopped, so sessions keep running. */
  async stop(): Promise<boolean> {
    const { layout } = this;
    const wasRunning = this.status().services.length > 0;
    await stopProcess(this.#lockHolder(layout.servicesLock));
    const record = readServices(layout);
    if (record) writeServices(layout, { ...record, state: 'stopping' });
    await stopProcess(this.#lockHolder(layout.supervisorLock));
    await stopLeftovers(layout);
    if (record) removeServices(layout);
    return wasRunning;
  }

  /**
   * Called by a service that `up` spawned. If the state directory disappears, the service kills its
   * siblings as it exits, in case `up` is no longer there to do so.
   */
  guardAsOrphan(): void {
    let record = readServices(this.layout);
    // `up` may have restarted NATS since, so read the record again when `up` exits.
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

  #lockHolder(lock: string): ProcessIdentity | undefined {
    return lockHolder(lock, originalHomeOf(this.layout) !== undefined);
  }

  async #startDaemon({ only, settings }: StartPlan = {}): Promise<void> {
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
        if ('notice' in message) this.onNotice(message.notice);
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
