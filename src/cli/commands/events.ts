// `holdfast events`: one session's events, or all of the owner's.
import type { SessionEvent } from '../../protocol/session.js';
import { UsageError, type CliCommand } from './shared/command.js';
import type { Context } from './shared/context.js';
import { rejectFollowingOwnEvents, rejectFollowingSelf } from '../io/feedback-loop.js';
import { parseWholeNumber } from '../options/option-values.js';
import { printable } from '../io/printable.js';
import { shortId } from '../resolve-session.js';

interface Options {
  follow?: boolean;
  after?: number;
}

function show(context: Context, event: SessionEvent): Promise<void> {
  const { at, sessionId, seq, type, data } = event;
  const fields = [new Date(at).toISOString(), shortId(sessionId), seq, type, JSON.stringify(data)];
  return context.print(event, printable(fields.join('  ')));
}

async function ofSession(
  context: Context,
  target: string,
  { follow = false, after = 0 }: Options,
): Promise<void> {
  const session = await context.session(target, { retryForever: follow });
  // What an agent's tool prints becomes events. What a terminal prints does not.
  if (follow && session.facts.kind === 'agent') rejectFollowingSelf(session.facts);
  const { lastSeq } = session.facts;
  const onGap = (through: number): void =>
    context.notify(
      `Events up to ${through} are ${session.facts.reachable ? 'no longer kept' : 'not in the copy'}.`,
    );
  if (!session.facts.reachable)
    context.notify(`The node ${session.facts.node} is away, and may know more.`);
  if (follow) {
    for await (const event of session.events({ after, onGap })) await show(context, event);
    return;
  }
  while (after < lastSeq) {
    const { events, gapThrough } = await session.call('session.events', { after });
    if (gapThrough !== undefined) onGap(gapThrough);
    for (const event of events) await show(context, event);
    after = events.at(-1)?.seq ?? gapThrough ?? lastSeq;
  }
}

async function ofOwner(context: Context, follow: boolean): Promise<void> {
  const client = await context.client({ retryForever: follow });
  if (follow) await rejectFollowingOwnEvents(client);
  for (let position: string | undefined; ;) {
    const page = await client.call('session.feed', { position, waitMs: follow ? Infinity : 0 });
    if (page.gap) context.notify('Some events are no longer kept.');
    for (const event of page.events) await show(context, event);
    if (!follow && page.events.length === 0) return;
    position = page.position;
  }
}

export const events: CliCommand<Options> = {
  usage: 'events [session]',
  summary: "print a session's events, or those of all your sessions",
  examples: ['holdfast events build', 'holdfast events --follow --json'],
  configure(command) {
    command
      .option('-f, --follow', 'go on, until the session is closed if one is given')
      .option('--after <seq>', "begin after this one of the session's events", parseWholeNumber);
  },
  run(context, [target], options) {
    if (target !== undefined) return ofSession(context, target, options);
    if (options.after !== undefined) throw new UsageError('--after needs a session.');
    return ofOwner(context, options.follow ?? false);
  },
};
