// Runs helper programs that are killed when the thread that started them dies, even by SIGKILL.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { onChildExit } from './child-exit.js';

/** Descriptor 3 is a pipe from the parent. When it closes, the whole process group is killed. */
const TETHER = '{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 </dev/null & exec "$@" 3<&-';

const STDERR_TAIL_LENGTH = 2048;

export interface HelperCommand {
  file: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

interface RunningHelper {
  child: ChildProcessWithoutNullStreams;
  /** Resolves with the exit code or signal name, once the output has been read or abandoned. */
  ended: Promise<number | string>;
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
  let stderr = '';
  const cutTether = (): void => void child.stdio[3]?.destroy();
  child.stderr
    .setEncoding('utf8')
    .on('data', (text) => (stderr = (stderr + text).slice(-STDERR_TAIL_LENGTH)));
  // The helper may exit without reading its stdin.
  child.stdin.on('error', () => {});
  let outcome: number | string = '';
  onChildExit(child, ({ exitCode = 0, signal }) => {
    outcome = signal ?? exitCode;
    cutTether();
  });
  return {
    child,
    ended: new Promise((resolve) => child.once('close', () => resolve(outcome))),
    stderrTail: () => stderr.trim(),
    // Closes every pipe, because a process that has left the group could keep them open.
    kill: () => child.stdio.forEach((stream) => stream?.destroy()),
  };
}

export interface HelperResult {
  /** The exit code, a signal name, or `timeout` or `overflow` if a limit killed the helper. */
  outcome: number | string;
  stdout: Buffer;
  stderr: string;
}

export async function runTethered(
  helper: HelperCommand,
  { timeoutMs, maxBytes, input }: { timeoutMs: number; maxBytes: number; input?: Uint8Array },
): Promise<HelperResult> {
  const { child, ended, stderrTail, kill } = await startTethered(helper);
  const chunks: Buffer[] = [];
  let bytes = 0;
  let cause: string | undefined;
  const stop = (reason: string): void => {
    cause ??= reason;
    kill();
  };
  const timer = setTimeout(stop, timeoutMs, 'timeout');
  child.stdin.end(input);
  child.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    if ((bytes += chunk.length) > maxBytes) stop('overflow');
  });
  const outcome = await ended;
  clearTimeout(timer);
  return {
    outcome: cause ?? outcome,
    stdout: Buffer.concat(chunks).subarray(0, maxBytes),
    stderr: stderrTail(),
  };
}
