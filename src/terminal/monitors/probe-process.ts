// A probe that runs outside the supervisor. One small process lasts from check to check, and answers
// each line with a status: forking the supervisor itself would stop the thread each time.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { entryPoint, nodePath } from '../../system/installation.js';
import { sendSignal } from '../../system/process-identity.js';
import { joinNetworkCommand, type Invocation } from '../../sandbox/bubblewrap.js';
import type { TerminalSession } from '../terminal-session.js';
import type { NetworkCondition } from './network-probes.js';

/** The run goes on in the background, so that the supervisor's death ends even one that hangs. */
const SCRIPT = `while read -r _; do
  { /bin/sh -c "$1" </dev/null >/dev/null 2>&1; echo $?; } &
done; kill -KILL 0`;

/** A command that began now could outlive the session's teardown. */
export function tooLateToProbe({ finished, chart: actor }: TerminalSession): boolean {
  return finished || actor.teardown !== 'idle';
}

export class ProbeProcess {
  #child?: ChildProcessByStdio<Writable, Readable, null>;

  /** `plan` gives nothing while the probe can't be run. */
  private constructor(private readonly plan: () => Promise<Invocation | undefined>) {}

  static ofCommand(session: TerminalSession, command: string, cwd: string): ProbeProcess {
    const { program, sandbox } = session;
    return new ProbeProcess(async () => {
      const env = await program.environment();
      if (!env || tooLateToProbe(session)) return undefined;
      const shell = { file: '/bin/sh', args: ['-c', SCRIPT, 'probe', command], cwd, env };
      if (!sandbox) return shell;
      const beside = program.networkHolder;
      return beside === undefined ? undefined : sandbox.wrap(shell, beside);
    });
  }

  /** For a sandbox with a network of its own. */
  static ofNetwork({ program, id }: TerminalSession, condition: NetworkCondition): ProbeProcess {
    return new ProbeProcess(async () => {
      const beside = program.networkHolder;
      if (beside === undefined) return undefined;
      const [file = '', ...args] = [
        ...joinNetworkCommand(beside),
        nodePath(),
        entryPoint('probe'),
        JSON.stringify(condition),
      ];
      return { file, args, cwd: '/', env: { HOLDFAST_SESSION: id } };
    });
  }

  async succeeds(signal: AbortSignal): Promise<boolean> {
    const planned = this.#child ? undefined : await this.plan();
    if (signal.aborted) return false;
    const child = (this.#child ??= planned && this.#start(planned));
    if (!child) return false;
    return new Promise((resolve) => {
      const settle = (succeeded: boolean): void => {
        child.off('error', fail).off('exit', fail).stdout?.off('data', answer);
        signal.removeEventListener('abort', fail);
        resolve(succeeded);
      };
      const answer = (status: Buffer): void => settle(status.toString() === '0\n');
      const fail = (): void => {
        this.close();
        settle(false);
      };
      // It has no streams if it could not be spawned.
      child.on('error', fail).on('exit', fail).stdout?.on('data', answer);
      signal.addEventListener('abort', fail);
      child.stdin?.write('\n');
    });
  }

  /** Ends all that the runs have started. */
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
    const forget = (): void => void (this.#child === child && this.close());
    child.on('error', forget).on('exit', forget).stdin?.on('error', forget);
    return child;
  }
}
