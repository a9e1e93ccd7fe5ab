// `holdfast events`: prints one session's events, or those of all the owner's sessions.
import type { SessionEvent } from '../../protocol/session.js';
import { rejectFollowingOwnEvents, rejectFollowingSelf } from '../io/feedback-loop.js';
import { printable } from '../io/printable.js';
import { UsageError } from '../io/usage-error.js';
import { parseWholeNumber } from '../options/option-values.js';
import { shortId } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

interface Options {
  follow?: boolean;
  after?: number;
}

function show(context: Context, event: SessionEvent): Promise<void> {
  const { at, sessionId, seq, type, data } = event;
  const fields = [new Date(at).toISOString(), shortId(sessionId), seq, type, JSON.stringify(data)];
  return context.print(event, printable(fields.join('  ')));
}

async function printSessionEvents(
  context: Context,
  target: string,
  { follow = false, after = 0 }: Options,
): Promise<void> {
  const session = await context.session(target, { retryForever: follow });
  // Only an agent can loop: its tools' output becomes events, and a terminal's output does not.
  if (follow && session.facts.kind === 'agent') rejectFollowingSelf(session.facts);
  const { lastSeq } = session.facts;
  const onGap = (through: number): void =>
    context.notify(
      `Events up to ${through} are ${session.facts.reachable ? 'no longer kept' : `Events up to ${through} are ${session.facts.reachable ? 'no longer kept' : 'not in the replica'}.`}.`,
    );
  if (!session.facts.reachable)
    context.notify(
      `The node ${session.facts.node} is unreachable, so the latest events may be missing.`,
    );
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

async function printAllEvents(context: Context, follow: boolean): Promise<void> {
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
  summary: 'print the events of one session, or of all your sessions',
  purpose: 'read',
  examples: ['holdfast events build', 'holdfast events --follow --json'],
  configure(command) {
    command
      .option('-f, --follow', 'keep printing new events (for one session, until it is closed)')
      .option('--after <seq>', 'start after the event with this sequence number', parseWholeNumber);
  },
  run(context, [target], options) {
    if (target !== undefined) return printSessionEvents(context, target, options);
    if (options.after !== undefined) throw new UsageError('--after needs a session.');
    return printAllEvents(context, options.follow ?? false);
  },
};
