// `terminal.exec`'s effect: types the command's trigger, once the shell is free.
import { requireInTime } from '../../bus/deadline.js';
import type { Parsed } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import { nestedInput } from './nested-input.js';
import { NOTHING_TYPED } from './typed-input.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { operate, reachKeeper } from '../process/keeper-operation.js';
import { requireValid } from '../../session/validity.js';
import type { TerminalSession } from '../terminal-session.js';
import { notAShell } from './shell-errors.js';
import { commandRows, newCommand, newCommandId } from './command-history.js';
import { dropStdin, openStdin } from './command-stdin.js';
import { END_AND_KILL_LINE } from './shell-line.js';
import { isFree, placeOf, whenFree } from './wait-for-prompt.js';

type Exec = Parsed<'terminal.exec'>;

/** Even with no time to wait, a keeper gets this long to refuse the trigger. */
const KEEPER_MS = 250;

export async function sendCommand(
  session: TerminalSession,
  params: Exec,
  call: ApplyContext,
): Promise<EffectResult> {
  const { link, shell, stored, output, description } = session;
  const { command: text = '', nested = false, subshell = false } = params;
  session.lease.require(params.caller);
  const commandId = newCommandId();
  const piped = params.stdin === 'pipe' || undefined;
  // Another call may take the shell between the wait's end and this one's going on.
  if (params.queue) shell.queue.join(placeOf(params));
  try {
    if (piped) await openStdin(session, commandId);
    while (!link.attached || !isFree(session, params)) {
      await reachKeeper(session, 'terminal.exec');
      await whenFree(session, params, call);
      requireValid(session, 'terminal.exec');
      session.lease.require(params.caller);
    }
    requireInTime(call.deadline);
  } catch (error) {
    if (piped) dropStdin(session, commandId);
    shell.queue.leaveUnlessRetried(placeOf(params), { late: Object(error).details?.late === true });
    throw error;
  }
  shell.queue.leave(placeOf(params));
  const cursor = output.logs.stdout.end;
  const caller = session.callerOrOwner(params.caller);
  const record = newCommand(text, {
    commandId,
    status: 'sent',
    start: cursor,
    op: stored.lastOp + 1,
    caller,
    piped,
  });
  const stdin = params.stdin === 'terminal' ? undefined : params.stdin;
  const how = { commandId, subshell, stdin, cwd: params.cwd };
  // A process that has marked a prompt since the last command is still that shell.
  const isSame = shell.surelyReady;
  let input: string;
  if (nested) {
    // Its line can't be asked, so what may be there goes to its editor's kill ring.
    input = shell.doubted ? END_AND_KILL_LINE : '';
    input += nestedInput(text, description.markKey ?? '', how);
  } else {
    const kind = (isSame && shell.commands.files.kind) || shell.kind;
    if (!kind) throw notAShell(session);
    const reach = shell.hasKeys ? 'keys' : shell.state.phase === 'prompt' ? 'hooks' : 'none';
    input = shell.line.wipe + shell.commands.files.prepare(kind, text, how, reach);
  }
  const slot = nested
    ? { nested: commandId }
    : ({
        phase: 'running',
        running: commandId,
        image: (isSame && shell.state.image) || shell.image,
      } as const);
  const queueLimit = session.host.settings['limits.inputQueue'];
  const typing = operate(
    session,
    'terminal.exec',
    { type: 'write', parts: [Buffer.from(input)], queueLimit },
    call,
    {
      proof: { commandId },
      rows: commandRows(session, record),
      set: {
        shell: { ...shell.state, ...slot, markedTo: output.scanned },
        typed: NOTHING_TYPED,
        question: null,
        lastWrite: { cursor, at: steadyNow(), lineBytes: 0 },
      },
      onStored() {
        shell.triggered({ nested });
        shell.commands.reconcile();
      },
    },
  );
  // With a keeper that has stalled, the command is `running` until more is known.
  return (await waitAtMost(Math.max(params.timeoutMs, KEEPER_MS), typing)) ?? { commandId };
}
