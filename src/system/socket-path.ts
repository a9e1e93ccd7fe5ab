// Connects to and listens on Unix sockets whose paths may exceed the kernel's length limit.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';

/** The size of `sun_path` on macOS, less its NUL. Linux allows four more. */
export const MAX_SOCKET_PATH = 103;

/** Calls `use` with a path to the socket that is short enough, through a symlink if necessary. */
async function withShortPath<T>(path: string, use: (name: string) => Promise<T>): Promise<T> {
  // Uses /tmp directly, because $TMPDIR can be long too.
  const linkDirectory = Buffer.byteLength(path) > MAX_SOCKET_PATH && mkdtempSync('/tmp/holdfast-');
  try {
    if (linkDirectory) symlinkSync(dirname(path), join(linkDirectory, 'to'));
    return await use(linkDirectory ? join(linkDirectory, 'to', basename(path)) : path);
  } finally {
    if (linkDirectory) rmSync(linkDirectory, { recursive: true, force: true });
  }
}

export function connectSocket(path: string): Promise<Socket> {
  return withShortPath(path, async (name) => {
    const socket = connect(name);
    await once(socket, 'connect');
    return socket;
  });
}

/**
 * Atomically replaces any existing socket. Closing the server leaves the file in place, because a
 * newer server may own the path by then.
 */
export async function listenAt(server: Server, path: string): Promise<void> {
  const temporary = `${path}.${randomBytes(4).toString('hex')}`;
  await withShortPath(temporary, (name) => once(server.listen(name), 'listening'));
  renameSync(temporary, path);
}
