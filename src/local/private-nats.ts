// Chooses the private NATS server's port and writes its config: loopback only, with a generated
// password.
import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { Layout } from '../store/layout.js';
import { inodeId, readIfPresent, writeAtomically } from '../system/files.js';
import { newPassword, readNatsUsers, userEntry } from './nats-users.js';

const HOST = '127.0.0.1';
const USER = 'holdfast';

/** Below the ephemeral range, so that no outgoing connection takes the port during a restart. */
const PORT_RANGE = [20_000, 32_000] as const;

export interface PrivateNats {
  url: string;
  port: number;
  args: string[];
}

export function isPortFree(port: number, host = HOST): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once('error', () => resolve(false));
    probe.listen(port, host, () => probe.close(() => resolve(true)));
  });
}

export async function freePort(): Promise<number> {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(...PORT_RANGE);
    if (await isPortFree(port)) return port;
  }
  throw new Error(`No free port was found on ${HOST}.`);
}

async function choosePort(
  configured: number | undefined,
  last: number | undefined,
): Promise<number> {
  const wanted = configured ?? last;
  if (wanted !== undefined && (await isPortFree(wanted))) return wanted;
  if (configured === undefined) return freePort();
  throw new Error(`Port ${configured} (nats.port) is taken. Free it, or choose another.`);
}

interface NatsConfig {
  text: string;
  port?: number;
  password: string;
  /** The state directory in which the config was written. */
  home?: string;
}

/** The port and password are reused across restarts, so that clients can reconnect. */
function lastConfig(layout: Layout): NatsConfig {
  const text = readIfPresent(layout.natsConfig)?.toString() ?? '';
  const port = Number(/^port: (\d+)$/m.exec(text)?.[1]) || undefined;
  const home = /^# In: (\S+)$/m.exec(text)?.[1];
  const password = /password: "(\w+)"/.exec(text)?.[1] ?? newPassword();
  return { text, port, password, home: home && decodeURI(home) };
}

/**
 * A copied state directory needs its own port and password. Otherwise the original's clients would
 * connect to the copy while the original is down.
 */
function sharesPasswordWithOriginal(
  { password }: NatsConfig,
  layout: Layout,
  original: string | undefined,
): boolean {
  const id = original && inodeId(original);
  if (!id || id === inodeId(layout.home)) return false;
  return lastConfig(new Layout(original)).password === password;
}

/** Writes the config with the current list of owners' users. */
export function rewriteNatsConfig(
  layout: Layout,
  { text, port, password } = lastConfig(layout),
): void {
  const owners = [...readNatsUsers(layout)].map((user) => `${userEntry(...user)}\n`);
  const config = `# Written at each start. Changes are lost.
# In: ${encodeURI(layout.home)}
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
  if (config !== text) writeAtomically(layout.natsConfig, config);
}

/** `original` is set if this state directory is known to be a copy, and names its source. */
export async function preparePrivateNats(
  layout: Layout,
  configuredPort: number | undefined,
  original: string | undefined,
): Promise<PrivateNats> {
  const last = lastConfig(layout);
  const shared = sharesPasswordWithOriginal(last, layout, original ?? last.home);
  const port = await choosePort(configuredPort, shared ? undefined : last.port);
  const password = shared ? newPassword() : last.password;
  rewriteNatsConfig(layout, { ...last, port, password });
  return {
    url: `nats://${USER}:${password}@${HOST}:${port}`,
    port,
    args: ['--config', layout.natsConfig, '--log', layout.natsLog],
  };
}
