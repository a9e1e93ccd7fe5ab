// `terminal.write`'s effect: encodes the input for the modes in force, and queues it.
import { requireInTime } from '../../bus/deadline.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { encodeInput, splitTrailingEnter } from '../../vt/input/input-encoding.js';
import { readLineDiscipline, type LineDiscipline } from './line-discipline.js';
import { MAX_LINE_BYTES, measureLines } from '../../vt/input/line-limit.js';
import { LineRenderer } from '../../vt/text/line-renderer.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { operate, reachKeeper } from '../process/keeper-operation.js';
import { checkSecretReader } from './secret-write.js';
import { typedAfter } from '../shell/typed-after.js';
import { enterDelivered, pasteDetectors } from './delayed-enter.js';
import type { TerminalSession } from '../terminal-session.js';

type Write = Parsed<'terminal.write'>;

const [CTRL_C, LF, CR, CTRL_Z] = [0x03, 0x0a, 0x0d, 0x1a];

const PROMPT_WINDOW_BYTES = 512;
const PROMPT = /[$#%>:?)❯](?: |$)/;

/** Text whose echo a wait could match. A single key has none worth telling from output. */
function typedText({ text, paste, data, enter }: Write): string | undefined {
  const typed = text ?? paste ?? (data && Buffer.from(data).toString());
  return typed && (enter || [...typed.slice(0, 3)].length > 1) ? typed : undefined;
}

function showsPrompt({ output }: TerminalSession): boolean {
  const log = output.logs.stdout;
  const { data } = log.read(Math.max(0, log.end - PROMPT_WINDOW_BYTES), PROMPT_WINDOW_BYTES);
  return data.at(-1) !== CR && PROMPT.test(new LineRenderer().push(data).partial);
}

/** Tells the echo filter what to expect. Gives true if a whole line is to be echoed for certain. */
function expectEcho(
  session: TerminalSession,
  text: string,
  discipline: LineDiscipline | undefined,
): boolean {
  const { scanner, echoes } = session.output;
  const echo = discipline?.echo ?? false;
  // This is how a password is read.
  if (!scanner || (discipline?.lineMode && !echo)) return false;
  const { modes, cursor } = scanner;
  const atPrompt = !echo && (modes.bracketedPaste || showsPrompt(session));
  echoes.expect({ text, cursor, modes: modes.list(), echo, atPrompt });
  return echo || (atPrompt && !modes.alternateScreen);
}

/** Else a shell could run the answer, or a later question could take it. */
function requireQuestion({ activity, output }: TerminalSession, cursor: number): void {
  const printed = Object.values(output.logs).reduce((sum, log) => sum + (log?.end ?? 0), 0);
  if (activity.current.state !== 'needs_input' || printed !== cursor)
    throw new HoldfastError(
      'terminal_busy',
      'The terminal has moved on from that question, so nothing was sent.',
    );
}

export async function writeInput(
  session: TerminalSession,
  params: Write,
  call: ApplyContext,
): Promise<EffectResult> {
  const { output, link, description } = session;
  const { answering } = params;
  // Before the lease, so that nobody takes that for an answer which is too late.
  if (answering !== undefined) {
    if (!link.attached) await reachKeeper(session, 'terminal.write');
    await session.activity.refresh({ anew: true });
    requireQuestion(session, answering);
  }
  session.lease.require(params.caller);
  if (!link.attached) await reachKeeper(session, 'terminal.write');
  // The modes in force are those after all the output so far.
  if (output.behind) await output.catchUp();
  const submitting = params.secret ? undefined : splitTrailingEnter(params);
  const enterReaders = submitting && (await pasteDetectors(session));
  const encoded = encodeInput(enterReaders ? submitting : params, output.scanner?.modes);
  // A secret goes with its Enter, or the program could stop asking between the two.
  const parts = params.secret ? [Buffer.concat(encoded)] : encoded;
  const acceptedBytes = parts.reduce((sum, part) => sum + part.length, 0);
  const keystrokes = description.pty ? parts : [];
  const typed = description.pty && !params.secret ? typedText(params) : undefined;
  const lines = measureLines(session.stored.lastWrite.lineBytes, keystrokes);
  const tooLong = lines.longest > MAX_LINE_BYTES;
  const reader = params.secret
    ? await checkSecretReader(session, Buffer.concat(parts), params.force ?? false)
    : {};
  let { discipline } = reader;
  // A line editor that has turned bracketed paste on has told all that `stty` could.
  if (link.terminal && (tooLong || (typed && !output.scanner?.modes.bracketedPaste))) {
    discipline ??= await readLineDiscipline(link.terminal);
  }
  if (!link.attached || session.chart.teardown !== 'idle')
    await reachKeeper(session, 'terminal.write');
  if (tooLong && discipline?.lineMode !== false) {
    throw new HoldfastError(
      'invalid_request',
      `The terminal is in line mode, where the kernel would cut this line of ${lines.longest} bytes ` +
        `to ${MAX_LINE_BYTES}. Send shorter lines, or start the program with pty: false.`,
    );
  }
  if (answering !== undefined) requireQuestion(session, answering);
  requireInTime(call.deadline);
  const echoed =
    typed !== undefined && expectEcho(session, typed, discipline) && lines.pending === 0;
  const cursor = output.logs.stdout.end;
  const lineBytes = discipline?.lineMode === false ? 0 : lines.pending;
  const eof = params.eof && !description.pty;
  const queueLimit = session.host.settings['limits.inputQueue'];
  const holds = (byte: number): boolean => parts.some((part) => part.includes(byte));
  const proof = await operate(
    session,
    'terminal.write',
    { type: 'write', parts, eof, queueLimit, onlyTo: reader.onlyTo, enterReaders },
    call,
    {
      proof: { cursor, acceptedBytes },
      set: {
        lastWrite: { cursor, at: steadyNow(), lineBytes, echoed },
        typed: typedAfter(session, keystrokes, typed !== undefined, discipline),
        ...(holds(CTRL_Z) && session.shell.suspension()),
        ...(session.stored.question && (holds(CR) || holds(LF)) && { question: null }),
      },
      onStored: () => session.shell.doubt({ interrupt: holds(CTRL_C) }),
    },
  );
  session.inputEvents.note(session.callerOrOwner(params.caller), acceptedBytes);
  if (eof) session.runInBackground(() => session.send({ type: 'input_closed' }));
  if (enterReaders) await enterDelivered(session, params.timeoutMs, call.signal);
  return proof;
}
