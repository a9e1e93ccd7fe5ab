// The effect of `terminal.write`: checks that the input may be sent, and has the keeper queue it.
// Each step is awaited only if it is needed, so that a keystroke reaches the keeper in the same tick.
import { requireInTime } from '../../bus/deadline.js';
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { steadyNow } from '../../system/clock.js';
import { splitTrailingEnter } from '../../vt/input/input-encoding.js';
import type { AgentWatch } from '../agents/agent-watch.js';
import { isPrompt, requireNoDialog, type PromptGuardDeps } from '../agents/prompt-guard.js';
import type { SessionOutput } from '../output/session-output.js';
import type { KeeperOperations } from '../process/keeper-operations.js';
import type { ShellTracker } from '../shell/shell-tracker.js';
import type { TerminalStore } from '../stored-state.js';
import { findPasteDetectors, waitForDelayedEnter, type DelayedEnterDeps } from './delayed-enter.js';
import { checkLineLength, encodeWrite, hasLongLine, type EncodedWrite } from './encode-write.js';
import { expectEcho } from './expect-echo.js';
import type { InputEvents } from './input-events.js';
import { readLineDiscipline } from './line-discipline.js';
import { checkSecretReader, type SecretDeps, type SecretReader } from './secret-write.js';
import type { SessionLease } from './session-lease.js';
import { mayTakeSingleKeys, typeAnswer, type AnswerDeps } from './type-answer.js';
import { typedAfterWrite } from './typed-after-write.js';

type WriteParams = Parsed<'terminal.write'>;

export type WriteDeps = SecretDeps &
  AnswerDeps &
  PromptGuardDeps &
  DelayedEnterDeps & {
    readonly agent: Pick<AgentWatch, 'stateAfterWrite'>;
    readonly store: TerminalStore;
    readonly output: Pick<SessionOutput, 'logs' | 'scanner' | 'echoes' | 'behind' | 'catchUp'>;
    readonly lease: Pick<SessionLease, 'require'>;
    readonly shell: Pick<ShellTracker, 'onInput' | 'stateAfterSuspend'>;
    readonly inputEvents: Pick<InputEvents, 'record'>;
    readonly keeper: Pick<KeeperLink, 'attached'>;
    readonly keeperOperations: Pick<KeeperOperations, 'whenReady' | 'perform' | 'queueLimit'>;
  };

/** What has been found out about the program that will read the input. */
interface Reader extends SecretReader {
  /** Set if Enter must be delayed until these processes have consumed the text. */
  enterReaders?: number[];
}

const [CTRL_C, LF, CR, CTRL_Z] = [0x03, 0x0a, 0x0d, 0x1a];

/**
 * `printedBytes` is how much output the caller had seen. If there is more, the answer could be run by a
 * shell or be taken by a later question.
 */
function requireSameQuestion({ activity, output }: WriteDeps, printedBytes: number): void {
  const { stdout, stderr } = output.logs;
  if (activity.current.state === 'needs_input' && stdout.end + stderr.end === printedBytes) return;
  throw new HoldfastError(
    'terminal_busy',
    'The terminal has moved on from that question, so nothing was sent.',
  );
}

/** The line discipline costs a run of `stty`, so it is read only if a check depends on it. */
function needsLineDiscipline({ output }: WriteDeps, write: EncodedWrite): boolean {
  // A line editor that has turned on bracketed paste is known to be in raw mode, and echoes by itself.
  const mayEchoInKernel = write.echoText !== undefined && !output.scanner?.modes.bracketedPaste;
  return mayEchoInKernel || hasLongLine(write);
}

/** Journals the write with what it changes, and hands it to the keeper. */
function sendWrite(
  deps: WriteDeps,
  write: EncodedWrite,
  { discipline, onlyTo, enterReaders, eof }: Reader & { eof?: boolean },
  call: ApplyContext,
): Promise<EffectResult> {
  const { store, output, shell, keeperOperations } = deps;
  const { parts, echoText, lines } = write;
  const contains = (byte: number): boolean => parts.some((part) => part.includes(byte));
  const echoed =
    echoText !== undefined && expectEcho(output, echoText, discipline) && lines.pending === 0;
  const cursor = output.logs.stdout.end;
  const lineBytes = discipline?.lineMode === false ? 0 : lines.pending;
  const { queueLimit } = keeperOperations;
  const operation = { type: 'write', parts, eof, queueLimit, onlyTo, enterReaders } as const;
  return keeperOperations.perform('terminal.write', operation, call, {
    result: { cursor, acceptedBytes: write.bytes },
    set: {
      lastWrite: { cursor, at: steadyNow(), lineBytes, echoed },
      typed: typedAfterWrite(deps, write, discipline),
      // Whoever types has seen what the terminal shows.
      ...(store.state.unseen?.length ? { unseen: [] } : undefined),
      ...deps.agent.stateAfterWrite(parts),
      ...(contains(CTRL_Z) && shell.stateAfterSuspend()),
      ...(store.state.question && (contains(CR) || contains(LF)) && { question: null }),
    },
    onStored: () => shell.onInput({ interrupt: contains(CTRL_C) }),
  });
}

/** `echo` replaces the text whose echo is expected. */
async function writeOnce(
  deps: WriteDeps,
  params: WriteParams,
  call: ApplyContext,
  echo?: Pick<EncodedWrite, 'echoText'>,
): Promise<EffectResult> {
  const { store, output, link, keeper, keeperOperations } = deps;
  const { pty } = store.description;
  const { answering, secret } = params;
  // This precedes the lease check, so that nobody takes the lease to send an answer that is too late.
  if (answering !== undefined) {
    if (!keeper.attached) await keeperOperations.whenReady('terminal.write');
    await deps.activity.refresh({ force: true });
    requireSameQuestion(deps, answering);
  }
  deps.lease.require(params.caller);
  if (!keeper.attached) await keeperOperations.whenReady('terminal.write');
  // Keys are encoded for the modes that are in force after all the output so far.
  if (output.behind) await output.catchUp();
  if (deps.agent.facts && isPrompt(params)) await requireNoDialog(deps);

  const withSeparateEnter = secret ? undefined : splitTrailingEnter(params);
  const enterReaders = withSeparateEnter && (await findPasteDetectors(deps));
  const write = encodeWrite(params, enterReaders ? withSeparateEnter : params, {
    pty,
    modes: output.scanner?.modes,
    lineBytes: store.state.lastWrite.lineBytes,
  });
  if (pty) Object.assign(write, echo);
  const reader: Reader = secret
    ? await checkSecretReader(deps, Buffer.concat(write.parts), params.force ?? false)
    : { enterReaders };
  if (link.terminal && needsLineDiscipline(deps, write))
    reader.discipline ??= await readLineDiscipline(link.terminal);

  // Anything may have changed during those waits. Nothing is awaited between these checks and the send.
  if (!keeper.attached || store.chart.teardown !== 'idle')
    await keeperOperations.whenReady('terminal.write');
  checkLineLength(write, reader.discipline);
  if (answering !== undefined) requireSameQuestion(deps, answering);
  requireInTime(call.deadline);
  // On a PTY, `eof` has been encoded as Ctrl-D.
  const eof = params.eof && !pty;
  const result = await sendWrite(deps, write, { ...reader, eof }, call);

  deps.inputEvents.record(store.callerOrOwner(params.caller), write.bytes);
  if (eof) store.runInBackground(() => store.send({ type: 'input_closed' }));
  if (enterReaders) await waitForDelayedEnter(deps, params.timeoutMs, call.signal);
  return result;
}

/** Sends an answer as several writes that share one receipt, so that a retry repeats none of them. */
async function writeAnswer(
  deps: WriteDeps,
  { text = '', enter: _, answering, ...params }: WriteParams,
  call: ApplyContext,
): Promise<EffectResult> {
  const { store } = deps;
  const { question } = store.state;
  let total: EffectResult | undefined;
  const withEarlier = (result: EffectResult): EffectResult => ({
    ...result,
    cursor: total?.cursor ?? result.cursor,
    acceptedBytes: (total?.acceptedBytes ?? 0) + (result.acceptedBytes ?? 0),
  });
  const send = async (input: Pick<WriteParams, 'text' | 'enter'>): Promise<void> => {
    // Once a part has been sent, the rest follows however late it is, and the receipt stays. With
    // an `op`, a crash before this part reaches the keeper would withdraw the receipt.
    const receipt: ApplyContext['receipt'] = ({ op: _op, ...result }) =>
      call.receipt(withEarlier(result));
    const later = { ...call, receipt, voidReceipt: {}, deadline: undefined };
    total = withEarlier(
      await (total
        ? writeOnce(deps, { ...params, ...input }, later, { echoText: undefined })
        : writeOnce(deps, { ...params, ...input, answering }, call, { echoText: text })),
    );
  };
  if (await typeAnswer(deps, text, (piece) => send({ text: piece }))) await send({ enter: true });
  else if (question && store.state.question?.at === question.at)
    store.runInBackground(() => store.commit({ set: { question: null } }));
  return total ?? {};
}

export async function writeInput(
  deps: WriteDeps,
  params: WriteParams,
  call: ApplyContext,
): Promise<EffectResult> {
  const { answer, secret, text = '' } = params;
  // An agent's dialog takes an option's key by itself, and Enter could approve the next one.
  if (answer && [...text].length === 1 && deps.agent.facts?.state === 'blocked')
    return writeOnce(deps, { ...params, enter: false }, call);
  // A secret always goes in one piece, or the program could stop asking partway through it.
  const byKey = answer && !secret && (await mayTakeSingleKeys(deps, text));
  return byKey ? writeAnswer(deps, params, call) : writeOnce(deps, params, call);
}
