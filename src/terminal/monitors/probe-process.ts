// Runs a monitor's probe outside the supervisor. One small helper process stays up between checks,
// and replies to each line of input with an exit code. Forking the supervisor for each check would
// block the thread.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { joinNetworkCommand, type Invocation } from '../../sandbox/bubblewrap.js';
import { entryPoint, nodePath } from '../../system/installation.js';
import { sendSignal } from '../../system/process-identity.js';
import type { TerminalStore } from '../stored-state.js';
import type { NetworkCondition } from './network-probes.js';
import type { SensorDeps } from './sensor.js';

/**
 * Each check runs in the background, so that the helper sees the supervisor die and kills even a
 * hung one.
 */
const SCRIPT = `while read -r _; do
  { /bin/sh -c "$1" </dev/null >/dev/null 2>&1; echo $?; } &
done; kill -KILL 0`;

/** A probe command that started now could outlive the session's teardown. */
export function tooLateToProbe({
  finished,
  chart,
}: Pick<TerminalStore, 'finished' | 'chart'>): boolean {
  return finished || chart.teardown !== 'idle';
}

type ProbeDeps = Pick<SensorDeps, 'store' | 'program' | 'sandbox'>;

export class ProbeProcess {
  #child?: ChildProcessByStdio<Writable, Readable, null>;

  /** `plan` returns `undefined` while the probe can't be run. */
  private constructor(private readonly plan: () => Promise<Invocation | undefined>) {}

  static forCommand(
    { store, program, sandbox }: ProbeDeps,
    command: string,
    cwd: string,
  ): ProbeProcess {
    return new ProbeProcess(async () => {
      const env = await program.environment();
      if (!env || tooLateToProbe(store)) return undefined;
      const shell = { file: '/bin/sh', args: ['-c', SCRIPT, 'probe', command], cwd, env };
      if (!sandbox) return shell;
      const namespacePid = program.networkNamespacePid;
      return namespacePid === undefined ? undefined : sandbox.wrap(shell, namespacePid);
    });
  }

  /** Probes a port or URL from inside a sandbox that has its own network namespace. */
  static forNetwork({ store, program }: ProbeDeps, condition: NetworkCondition): ProbeProcess {
    return new ProbeProcess(async () => {
      const namespacePid = program.networkNamespacePid;
      if (namespacePid === undefined) return undefined;
      const [file = '', ...args] = [
        ...joinNetworkCommand(namespacePid),
        nodePath(),
        entryPoint('probe'),
        JSON.stringify(condition),
      ];
      return { file, args, cwd: '/', env: { HOLDFAST_SESSION: store.id } };
    });
  }

  async succeeds(signal: AbortSignal): Promise<boolean> {
    const planned = this.#child ? undefined : await this.plan();
    if (signal.aborted) return false;
    const child = (this.#child ??= planned && this.#start(planned));
    if (!child) return false;
    return new Promise((resolve) => {
      const settle = (succeeded: boolean): void => {
        child.off('error', fail).off('exit', fail).stdout?.off('data', onReply);
        signal.removeEventListener('abort', fail);
        resolve(succeeded);
      };
      const onReply = (exitCode: Buffer): void => settle(exitCode.toString() === '0\n');
      const fail = (): void => {
        this.close();
        settle(false);
      };
      // A child that could not be spawned has no streams.
      child.on('error', fail).on('exit', fail).stdout?.on('data', onReply);
      signal.addEventListener('abort', fail);
      child.stdin?.write('\n');
    });
  }

  /** Kills the helper and everything that its checks have started. */
  close(): void {
    const { pid, exitCode, signalCode, stdin } = this.#child ?? {};
    if (pid && exitCode === null && signalCode === null) sendSignal(-pid, 'SIGKILL');
    stdin?.destroy();
    this.#child = undefined;
  }

  #start({ file, args, cwd, env }: Invocation): ChildProcessByStdio<Writable, Readable, null> {
    const child = spawn(file, args, {
      cwd,
      env,
      stdio: ['pipe', 'pipe', 'ignore'],
      detached: true,
    });
    const onGone = (): void => {
      if (this.#child === child) this.close();
    };
    child.on('error', onGone).on('exit', onGone).stdin?.on('error', onGone);
    return child;
  }
}
