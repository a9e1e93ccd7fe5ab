// Makes a named pipe, which Node can't.
import { execFileSync } from 'node:child_process';

export function makeNamedPipe(path: string): void {
  const env = { PATH: `${process.env.PATH}:/usr/bin:/bin` };
  execFileSync('mkfifo', ['-m', '600', path], { env, stdio: ['ignore', 'ignore', 'pipe'] });
}
