// The variables by which a process is known to belong to a session.
import type { ProcessRow } from './platform.js';

/**
 * `environment` has a NUL or a space before each variable. The last match counts, since `ps` puts the
 * arguments first, and those may hold the same words.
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
