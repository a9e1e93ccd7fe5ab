// Unix sockets at paths of any length.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';

/** The size of `sun_path` on macOS, less its NUL. Linux allows four more. */
export const MAX_SOCKET_PATH = 103;

/** Gives `use` a name for the socket that is short enough. */
async function byShortName<T>(path: string, use: (name: string) => Promise<T>): Promise<T> {
  // Not the system's choice of temporary directory, which can be long too.
  const detour = Buffer.byteLength(path) > MAX_SOCKET_PATH && mkdtempSync('/tmp/holdfast-');
  try {
    if (detour) symlinkSync(dirname(path), join(detour, 'to'));
    return await use(detour ? join(detour, 'to', basename(path)) : path);
  } finally {
    if (detour) rmSync(detour, { recursive: true, force: true });
  }
}

export function connectSocket(path: string): Promise<Socket> {
  return byShortName(path, async (name) => {
    const socket = connect(name);
    await once(socket, 'connect');
    return socket;
  });
}

/** It takes the place of any socket that is there. Closing it leaves the file, which may be its successor's by then. */
export async function listenAt(server: Server, path: string): Promise<void> {
  const draft = `${path}.${randomBytes(4).toString('hex')}`;
  await byShortName(draft, (name) => once(server.listen(name), 'listening'));
  renameSync(draft, path);
}
