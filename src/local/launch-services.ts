// Starts the processes of `holdfast up`, and tells when each is ready and why it ended.
import { spawn, type ChildProcess } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../config/settings.js';
import type { Layout } from '../store/layout.js';
import { onChildExit } from '../system/child-exit.js';
import { readIfPresent } from '../system/files.js';
import { nodePath, shippedFile } from '../system/installation.js';
import { listensOn } from '../system/listening-socket.js';
import { platform } from '../system/platform/index.js';
import { identify, isAlive, sendSignal, type ProcessIdentity } from '../system/process-identity.js';
import { RESTART_POLICY, type ChildCallbacks, type ChildSpec } from '../system/supervision-tree.js';
import { waitUntilStuck } from './nats-watch.js';
import type { PrivateNats } from './private-nats.js';
import { serviceEnvironment } from './service-environment.js';
import { KILLED_BY, type Service } from './services-record.js';

const LISTENING_LOOK_MS = 10;

/** What a supervisor or a gateway that `up` started tells it. */
export type ServiceMessage = { ready: true; url?: string } | { error: string };

export interface LaunchedService {
  child: ChildProcess;
  /** Its own account of why it ended. */
  failureReason(): string | undefined;
}

/** `nats.server` may be a script that runs the server as its child. That is looked for after so many looks. */
const LOOKS_AT_CHILD = 50;

async function listenerAmong(
  child: number,
  port: number,
  looks: number,
): Promise<number | undefined> {
  const wide = looks > 0 && looks % LOOKS_AT_CHILD === 0;
  const pids = wide ? (await platform.sessionMembers(child)).map(({ pid }) => pid) : [child];
  for (const pid of pids) if (await listensOn(pid, port)) return pid;
  return undefined;
}

// All are detached, so that Ctrl-C reaches only `up`, which stops them in order.

export function launchNats(
  program: string,
  nats: PrivateNats,
  layout: Layout,
  reports: ChildCallbacks,
  onListening: (server: ProcessIdentity) => void,
): LaunchedService {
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
    let pid: number | undefined;
    for (let looks = 0; !pid && !signal.aborted; looks++) {
      // What a shortage of descriptors hides is seen at the next look.
      pid = await listenerAmong(child.pid ?? 0, nats.port, looks).catch(() => undefined);
      if (!pid) await sleep(LISTENING_LOOK_MS);
    }
    if (!pid || signal.aborted) return;
    const server = identify(pid);
    signal.addEventListener('abort', () => isAlive(server) && sendSignal(server.pid, 'SIGTERM'));
    onListening(server);
    reports.ready();
    if (await waitUntilStuck(nats.url, layout, signal)) reports.unresponsive();
  })();
  const lastWords = (): string | undefined =>
    /\[FTL\] (.*)\n*$/.exec(readIfPresent(layout.natsLog)?.subarray(-1000).toString() ?? '')?.[1];
  return { child, failureReason: lastWords };
}

export function launchHoldfastService(
  service: Service,
  settings: Settings,
  onReady: (url?: string) => void,
): LaunchedService {
  const child = spawn(nodePath(), [shippedFile('holdfast.cjs'), service], {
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
  return { child, failureReason: () => error };
}

export function childSpecOf(
  name: Service,
  launch: (reports: ChildCallbacks) => LaunchedService,
  onSpawn: (identity: ProcessIdentity) => void,
): ChildSpec {
  return {
    name,
    policy: RESTART_POLICY,
    launch(reports) {
      const { child, failureReason: lastWords } = launch(reports);
      const ended = new Promise<string>((resolve, reject) => {
        child.once('error', reject);
        onChildExit(child, ({ exitCode, signal }) =>
          child.once('close', () => {
            resolve(
              signal ? `${KILLED_BY} ${signal}` : (lastWords() ?? `it exited with ${exitCode}`),
            );
          }),
        );
      });
      if (child.pid !== undefined) onSpawn(identify(child.pid));
      return { requestStop: () => child.kill('SIGTERM'), kill: () => child.kill('SIGKILL'), ended };
    },
  };
}
