// The named pipe that is a command's stdin. The keeper holds its writing end, so it survives a restart.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { HoldfastError } from '../../protocol/errors.js';
import { shellDirectory } from '../../store/layout.js';
import { removeIfPresent } from '../../system/files.js';

export function stdinPipeName(commandId: string): string {
  return `${commandId}.stdin`;
}

export function stdinPipePath(sessionDirectory: string, commandId: string): string {
  return `${shellDirectory(sessionDirectory)}/${stdinPipeName(commandId)}`;
}

export function removeStdinPipe(
  keeper: Pick<KeeperLink, 'request'>,
  sessionDirectory: string,
  commandId: string,
): void {
  const path = stdinPipePath(sessionDirectory, commandId);
  removeIfPresent(path);
  // If the request is lost, the keeper closes the pipe at the next write, or when the session ends.
  keeper.request({ type: 'pipe', path, open: false }).catch(() => {});
}

export function stdinClosed(): HoldfastError {
  return new HoldfastError(
    'not_found',
    'The command has ended, or its stdin is closed or is not a pipe.',
  );
}
