// Connects to a Unix socket at a path of any length.
import { once } from 'node:events';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';

/** The size of `sun_path` on macOS, less its NUL. Linux allows four more. */
export const MAX_SOCKET_PATH = 103;

export async function connectSocket(path: string): Promise<Socket> {
  // Not the system's choice of temporary folder, which can be long too.
  const detour = Buffer.byteLength(path) > MAX_SOCKET_PATH && mkdtempSync('/tmp/holdfast-');
  try {
    if (detour) symlinkSync(path, join(detour, 'socket'));
    const socket = connect(detour ? join(detour, 'socket') : path);
    await once(socket, 'connect');
    return socket;
  } finally {
    if (detour) rmSync(detour, { recursive: true, force: true });
  }
}
