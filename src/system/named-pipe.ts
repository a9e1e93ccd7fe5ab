// Creates a named pipe with `mkfifo`, because Node has no API for it.
import { execFileSync } from 'node:child_process';

export function makeNamedPipe(path: string): void {
  const env = { PATH: `${process.env.PATH}:/usr/bin:/bin` };
  execFileSync('mkfifo', ['-m', '600', path], { env, stdio: ['ignore', 'ignore', 'pipe'] });
}
