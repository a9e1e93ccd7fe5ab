import { withoutCredentials } from '../../protocol/address.js';
import type { CliCommand } from '../command.js';
import type { Context } from '../context.js';
import { table } from '../table.js';

const NOT_UP = 3;

export async function printStatus(context: Context): Promise<number> {
  const { home, natsUrl, services } = (await context.local()).status();
  const address = natsUrl && withoutCredentials(natsUrl);
  const places = { up: '', nats: address ?? '', supervisor: home };
  const rows = services.map(({ service, pid }) => [service, String(pid), places[service]]);
  const text =
    rows.length > 0 ? table([['SERVICE', 'PID', 'WHERE'], ...rows]) : 'The services are not up.';
  await context.print({ home, natsUrl: address, services }, text);
  return rows.length > 0 ? 0 : NOT_UP;
}

export const status: CliCommand<{ natsUrl?: boolean; pids?: boolean }> = {
  usage: 'status',
  summary: 'show the local services and their addresses',
  details: 'The status is 3 if none is up.',
  examples: [
    'holdfast status',
    'nats --server "$(holdfast status --nats-url)" sub "holdfast.evt.>"',
  ],
  configure(command) {
    command
      .option('--nats-url', 'print only the NATS address, with its password')
      .option('--pids', "print only the services' process ids");
  },
  async run(context, _, options) {
    if (!options.natsUrl && !options.pids) return printStatus(context);
    const { natsUrl, services } = (await context.local()).status();
    const pids = services.map(({ pid }) => pid);
    if (options.natsUrl ? !natsUrl : pids.length === 0) {
      context.say('The services are not up. "holdfast up -d" starts them.');
      return NOT_UP;
    }
    return options.natsUrl
      ? context.print({ natsUrl }, natsUrl)
      : context.print({ pids }, pids.join('\n'));
  },
};
