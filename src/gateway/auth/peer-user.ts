// Which Unix user is at the other end of a loopback connection. Only Linux tells.
import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { endianness } from 'node:os';

const TABLES = ['/proc/net/tcp', '/proc/net/tcp6'];

/** The kernel may skip a row while other sockets come and go. */
const READS = 3;

const known = new WeakMap<Socket, number>();

function hex(bytes: number[]): string {
  const words = Buffer.from(bytes);
  return (endianness() === 'LE' ? words.swap32() : words).toString('hex').toUpperCase();
}

/** The ways in which the tables write one end of a connection. None, unless it is on loopback. */
function spellings(address = '', port = 0): string[] {
  const zeros = (count: number): number[] => Array<number>(count).fill(0);
  const v4 = /^(?:::ffff:)?(127(?:\.\d+){3})$/.exec(address)?.[1]?.split('.').map(Number);
  const v6 = address === '::1' ? [[...zeros(15), 1]] : [];
  const suffix = port.toString(16).toUpperCase().padStart(4, '0');
  return (v4 ? [v4, [...zeros(10), 255, 255, ...v4]] : v6).map((each) => `${hex(each)}:${suffix}`);
}

export function isLoopback({ remoteAddress }: Socket): boolean {
  return spellings(remoteAddress).length > 0;
}

export async function peerUid(socket: Socket): Promise<number | undefined> {
  const theirs = spellings(socket.remoteAddress, socket.remotePort);
  const ours = spellings(socket.localAddress, socket.localPort);
  if (theirs.length === 0 || ours.length === 0) return undefined;
  // After the two ends come the state, three counters, the uid, a timeout, and an inode that is 0 once closed.
  const row = new RegExp(
    ` (?:${theirs.join('|')}) (?:${ours.join('|')})(?: +\\S+){4} +(\\d+) +\\S+ +[1-9]`,
  );
  for (let read = 0; read < READS * TABLES.length && !known.has(socket); read++) {
    // A system without that table tells nothing.
    const table = await readFile(TABLES[read % TABLES.length] ?? '', 'latin1').catch(() => '');
    const uid = row.exec(table)?.[1];
    if (uid !== undefined) known.set(socket, Number(uid));
  }
  return known.get(socket);
}
