// Helper programs that can't outlive the thread that started them, even if it is killed.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { onChildExit } from './child-exit.js';

/** Descriptor 3 is a pipe from the starter. When that closes, the whole process group is killed. */
const TETHER = '{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 </dev/null & exec "$@" 3<&-';

const ERRORS_KEPT = 2048;

export interface HelperCommand {
  file: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

interface RunningHelper {
  child: ChildProcessWithoutNullStreams;
  /** Resolves with its status or signal, once its output has been read or it has been cut off. */
  ended: Promise<number | string>;
  /** The end of its stderr. */
  stderrTail(): string;
  kill(): void;
}

export async function startTethered({
  file,
  args,
  env,
  cwd,
}: HelperCommand): Promise<RunningHelper> {
  const child = spawn('/bin/sh', ['-c', TETHER, 'holdfast', file, ...args], {
    ...{ env, cwd, detached: true },
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  await once(child, 'spawn');
  let errors = '';
  const cut = (): void => void child.stdio[3]?.destroy();
  child.stderr
    .setEncoding('utf8')
    .on('data', (text) => (errors = (errors + text).slice(-ERRORS_KEPT)));
  // It need not read its input.
  child.stdin.on('error', () => {});
  let status: number | string = '';
  onChildExit(child, ({ exitCode = 0, signal }) => {
    status = signal ?? exitCode;
    cut();
  });
  return {
    child,
    ended: new Promise((resolve) => child.once('close', () => resolve(status))),
    stderrTail: () => errors.trim(),
    // A process that has left the group could keep the pipes open.
    kill: () => child.stdio.forEach((stream) => stream?.destroy()),
  };
}

export interface HelperResult {
  /** `timeout` and `overflow` mean that it was killed. */
  outcome: number | string;
  stdout: Buffer;
  stderr: string;
}

export async function runTethered(
  helper: HelperCommand,
  { timeoutMs, maxBytes, input }: { timeoutMs: number; maxBytes: number; input?: Uint8Array },
): Promise<HelperResult> {
  const { child, ended, stderrTail: errors, kill: end } = await startTethered(helper);
  const pieces: Buffer[] = [];
  let bytes = 0;
  let cause: string | undefined;
  const stop = (why: string): void => {
    cause ??= why;
    end();
  };
  const timer = setTimeout(stop, timeoutMs, 'timeout');
  child.stdin.end(input);
  child.stdout.on('data', (piece: Buffer) => {
    pieces.push(piece);
    if ((bytes += piece.length) > maxBytes) stop('overflow');
  });
  const status = await ended;
  clearTimeout(timer);
  return {
    outcome: cause ?? status,
    stdout: Buffer.concat(pieces).subarray(0, maxBytes),
    stderr: errors(),
  };
}
