// The private NATS server's address and config: loopback only, with a generated password.
import { randomInt } from 'node:crypto';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import type { Layout } from '../store/layout.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { newPassword, readNatsUsers, userEntry } from './nats-users.js';

const HOST = '127.0.0.1';
const USER = 'holdfast';

/** Below the ports that the system hands to outgoing connections, which could take it in a restart. */
const PORTS = [20_000, 32_000] as const;

export interface PrivateNats {
  url: string;
  port: number;
  args: string[];
}

export function isFree(port: number, host = HOST): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once('error', () => resolve(false));
    probe.listen(port, host, () => probe.close(() => resolve(true)));
  });
}

export async function freePort(): Promise<number> {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(...PORTS);
    if (await isFree(port)) return port;
  }
  throw new Error(`No port on ${HOST} can be listened on.`);
}

async function choosePort(asked: number | undefined, last: number | undefined): Promise<number> {
  const wanted = asked ?? last;
  if (wanted !== undefined && (await isFree(wanted))) return wanted;
  if (asked === undefined) return freePort();
  throw new Error(`Port ${asked} (nats.port) is taken. Free it, or choose another.`);
}

function configPath(layout: Layout): string {
  return join(layout.nats, 'nats.conf');
}

/** The port and the password stay the same across restarts, so that clients can come back. */
function lastConfig(layout: Layout): { text: string; port?: number; password: string } {
  const text = readIfPresent(configPath(layout))?.toString() ?? '';
  const port = Number(/^port: (\d+)$/m.exec(text)?.[1]) || undefined;
  return { text, port, password: /password: "(\w+)"/.exec(text)?.[1] ?? newPassword() };
}

/** Writes it with the owners' users as they now are. Gives the services' own password. */
export function rewriteNatsConfig(layout: Layout, port = lastConfig(layout).port): string {
  const { text, password } = lastConfig(layout);
  const owners = [...readNatsUsers(layout)].map((user) => `${userEntry(...user)}\n`);
  const config = `# Written at each start. Changes are lost.
host: ${HOST}
port: ${port}
authorization { users: [
{ user: ${USER}, password: "${password}" }
${owners.join('')}] }
# A subscriber that stops reading is dropped after this long, since it holds up its publisher.
write_deadline: "2s"
# Each stream has its own limit. This one only keeps a small disk from refusing to create them.
jetstream { store_dir: ".", max_file_store: 1TB }
`;
  if (config !== text) writeAtomically(configPath(layout), config);
  return password;
}

export async function preparePrivateNats(layout: Layout, askedPort?: number): Promise<PrivateNats> {
  const port = await choosePort(askedPort, lastConfig(layout).port);
  const password = rewriteNatsConfig(layout, port);
  return {
    url: `nats://${USER}:${password}@${HOST}:${port}`,
    port,
    args: ['--config', configPath(layout), '--log', layout.natsLog],
  };
}

/** Whether a server there has sent its greeting. */
export function greets(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, HOST).setTimeout(1000, () => socket.destroy());
    socket.once('data', () => {
      resolve(true);
      socket.destroy();
    });
    // `close` follows an error.
    socket.on('error', () => {}).once('close', () => resolve(false));
  });
}
