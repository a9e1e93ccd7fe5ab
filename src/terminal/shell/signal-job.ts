// `terminal.signal`'s effect: finds the foreground job, and has the keeper signal it.
import { requireInTime } from '../../bus/deadline.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { SIGNALS } from '../../protocol/signals.js';
import { steadyNow } from '../../system/clock.js';
import { readStat, sendSignal } from '../../system/process-identity.js';
import { foregroundGroup } from '../../system/process-table.js';
import { NOTHING_TYPED } from './typed-input.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { operate, reachKeeper } from '../process/keeper-operation.js';
import type { TerminalSession } from '../terminal-session.js';

type Signal = Parsed<'terminal.signal'>;

/** A shell has the terminal for a moment before each of a command's jobs, and after the last. */
const BETWEEN_JOBS_MS = 1000;
const POLL_MS = 10;

function groupOf({ chart: actor }: TerminalSession): number | undefined {
  const { pid, pty } = actor.context;
  return pty && pid !== undefined ? foregroundGroup(pid) : undefined;
}

/**
 * The foreground group, unless the signal would harm the session's interactive shell. What runs in
 * the shell's own group, as a command substitution does, is returned as a list of pids.
 */
async function jobGroup(
  session: TerminalSession,
  { signal }: Signal,
): Promise<number | number[] | undefined> {
  const { shell, program, activity } = session;
  for (const deadline = steadyNow() + BETWEEN_JOBS_MS; ; await session.changed.wait(POLL_MS)) {
    const group = groupOf(session);
    const own = readStat(program.pid)?.group || program.pid;
    if (!shell.kind || (group !== undefined && group !== own)) return group;
    await activity.refresh();
    if (session.finished) return group;
    if (activity.showsPrompt && session.stored.typed.chars === 0) throw nothingRuns();
    if (signal === 'interrupt' && shell.commands.own?.status !== 'sent') return group;
    if (activity.showsPrompt) throw nothingRuns();
    const members = shell.commands.own ? await program.foregroundJob() : [];
    const others = members.filter((each) => each.group === own && each.pid !== program.pid);
    if (others.length > 0 && signal !== 'interrupt') return others.map(({ pid }) => pid);
    if (steadyNow() < deadline) continue;
    if (signal === 'interrupt') return group;
    throw new HoldfastError(
      'unsupported',
      'The shell runs the command in its own process, so that signal would hit the shell. Interrupt it, or close the session.',
    );
  }
}

function nothingRuns(): HoldfastError {
  return new HoldfastError('not_found', 'Nothing is running in the shell, so no signal was sent.');
}

export async function signalJob(
  session: TerminalSession,
  params: Signal,
  call: ApplyContext,
): Promise<EffectResult> {
  const { signal, jobOnly } = params;
  const group = jobOnly ? await jobGroup(session, params) : groupOf(session);
  if (Array.isArray(group)) {
    requireInTime(call.deadline);
    const receipt = call.receipt({});
    if (receipt.receipts) session.commit(receipt);
    for (const pid of group) sendSignal(pid, SIGNALS[signal]);
    session.activity.invalidate();
    return {};
  }
  await reachKeeper(session, 'terminal.signal');
  requireInTime(call.deadline);
  const discardInput = signal === 'interrupt';
  const operation = {
    type: 'signal',
    signal: SIGNALS[signal],
    group,
    discardInput,
    jobOnly,
  } as const;
  return operate(session, 'terminal.signal', operation, call, {
    set: {
      ...(discardInput && { typed: NOTHING_TYPED }),
      ...(signal === 'stop' && session.shell.suspension()),
    },
    onStored: () => session.shell.doubt({ interrupt: discardInput }),
  });
}
