// Spawns the child processes of `holdfast up`, and reports when each is ready and why it exited.
// All children are detached, so that Ctrl-C reaches only `up`, which stops them in order.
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

const LISTEN_POLL_MS = 10;

/** The IPC messages from a supervisor or a gateway to the `up` that spawned it. */
export type ServiceMessage = { ready: true; url?: string } | { error: string };

export interface LaunchedService {
  child: ChildProcess;
  /** The error that the service reported before it exited, if any. */
  failureReason(): string | undefined;
}

/**
 * `nats.server` may be a wrapper script that runs the server as its child. Listing those processes
 * is costly, so only one poll in this many does it.
 */
const POLLS_PER_WIDE_SCAN = 50;

async function findListener(
  child: number,
  port: number,
  polls: number,
): Promise<number | undefined> {
  const wide = polls > 0 && polls % POLLS_PER_WIDE_SCAN === 0;
  const pids = wide ? (await platform.sessionMembers(child)).map(({ pid }) => pid) : [child];
  for (const pid of pids) if (await listensOn(pid, port)) return pid;
  return undefined;
}

export function launchNats(
  program: string,
  nats: PrivateNats,
  layout: Layout,
  callbacks: ChildCallbacks,
  onListening: (server: ProcessIdentity) => void,
): LaunchedService {
  const child = spawn(program, nats.args, {
    cwd: layout.nats,
    // The server's heap is so small that Go's default would collect garbage constantly under load.
    env: { GOGC: '300', ...process.env },
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const ended = new AbortController();
  child.once('close', () => ended.abort());
  const { signal } = ended;
  void (async () => {
    let pid: number | undefined;
    for (let polls = 0; !pid && !signal.aborted; polls++) {
      // A poll can fail when file descriptors run short. The next poll tries again.
      pid = await findListener(child.pid ?? 0, nats.port, polls).catch(() => undefined);
      if (!pid) await sleep(LISTEN_POLL_MS);
    }
    if (!pid || signal.aborted) return;
    const server = identify(pid);
    signal.addEventListener('abort', () => {
      if (isAlive(server)) sendSignal(server.pid, 'SIGTERM');
    });
    onListening(server);
    callbacks.ready();
    if (await waitUntilStuck(nats.url, layout, signal)) callbacks.unresponsive();
  })();
  const failureReason = (): string | undefined =>
    /\[FTL\] (.*)\n*$/.exec(readIfPresent(layout.natsLog)?.subarray(-1000).toString() ?? '')?.[1];
  return { child, failureReason };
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
  launch: (callbacks: ChildCallbacks) => LaunchedService,
  onSpawn: (identity: ProcessIdentity) => void,
): ChildSpec {
  return {
    name,
    policy: RESTART_POLICY,
    launch(callbacks) {
      const { child, failureReason } = launch(callbacks);
      const ended = new Promise<string>((resolve, reject) => {
        child.once('error', reject);
        onChildExit(child, ({ exitCode, signal }) =>
          child.once('close', () => {
            resolve(
              signal
                ? `${KILLED_BY} ${signal}`
                : (failureReason() ?? `it exited with code ${exitCode}`),
            );
          }),
        );
      });
      if (child.pid !== undefined) onSpawn(identify(child.pid));
      return { requestStop: () => child.kill('SIGTERM'), kill: () => child.kill('SIGKILL'), ended };
    },
  };
}
