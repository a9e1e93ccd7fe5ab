// Runs a monitor's command again and again. A small shell starts each run: forking the supervisor
// itself would stop the thread for milliseconds each time.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { readProc, sendSignal } from '../../system/process-identity.js';
import { baseEnvironment } from '../../terminal/launch-plan.js';
import type { Session } from '../session.js';

/** The run goes on in the background, so that the supervisor's death ends even one that hangs. */
const SCRIPT = `while read -r _; do
  { /bin/sh -c "$1" </dev/null >/dev/null 2>&1; echo $?; } &
done; kill -KILL 0`;

/** The one that the session's process was started with, which is not stored anywhere else. */
function environmentOf({ id, actor, description }: Session): Record<string, string> {
  const pairs = (readProc(`${actor.context.pid}/environ`) ?? '')
    .split('\0')
    .map((pair) => pair.split(/=(.*)/s));
  const started = pairs.filter(([name = '', value]) => /^\w+$/.test(name) && value !== undefined);
  return {
    ...baseEnvironment(id, description.cwd),
    ...Object.fromEntries(started),
    HOLDFAST_SESSION: id,
  };
}

export class CommandProbe {
  #shell?: ChildProcessByStdio<Writable, Readable, null>;

  constructor(
    private readonly session: Session,
    private readonly command: string,
    private readonly cwd: string,
  ) {}

  succeeds(signal: AbortSignal): Promise<boolean> {
    const shell = (this.#shell ??= this.#start());
    return new Promise((resolve) => {
      const settle = (succeeded: boolean): void => {
        shell.off('error', fail).off('exit', fail).stdout?.off('data', answer);
        signal.removeEventListener('abort', fail);
        resolve(succeeded);
      };
      const answer = (status: Buffer): void => settle(status.toString() === '0\n');
      const fail = (): void => {
        this.close();
        settle(false);
      };
      // It has no streams if it could not be spawned.
      shell.on('error', fail).on('exit', fail).stdout?.on('data', answer);
      signal.addEventListener('abort', fail);
      shell.stdin?.write('\n');
    });
  }

  /** Ends all that the runs have started. */
  close(): void {
    const { pid, exitCode, signalCode, stdin } = this.#shell ?? {};
    if (pid && exitCode === null && signalCode === null) sendSignal(-pid, 'SIGKILL');
    stdin?.destroy();
    this.#shell = undefined;
  }

  #start(): ChildProcessByStdio<Writable, Readable, null> {
    const shell = spawn('/bin/sh', ['-c', SCRIPT, 'probe', this.command], {
      cwd: this.cwd,
      env: environmentOf(this.session),
      stdio: ['pipe', 'pipe', 'ignore'],
      detached: true,
    });
    const forget = (): void => void (this.#shell === shell && this.close());
    shell.on('error', forget).on('exit', forget).stdin?.on('error', forget);
    return shell;
  }
}
