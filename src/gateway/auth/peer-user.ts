// Finds the Unix user at the other end of a loopback connection. This works only on Linux.
import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { endianness } from 'node:os';

const TABLES = ['/proc/net/tcp', '/proc/net/tcp6'];

/** The kernel may skip a row while other sockets open and close, so each table is read again. */
const READ_ATTEMPTS = 3;

const uidBySocket = new WeakMap<Socket, number>();

function hex(bytes: number[]): string {
  const words = Buffer.from(bytes);
  return (endianness() === 'LE' ? words.swap32() : words).toString('hex').toUpperCase();
}

/**
 * Returns the ways in which /proc/net/tcp and tcp6 write a loopback endpoint, and none for any
 * other address.
 */
function procEndpoints(address = '', port = 0): string[] {
  const zeros = (count: number): number[] => Array<number>(count).fill(0);
  const v4 = /^(?:::ffff:)?(127(?:\.\d+){3})$/.exec(address)?.[1]?.split('.').map(Number);
  const v6 = address === '::1' ? [[...zeros(15), 1]] : [];
  const suffix = port.toString(16).toUpperCase().padStart(4, '0');
  return (v4 ? [v4, [...zeros(10), 255, 255, ...v4]] : v6).map((each) => `${hex(each)}:${suffix}`);
}

export function isLoopback({ remoteAddress }: Socket): boolean {
  return procEndpoints(remoteAddress).length > 0;
}

export async function peerUid(socket: Socket): Promise<number | undefined> {
  const remote = procEndpoints(socket.remoteAddress, socket.remotePort);
  const local = procEndpoints(socket.localAddress, socket.localPort);
  if (remote.length === 0 || local.length === 0) return undefined;
  // The columns after the two endpoints: the state, three counters, the uid, a timeout, and the
  // inode, which is 0 once the socket has closed.
  const row = new RegExp(
    ` (?:${remote.join('|')}) (?:${local.join('|')})(?: +\\S+){4} +(\\d+) +\\S+ +[1-9]`,
  );
  for (let read = 0; read < READ_ATTEMPTS * TABLES.length && !uidBySocket.has(socket); read++) {
    // The table is missing on other platforms, and tcp6 on a kernel without IPv6.
    const table = await readFile(TABLES[read % TABLES.length] ?? '', 'latin1').catch(() => '');
    const uid = row.exec(table)?.[1];
    if (uid !== undefined) uidBySocket.set(socket, Number(uid));
  }
  return uidBySocket.get(socket);
}
