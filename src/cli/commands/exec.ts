// `holdfast exec`: runs a command in a session's shell, and prints its output as it comes.
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Result } from '../../protocol/methods.js';
import type { Range } from '../../protocol/session.js';
import { signalStatus } from '../../system/signal-status.js';
import { EXIT, UsageError, type CliCommand } from '../command.js';
import type { Context } from '../context.js';
import { gapNotice } from '../gap-notice.js';
import { time } from '../option-values.js';
import { passSignalsOn } from '../pass-signals.js';
import { nameOf } from '../resolve-session.js';

interface Options {
  id?: string;
  timeout?: number;
  input: boolean;
  subshell?: boolean;
  nested?: boolean;
}

type Ran = Result<'terminal.exec'>;

/** Prints the range's text, and gives where it stopped. An unfinished line is printed only `toEnd`. */
async function printRange(
  context: Context,
  session: TerminalHandle,
  range: Range,
  toEnd: boolean,
): Promise<number> {
  let cursor = range.start;
  while (cursor < range.end) {
    const page = await session.read({ cursor, maxBytes: range.end - cursor });
    const { text = '', partial = '' } = page;
    if (page.gap) context.say(gapNotice('stdout', page.gap));
    const unfinished = page.range.end >= range.end && !text.endsWith('\n');
    if (unfinished && !toEnd) break;
    const stuck = page.range.end === cursor;
    await context.write(stuck && toEnd ? partial : text);
    if (stuck) break;
    cursor = page.range.end;
  }
  return cursor;
}

/** Prints the output as it comes, until the command ends, asks something or runs out of time. */
async function follow(
  context: Context,
  session: TerminalHandle,
  first: Ran,
  deadline: number,
): Promise<Ran> {
  const { commandId } = first;
  for (let ran = first, cursor = 0; ;) {
    const over = ran.status !== 'running' || Date.now() >= deadline;
    const range = { start: Math.max(cursor, ran.range.start), end: ran.range.end };
    if (range.start < range.end) cursor = await printRange(context, session, range, over);
    if (over) return ran;
    const until = { kind: 'match', pattern: '\n' } as const;
    const timeoutMs = Math.max(0, deadline - Date.now());
    ran = await session.exec({
      commandId,
      until,
      untilFrom: ran.range.end,
      maxBytes: 1,
      timeoutMs,
    });
  }
}

function statusOf(context: Context, { status, exitCode, commandId, session }: Ran): number {
  if (status === 'finished') return exitCode ?? EXIT.failure;
  const name = nameOf(session);
  if (status === 'stopped') {
    context.say(`The job was suspended. "holdfast exec ${name} fg" resumes it.`);
    return signalStatus('SIGTSTP');
  }
  const answer = `holdfast send ${name} ${session.activity.secret ? '--secret' : 'TEXT'}`;
  const state =
    status === 'running'
      ? 'The time is up, and it is still running'
      : `It waits for input, which "${answer}" gives`;
  context.say(`${state}. "holdfast exec ${name} --id ${commandId}" waits for it again.`);
  return EXIT.timeout;
}

export const exec: CliCommand<Options> = {
  usage: 'exec <session> [command...]',
  summary: "run a command in a session's shell, show its output, and exit with its status",
  details:
    'The words are joined into one line, which the shell then reads, as with ssh; so quote the whole of it. Its folder, variables and ' +
    'functions last. The status is 124 if it is left running, because it waits for input or --timeout has passed.',
  examples: [
    "holdfast exec shell 'cd /srv/app && make test'",
    'holdfast exec shell -- git log -n 3',
  ],
  passesStatus: true,
  configure(command) {
    command
      .option('--id <commandId>', 'wait again for a command that was left running')
      .option('--timeout <time>', 'leave it running after so long', time)
      .option('--no-input', 'give it /dev/null as its input')
      .option('--subshell', 'keep nothing that it changes')
      .option('--nested', 'run it in a POSIX shell that runs inside the session, as by ssh');
  },
  async run(context, [target, ...words], { id, timeout = Infinity, input, subshell, nested }) {
    if (words.length > 0 === (id !== undefined))
      throw new UsageError('Give either a command or --id.');
    const session = await context.terminal(target, { patient: true });
    const deadline = Date.now() + timeout;
    const what = id
      ? { commandId: id }
      : {
          command: words.join(' '),
          stdin: input ? undefined : ('null' as const),
          subshell,
          nested,
        };
    // It comes back as soon as the command is on its way.
    const first = await session.exec({
      ...what,
      timeoutMs: timeout,
      until: { kind: 'started' },
      maxBytes: 1,
    });
    passSignalsOn(context, Promise.resolve(session));
    const ran = context.json
      ? await session.exec({
          commandId: first.commandId,
          timeoutMs: Math.max(0, deadline - Date.now()),
        })
      : await follow(context, session, first, deadline);
    await context.print(ran);
    return statusOf(context, ran);
  },
};
