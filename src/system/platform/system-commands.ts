// Runs `ps`, `lsof` and similar commands for the portable platform, and holds their OS differences.
import { execFile, spawnSync } from 'node:child_process';

/** The Linux values let the portable platform be tested there. */
export const DIALECT: { bootName: string; withEnvironment: string; getsid?: number } =
  process.platform === 'linux'
    ? {
        bootName: 'kernel.random.boot_id',
        withEnvironment: 'e',
        getsid: process.arch === 'x64' ? 124 : process.arch === 'arm64' ? 156 : undefined,
      }
    : { bootName: 'kern.bootsessionuuid', withEnvironment: '-E', getsid: 310 };

/** A fixed environment, so that the user's locale, time zone and PATH don't affect the output. */
const OPTIONS = {
  env: { PATH: '/bin:/usr/bin:/sbin:/usr/sbin', LC_ALL: 'C', TZ: 'UTC0' },
  cwd: '/',
  encoding: 'utf8',
  maxBuffer: 256 << 20,
  timeout: 30_000,
  killSignal: 'SIGKILL',
} as const;

/** `ps` and `lsof` exit with 1, silently, when no process matches. Anything else is a failure. */
function succeeded(exitCode: unknown, stderr: string): boolean {
  return exitCode === 0 || (exitCode === 1 && stderr === '');
}

function failure(file: string, stderr: string): Error {
  return new Error(
    `${file} failed, so processes can't be inspected: ${stderr.trim() || 'it was killed'}`,
  );
}

export function runToolSync(file: string, ...args: string[]): string {
  const { error, status: exitCode, stdout, stderr } = spawnSync(file, args, OPTIONS);
  if (error) throw error;
  if (!succeeded(exitCode, stderr)) throw failure(file, stderr);
  return stdout;
}

export function runTool(file: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(file, args, OPTIONS, (error, stdout, stderr) => {
      if (succeeded(error ? error.code : 0, stderr)) resolve(stdout);
      else reject(typeof error?.code === 'string' ? error : failure(file, stderr));
    });
  });
}
