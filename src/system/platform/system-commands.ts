// Runs the system's own programs for the portable platform, and knows how they differ on Linux.
import { execFile, spawnSync } from 'node:child_process';

/** On Linux they stand in for macOS's, for testing. */
export const DIALECT: { bootName: string; withEnvironment: string; getsid?: number } =
  process.platform === 'linux'
    ? {
        bootName: 'kernel.random.boot_id',
        withEnvironment: 'e',
        getsid: process.arch === 'x64' ? 124 : process.arch === 'arm64' ? 156 : undefined,
      }
    : { bootName: 'kern.bootsessionuuid', withEnvironment: '-E', getsid: 310 };

/** Nothing of the user's locale, time zone or PATH changes what they print. */
const OPTIONS = {
  env: { PATH: '/bin:/usr/bin:/sbin:/usr/sbin', LC_ALL: 'C', TZ: 'UTC0' },
  cwd: '/',
  encoding: 'utf8',
  maxBuffer: 256 << 20,
  timeout: 30_000,
  killSignal: 'SIGKILL',
} as const;

/** `ps` and `lsof` exit with 1 when no process matches. Any other failure must not pass for that. */
function isAnswer(status: unknown, stderr: string): boolean {
  return status === 0 || (status === 1 && stderr === '');
}

function failure(file: string, stderr: string): Error {
  return new Error(
    `${file} failed, so processes can't be inspected: ${stderr.trim() || 'it was killed'}`,
  );
}

export function runToolSync(file: string, ...args: string[]): string {
  const { error, status, stdout, stderr } = spawnSync(file, args, OPTIONS);
  if (error) throw error;
  if (!isAnswer(status, stderr)) throw failure(file, stderr);
  return stdout;
}

export function runTool(file: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(file, args, OPTIONS, (error, stdout, stderr) => {
      if (isAnswer(error ? error.code : 0, stderr)) resolve(stdout);
      else reject(typeof error?.code === 'string' ? error : failure(file, stderr));
    });
  });
}
