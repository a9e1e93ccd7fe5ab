// `holdfast up`: runs the private NATS server, the supervisor and the gateway, and restarts any that dies.
import { spawn, type ChildProcess } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { onPrivateServer, type Settings } from '../config/settings.js';
import { DiskReserve } from '../store/disk-reserve.js';
import { Layout } from '../store/layout.js';
import { onEnding } from '../system/child-ending.js';
import { rotateLog } from '../system/daemon.js';
import { readIfPresent } from '../system/files.js';
import { entryPoint } from '../system/installation.js';
import { createLogger } from '../system/logger.js';
import { identify, type ProcessIdentity } from '../system/process-identity.js';
import { acquireLock } from '../system/process-lock.js';
import {
  RESTART_POLICY,
  SupervisionTree,
  type ChildReports,
  type ChildSpec,
} from '../system/supervision-tree.js';
import { obtainNatsServer } from './nats-program.js';
import { untilStuck } from './nats-watch.js';
import { greets, preparePrivateNats, type PrivateNats } from './private-nats.js';
import { serviceEnvironment } from './service-environment.js';
import {
  KILLED,
  readServices,
  removeServices,
  stopLeftovers,
  writeServices,
  type Service,
  type ServicesRecord,
} from './services-record.js';

const LOG_CHECK_MS = 10_000;
const GREETING_LOOK_MS = 5;

/** What a supervisor or a gateway that `up` started tells it. */
export type ServiceMessage = { ready: true; url?: string } | { error: string };

interface ServicesOptions {
  only?: Service;
  signal: AbortSignal;
  say(message: string): void;
  onReady(): void;
}

interface Launched {
  child: ChildProcess;
  /** Its own account of why it ended. */
  lastWords(): string | undefined;
}

// All are detached, so that Ctrl-C reaches only `up`, which stops them in order.

function launchNats(
  program: string,
  nats: PrivateNats,
  layout: Layout,
  reports: ChildReports,
): Launched {
  const child = spawn(program, nats.args, {
    cwd: layout.nats,
    // Its heap is so small that Go's default would have it collecting all through a flood.
    env: { GOGC: '300', ...process.env },
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const ended = new AbortController();
  child.once('close', () => ended.abort());
  const { signal } = ended;
  void (async () => {
    while (!signal.aborted && !(await greets(nats.port))) await sleep(GREETING_LOOK_MS);
    if (!signal.aborted) reports.ready();
    if (await untilStuck(nats.url, layout.nats, signal)) reports.unresponsive();
  })();
  const lastWords = (): string | undefined =>
    /\[FTL\] (.*)\n*$/.exec(readIfPresent(layout.natsLog)?.subarray(-1000).toString() ?? '')?.[1];
  return { child, lastWords };
}

function launchOwn(
  service: Service,
  settings: Settings,
  onReady: (url?: string) => void,
): Launched {
  const child = spawn(process.execPath, [entryPoint('services'), service], {
    cwd: '/',
    env: serviceEnvironment(settings),
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  let error: string | undefined;
  child.on('message', (message: ServiceMessage) => {
    if ('error' in message) error = message.error;
    else onReady(message.url);
  });
  return { child, lastWords: () => error };
}

function specOf(
  name: Service,
  launch: (reports: ChildReports) => Launched,
  onSpawn: (identity: ProcessIdentity) => void,
): ChildSpec {
  return {
    name,
    policy: RESTART_POLICY,
    launch(reports) {
      const { child, lastWords } = launch(reports);
      const ended = new Promise<string>((resolve, reject) => {
        child.once('error', reject);
        onEnding(child, ({ exitCode, signal }) =>
          child.once('close', () => {
            resolve(signal ? `${KILLED} ${signal}` : (lastWords() ?? `it exited with ${exitCode}`));
          }),
        );
      });
      if (child.pid !== undefined) onSpawn(identify(child.pid));
      return { ask: () => child.kill('SIGTERM'), kill: () => child.kill('SIGKILL'), ended };
    },
  };
}

async function supervise(
  settings: Settings,
  layout: Layout,
  options: ServicesOptions,
): Promise<void> {
  const { only, signal } = options;
  const outside = settings['nats.url'];
  if (only === 'nats' && outside)
    throw new Error('With nats.url set, there is no NATS server to run.');
  if (only && only !== 'nats' && !outside) throw new Error(`--only ${only} needs --nats URL.`);
  const program = outside ? undefined : await obtainNatsServer(settings, options.say);
  let lastGateway = readServices(layout)?.gatewayUrl;
  await stopLeftovers(layout);
  const nats = outside ? undefined : await preparePrivateNats(layout, settings['nats.port']);
  const natsUrl = outside ?? nats?.url ?? '';
  const log = createLogger('up', settings.logLevel);
  const record: ServicesRecord = {
    state: 'starting',
    up: identify(process.pid),
    only,
    settings,
    natsUrl,
    processes: {},
  };
  const update = (change: Partial<ServicesRecord>): void => {
    try {
      new DiskReserve(layout).spend(() => writeServices(layout, Object.assign(record, change)));
    } catch (error) {
      log.error({ err: error }, 'the services could not be recorded');
    }
  };
  const stage = (name: Service, launch: (reports: ChildReports) => Launched): ChildSpec[] => [
    specOf(name, launch, (identity) =>
      update({ processes: { ...record.processes, [name]: identity } }),
    ),
  ];
  const stages: ChildSpec[][] = [];
  if (program && nats)
    stages.push(stage('nats', (reports) => launchNats(program, nats, layout, reports)));
  const own = outside ? settings : onPrivateServer(settings, natsUrl);
  const supervisor = stage('supervisor', (reports) =>
    launchOwn('supervisor', own, () => reports.ready()),
  );
  const gateway = stage('gateway', (reports) =>
    launchOwn('gateway', { ...own, lastGateway }, (url) => {
      update({ gatewayUrl: (lastGateway = url) });
      reports.ready();
    }),
  );
  // Neither needs the other in order to start.
  const wanted = [...supervisor, ...gateway].filter(({ name }) => name === (only ?? name));
  if (wanted.length > 0) stages.push(wanted);
  if (signal.aborted) return removeServices(layout);
  const tree = new SupervisionTree(stages, log);
  signal.addEventListener('abort', () => {
    update({ state: 'stopping' });
    tree.stop();
  });
  const logs = [layout.serviceLog, layout.natsLog, layout.keeperLog];
  const rotation = setInterval(() => logs.forEach(rotateLog), LOG_CHECK_MS);
  if (await tree.started) {
    update({ state: 'ready' });
    options.onReady();
  }
  const failure = await tree.stopped;
  clearInterval(rotation);
  if (!failure) return removeServices(layout);
  update({ state: 'failed' });
  throw new Error(failure);
}

/** Runs until `signal` is aborted. Gives the other `up` at once, if there is one. */
export async function runServices(
  settings: Settings,
  options: ServicesOptions,
): Promise<ProcessIdentity | undefined> {
  const layout = new Layout(settings.home);
  layout.create();
  const lock = new DiskReserve(layout).spend(() => acquireLock(layout.servicesLock));
  if ('holder' in lock) return lock.holder;
  try {
    await supervise(settings, layout, options);
    return undefined;
  } finally {
    lock.release();
  }
}
