// `holdfast inbox`: lists what needs the user, counts it for a shell prompt, or marks it as seen.
import { InvalidArgumentError, Option } from 'commander';
import type { Client } from '../../client/client.js';
import { codeOf } from '../../protocol/errors.js';
import { inboxItemsOf } from '../../protocol/inbox-items.js';
import {
  INBOX_KINDS,
  isMarkable,
  leavesWhenSeen,
  type InboxKind,
} from '../../protocol/inbox-kinds.js';
import type { InboxItem } from '../../protocol/inbox.js';
import type { Result } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import { waitAtMost } from '../../system/timers.js';
import { paintFor } from '../conversation/styles.js';
import { inboxTable } from '../io/inbox-table.js';
import { outputWidth } from '../io/table.js';
import { UsageError } from '../io/usage-error.js';
import { parseDuration, parseWholeNumber } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';
import { forEachSession } from './common/for-each-session.js';
import { selectSessions } from './common/select-sessions.js';

/** A prompt is drawn at most this much later when the services hang. */
const COUNT_TIMEOUT_MS = 500;

const MAX_ITEMS = 1000;

const INCOMPLETE = 'A node is not responding, so its sessions are missing. See "holdfast node ls".';

interface Options {
  count?: boolean;
  seen?: boolean;
  kind?: InboxKind[];
  limit: number;
  timeout?: number;
}

function collectKinds(value: string, earlier: InboxKind[] = []): InboxKind[] {
  const kinds = value.split(',').map((name) => {
    const kind = INBOX_KINDS.find((each) => each === name);
    if (kind) return kind;
    throw new InvalidArgumentError(`The kinds are ${INBOX_KINDS.join(', ')}.`);
  });
  return [...new Set([...earlier, ...kinds])];
}

/** Prints nothing, and returns 1, if the services are down or slow. */
async function count(context: Context, { kind: kinds, timeout }: Options): Promise<number> {
  // Whoever reads a prompt is looking at that prompt's session.
  const own = process.env.HOLDFAST_SESSION ?? '';
  const params = { kinds, limit: 1, exceptSessionId: isSessionId(own) ? own : undefined };
  const listing = context
    .client({ passive: true })
    .then((client) => client.call('inbox.list', params))
    .catch((error: unknown) => {
      if (codeOf(error) !== 'unavailable') throw error;
    });
  const listed = await waitAtMost(timeout ?? COUNT_TIMEOUT_MS, listing);
  if (!listed) return 1;
  const { total, counts, incomplete } = listed;
  await context.print({ total, counts, incomplete }, String(total));
  return 0;
}

/** Marks a page at a time. Returns the items, and whether a node's may have been missed. */
async function markAll(
  client: Client,
  kinds: InboxKind[],
): Promise<Pick<Result<'inbox.list'>, 'items' | 'incomplete'>> {
  const list = (): Promise<Result<'inbox.list'>> =>
    client.call('inbox.list', { kinds, limit: MAX_ITEMS });
  const items: InboxItem[] = [];
  let page = await list();
  // Sessions may finish as fast as they are marked, so stop at the number that there were.
  for (const { total } = page; page.items.length > 0; page = await list()) {
    await client.markSeen(page.items);
    if (items.push(...page.items) >= total) break;
  }
  return { items, incomplete: page.incomplete };
}

async function markSeen(context: Context, targets: string[], { kind }: Options): Promise<number> {
  if (kind?.some((each) => !isMarkable({ kind: each })))
    throw new UsageError(
      "Agents' approvals and questions stay until they are answered, and a node until it returns or is forgotten.",
    );
  if (targets.length > 0)
    return forEachSession(
      context,
      await selectSessions(context, targets, undefined),
      async (session) => {
        const items = inboxItemsOf(session.facts).filter(
          (item) => kind?.includes(item.kind) ?? true,
        );
        await session.call('session.markSeen', { itemIds: items.map(({ itemId }) => itemId) });
        return { items };
      },
    );
  const news = INBOX_KINDS.filter((each) => leavesWhenSeen({ kind: each }));
  const marked = await markAll(await context.client(), kind ?? news);
  if (marked.incomplete) context.notify(INCOMPLETE);
  const { length } = marked.items;
  await context.print(marked, `Marked ${length} ${length === 1 ? 'item' : 'items'} as seen.`);
  return 0;
}

async function list(context: Context, { kind: kinds, limit }: Options): Promise<void> {
  if (limit < 1 || limit > MAX_ITEMS) throw new UsageError(`--limit must be 1 to ${MAX_ITEMS}.`);
  const client = await context.client();
  const { items, total, counts, incomplete } = await client.call('inbox.list', { kinds, limit });
  if (incomplete) context.notify(INCOMPLETE);
  if (total > items.length) context.notify(`Showing the first ${items.length} of ${total} items.`);
  if (total === 0 && !incomplete && !context.json) context.notify('Nothing needs you.');
  const text = total > 0 ? inboxTable(items, paintFor(process.stdout), outputWidth()) : undefined;
  await context.print({ items, total, counts, incomplete }, text);
  if (process.stdout.isTTY && !context.json && items.some(leavesWhenSeen))
    context.notify('To clear what needs no answer: holdfast inbox --seen');
}

export const inbox: CliCommand<Options> = {
  usage: 'inbox [sessions...]',
  summary: 'list what needs you: approvals, questions, failures and finished work',
  details:
    "--seen clears failures, notifications and finished work, here and in the console and the dashboard. With sessions, it clears only theirs, and also dismisses a terminal's question.\n\n--count is for a shell prompt. It never starts the services, and leaves out the session that it runs in. If the services are down or slow, it prints nothing and exits with 1.",
  examples: [
    'holdfast inbox',
    'holdfast inbox --seen build',
    'holdfast inbox --count --kind approval,question',
  ],
  configure(command) {
    command
      .addOption(new Option('-c, --count', 'print only the number of items').conflicts('seen'))
      .option('--seen', 'mark items as seen')
      .option('-k, --kind <kinds>', `only these kinds: ${INBOX_KINDS.join(', ')}`, collectKinds)
      .option('--limit <n>', 'maximum number of items to list', parseWholeNumber, 100)
      .option('--timeout <time>', 'how long --count waits (default: 500ms)', parseDuration);
  },
  async run(context, targets, options) {
    if (targets.length > 0 && !options.seen)
      throw new UsageError('Sessions can be named only with --seen.');
    if (options.timeout !== undefined && !options.count)
      throw new UsageError('--timeout applies only to --count.');
    if (options.count) return count(context, options);
    return options.seen ? markSeen(context, targets, options) : list(context, options);
  },
};
