// Shortens a tool's paths to start from the session's directory.
import { createContext } from 'react';

/** The session whose page this is. Another session's paths would mislead if they were relative. */
export const PageSession = createContext<{ sessionId: string; cwd: string } | undefined>(undefined);

/** A path is left as it is unless it is certainly written as one inside `cwd`. */
export function relativePath(path: string, cwd?: string): string {
  const directory = cwd?.replace(/\/+$/, '');
  if (!directory || !`${path}/`.startsWith(`${directory}/`)) return path;
  const names = path
    .slice(directory.length)
    .split('/')
    .filter((name) => name !== '' && name !== '.');
  // Where `..` leads depends on symbolic links, so it can't be resolved here.
  if (names.includes('..')) return path;
  // A leading `~` would read as the home directory.
  return (names[0]?.startsWith('~') ? './' : '') + names.join('/') || '.';
}
