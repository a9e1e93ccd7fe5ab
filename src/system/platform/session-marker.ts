// Parses the environment variables that mark a process as belonging to a Holdfast session.
import type { ProcessRow } from './platform.js';

/**
 * `environment` has `separator` before each variable. The last match wins, because `ps` prints the
 * arguments first and they may contain the same text.
 */
export function sessionMarkerIn(
  environment: string,
  separator: '\0' | ' ',
): Pick<ProcessRow, 'mark' | 'directory'> {
  const valueOf = (name: string): string => {
    const at = environment.lastIndexOf(`${separator}${name}=`);
    return at < 0 ? '' : environment.slice(at + name.length + 2);
  };
  const mark = /^\w+/.exec(valueOf('HOLDFAST_SESSION'))?.[0];
  const installation = mark ? valueOf('HOLDFAST_INSTALLATION') : '';
  return { mark, directory: /^[^\0]*?"directory":"(\d+:\d+)"/.exec(installation)?.[1] };
}
