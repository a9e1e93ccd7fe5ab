// `holdfast status`: shows the local services, or the nodes behind a gateway.
import { withoutCredentials } from '../../protocol/address.js';
import { table } from '../io/table.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

const NOT_RUNNING_EXIT_CODE = 3;

export async function printStatus(context: Context, consoleUrl?: string): Promise<number> {
  const { home, natsUrl, gatewayUrl, services } = (await context.local()).status();
  const address = natsUrl && withoutCredentials(natsUrl);
  const locations = { up: '', nats: address ?? '', supervisor: home, gateway: gatewayUrl ?? '' };
  const rows = services.map(({ service, pid }) => [service, String(pid), locations[service]]);
  const text =
    rows.length > 0
      ? table([['SERVICE', 'PID', 'WHERE'], ...rows])
      : 'The services are not running.';
  await context.print(
    { home, natsUrl: address, gatewayUrl, consoleUrl, services },
    consoleUrl ? `${text}\n\nWeb console (one-time login):\n${consoleUrl}` : text,
  );
  if ((await context.settings())['nats.url'] && !context.json)
    context.notify(
      'This shows only this machine. For the nodes on the NATS server, run "holdfast node ls".',
    );
  return rows.length > 0 ? 0 : NOT_RUNNING_EXIT_CODE;
}

async function printRemoteStatus(context: Context, gatewayUrl: string): Promise<void> {
  const client = await context.client();
  const { nodes } = await client.call('node.list', {});
  const rows = nodes.map(({ node, state, sessions }) => [
    'supervisor',
    node,
    `${state}, with ${sessions} ${sessions === 1 ? 'session' : 'sessions'}`,
  ]);
  await context.print(
    { gatewayUrl, owner: client.owner, nodes },
    table([['gateway', gatewayUrl, `as ${client.owner}`], ...rows]),
  );
}

export const status: CliCommand<{ natsUrl?: boolean; gatewayUrl?: boolean; pids?: boolean }> = {
  usage: 'status',
  summary: 'show the local services and their addresses',
  details: 'Exits with 3 if no service is running.',
  examples: [
    'holdfast status',
    'nats --server "$(holdfast status --nats-url)" sub "holdfast.evt.>"',
  ],
  configure(command) {
    command
      .option('--nats-url', 'print only the NATS URL, with its password')
      .option('--gateway-url', "print only the gateway's URL")
      .option('--pids', "print only the local services' process ids");
  },
  async run(context, _, options) {
    const only = (['natsUrl', 'gatewayUrl', 'pids'] as const).find((each) => options[each]);
    const { url } = await context.settings();
    if (!only && url) return printRemoteStatus(context, url);
    const outdated = !only && (await context.local()).outdatedNotice();
    if (outdated) context.notify(outdated);
    if (!only) return printStatus(context);
    const { services, ...addresses } = (await context.local()).status();
    const value = only === 'pids' ? services.map(({ pid }) => pid) : addresses[only];
    if (value?.length) return context.print({ [only]: value }, [value].flat().join('\n'));
    context.notify('The services are not running. Start them with "holdfast up -d".');
    return NOT_RUNNING_EXIT_CODE;
  },
};
