// Uses /proc to find out whether a process is listening on a TCP port of 127.0.0.1.
import { closeSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { endianness } from 'node:os';

const LOOPBACK = endianness() === 'LE' ? '0100007F' : '7F000001';
const LISTEN = '0A';

/** Every line of /proc/net/tcp is this long. */
const LINE_BYTES = 150;

/**
 * Reads line by line: listeners come first, and the kernel needs milliseconds to format the rest.
 */
function inodeListeningOn(port: number): string | undefined {
  const address = `${LOOPBACK}:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const buffer = Buffer.alloc(LINE_BYTES);
  const fd = openSync('/proc/net/tcp', 'r');
  try {
    for (let text = '', count; (count = readSync(fd, buffer)) > 0;) {
      const lines = (text + buffer.toString('latin1', 0, count)).split('\n');
      text = lines.pop() ?? '';
      // A row reads `0: 0100007F:1F90 00000000:0000 0A …`: its number, local address, remote address
      // and state. The tenth column is the socket's inode.
      const found = lines
        .map((line) => line.trim().split(/ +/))
        .find(([, local, , state]) => local === address && state === LISTEN);
      if (found) return found[9];
    }
    return undefined;
  } finally {
    closeSync(fd);
  }
}

export async function listensOn(pid: number, port: number): Promise<boolean> {
  const socket = `socket:[${inodeListeningOn(port)}]`;
  const directory = `/proc/${pid}/fd`;
  const unlessGone = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch {
      // The process has ended, or has closed that descriptor.
      return undefined;
    }
  };
  const descriptors = unlessGone(() => readdirSync(directory)) ?? [];
  return descriptors.some((fd) => unlessGone(() => readlinkSync(`${directory}/${fd}`)) === socket);
}
