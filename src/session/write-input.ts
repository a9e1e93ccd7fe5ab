// `terminal.write`'s effect: encodes the input for the modes in force, and queues it.
import { HoldfastError } from '../protocol/errors.js';
import type { Parsed } from '../protocol/methods.js';
import { encodeInput } from '../terminal/input-encoding.js';
import { readDiscipline, type Discipline } from '../terminal/line-discipline.js';
import { MAX_LINE_BYTES, measureLines } from '../terminal/line-limit.js';
import { LineRenderer } from '../terminal/line-renderer.js';
import type { Acting, Proof } from './handler.js';
import { operate, reachKeeper } from './keeper-operation.js';
import type { Session } from './session.js';

type Write = Parsed<'terminal.write'>;

const PROMPT_WINDOW_BYTES = 512;
const PROMPT = /[$#%>:?)❯](?: |$)/;

/** Text whose echo a wait could match. A single key has none worth telling from output. */
function typedText({ text, paste, data, enter }: Write): string | undefined {
  const typed = text ?? paste ?? (data && Buffer.from(data).toString());
  return typed && (enter || [...typed.slice(0, 3)].length > 1) ? typed : undefined;
}

function showsPrompt({ output }: Session): boolean {
  const log = output.logs.stdout;
  const { data } = log.read(Math.max(0, log.end - PROMPT_WINDOW_BYTES), PROMPT_WINDOW_BYTES);
  return data.at(-1) !== 0x0d && PROMPT.test(new LineRenderer().push(data).partial);
}

/** The modes in force are those after all the output so far. */
async function scannerCatchUp(session: Session): Promise<void> {
  const { output } = session;
  const end = output.logs.stdout.end;
  while (output.scanned < end && (await session.changed.next(1000)));
}

/** Tells the echo filter what to expect. Gives true if a whole line is to be echoed for certain. */
function expectEcho(session: Session, text: string, discipline: Discipline | undefined): boolean {
  const { scanner, echoes } = session.output;
  const echo = discipline?.echo ?? false;
  // This is how a password is read.
  if (!scanner || (discipline?.lineMode && !echo)) return false;
  const { modes, cursor } = scanner;
  const atPrompt = !echo && (modes.bracketedPaste || showsPrompt(session));
  echoes.expect({ text, cursor, modes: modes.list(), echo, atPrompt });
  return echo || (atPrompt && !modes.alternateScreen);
}

export async function writeInput(session: Session, params: Write, call: Acting): Promise<Proof> {
  const { output, link, description } = session;
  if (!link.attached) await reachKeeper(session, 'terminal.write');
  if (output.scanned < output.logs.stdout.end) await scannerCatchUp(session);
  const parts = encodeInput(params, output.scanner?.modes);
  const acceptedBytes = parts.reduce((sum, part) => sum + part.length, 0);
  const typed = description.pty ? typedText(params) : undefined;
  const lines = measureLines(session.stored.lastWrite.lineBytes, description.pty ? parts : []);
  const tooLong = lines.longest > MAX_LINE_BYTES;
  let discipline: Discipline | undefined;
  // A line editor that has turned bracketed paste on has told all that `stty` could.
  if (link.terminal && (tooLong || (typed && !output.scanner?.modes.bracketedPaste))) {
    discipline = await readDiscipline(link.terminal);
  }
  if (!link.attached || session.actor.teardown !== 'idle')
    await reachKeeper(session, 'terminal.write');
  if (tooLong && discipline?.lineMode !== false) {
    throw new HoldfastError(
      'invalid_request',
      `The terminal is in line mode, where the kernel would cut this line of ${lines.longest} bytes ` +
        `to ${MAX_LINE_BYTES}. Send shorter lines, or start the program with pty: false.`,
    );
  }
  const echoed =
    typed !== undefined && expectEcho(session, typed, discipline) && lines.pending === 0;
  const cursor = output.logs.stdout.end;
  const lineBytes = discipline?.lineMode === false ? 0 : lines.pending;
  const eof = params.eof && !description.pty;
  const queueLimit = session.host.settings['limits.inputQueue'];
  const proof = await operate(
    session,
    'terminal.write',
    { type: 'write', parts, eof, queueLimit },
    call,
    {
      proof: { cursor, acceptedBytes },
      set: { lastWrite: { cursor, at: Date.now(), lineBytes, echoed } },
    },
  );
  if (eof) session.attempt(() => session.send({ type: 'input_closed' }));
  return proof;
}
