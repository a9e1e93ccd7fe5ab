// The peer processes of the baselines in `bare.ts`. The first argument selects the role.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openConnection } from '../src/bus/connection.js';
import { onTerminal } from './terminal.js';
import { SIZE } from './tmux.js';

const [role, command] = process.argv.slice(2);

async function serve(subject, handler) {
  const nats = await openConnection(process.env.NATS_URL, {});
  nats.subscribe(subject, { callback: (_, message) => handler(message) });
  await nats.flush();
  process.send('ready');
  return nats;
}

const ROLES = {
  responder: () => serve('bench.echo', (request) => request.respond(request.data)),

  /** Takes the place of a shard. */
  async relay() {
    const args = [...process.execArgv, process.argv[1], 'holder', command];
    const holder = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 2], detached: true });
    await once(holder.stdout, 'data');
    const nats = await serve('bench.keys', ({ data }) => holder.stdin.write(data));
    holder.stdout.on('data', (data) => nats.publish('bench.output', data));
  },

  /** Takes the place of a keeper, and exits with the relay. */
  holder() {
    const { type } = onTerminal('sh', ['-c', command], SIZE, (bytes) =>
      process.stdout.write(Buffer.from(bytes)),
    );
    process.stdin.on('data', type).on('end', () => process.kill(process.pid));
  },
};

await ROLES[role]();
