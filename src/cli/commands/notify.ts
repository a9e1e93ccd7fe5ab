// The `holdfast notify` commands: test the entries of the `notify` setting, and list their state.
import type { EntryStatus, EntryTest } from '../../protocol/notify-methods.js';
import { printable } from '../io/printable.js';
import { table } from '../io/table.js';
import { UsageError } from '../io/usage-error.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

const NO_ENTRIES =
  'No notifications are set up. Add "notify: [{ owner: OWNER, command: [notify-send] }]" to the config file, and run "holdfast up --restart".';

const NODE_SILENT = 'A node is not responding, so its entries are missing.';

/** Says so, and returns true, if the services don't run the entries that this command was given. */
async function reportStaleConfig(context: Context, running: EntryStatus[]): Promise<boolean> {
  const { staleEntriesNotice } = await import('../../local/doctor/notify-checks.js');
  const notice = staleEntriesNotice(await context.settings(), running);
  if (notice) context.notify(notice);
  return notice !== undefined;
}

function resultRow({ entry, owner, receiver, node, error }: EntryTest): string[] {
  return [entry, owner, receiver, node, error ? `failed: ${printable(error)}` : 'delivered'];
}

export const notifyTest: CliCommand = {
  usage: 'notify test [entry]',
  summary: 'send a test notification to each receiver',
  details:
    'The services send the message, as they would a real one. An entry is its name, or its number in the list. Exits with 1 if a message is not delivered, or if the services must be restarted to load the config file.',
  examples: ['holdfast notify test', 'holdfast notify test phone'],
  async run(context, [entry]) {
    const client = await context.client();
    const { entries: running } = await client.call('notify.list', {});
    const stale = await reportStaleConfig(context, running);
    if (running.length === 0) {
      if (stale) return 1;
      throw new Error(NO_ENTRIES.replace('OWNER', client.owner));
    }
    const names = [...new Set(running.map((each) => each.entry))];
    if (entry !== undefined && !names.includes(entry))
      throw new UsageError(`There is no such entry. The entries are ${names.join(', ')}.`);
    const { entries, incomplete } = await client.call('notify.test', { entry });
    await context.print(
      { entries, incomplete },
      table([['ENTRY', 'OWNER', 'RECEIVER', 'NODE', 'RESULT'], ...entries.map(resultRow)]),
    );
    for (const link of new Set(entries.map((each) => each.link)))
      context.notify(
        link
          ? `Links lead to ${link}. The setting gateway.publicUrl changes that.`
          : 'No gateway is running, so messages have no link. Start one, or set gateway.publicUrl.',
      );
    if (!running.some(({ owner }) => owner === client.owner))
      context.notify(`Your own sessions belong to ${client.owner}, and no entry has that owner.`);
    if (incomplete) context.notify(NODE_SILENT);
    return Number(stale || entries.some(({ error }) => error));
  },
};

function statusRow(status: EntryStatus): string[] {
  const { entry, owner, receiver, node, state, error, delivered, dropped } = status;
  const counts = [delivered, dropped].map(String);
  return [entry, owner, receiver, node, ...counts, error ? `${state}: ${printable(error)}` : state];
}

export const notifyLs: CliCommand = {
  usage: 'notify ls',
  summary: 'list the receivers, and whether delivery works',
  details: "The counts begin when the node's supervisor starts.",
  examples: ['holdfast notify ls'],
  async run(context) {
    const { entries, incomplete } = await (await context.client()).call('notify.list', {});
    const heading = ['ENTRY', 'OWNER', 'RECEIVER', 'NODE', 'DELIVERED', 'DROPPED', 'STATE'];
    await context.print({ entries, incomplete }, table([heading, ...entries.map(statusRow)]));
    await reportStaleConfig(context, entries);
    if (incomplete) context.notify(NODE_SILENT);
  },
};
