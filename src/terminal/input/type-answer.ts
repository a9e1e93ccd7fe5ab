// Types one answer to one question. Outside line mode, only the program knows how many keys it takes:
// `read -n1` takes one, and a line editor takes all of them and Enter. So the keys are typed one at a
// time, for as long as the program comes back for more of the same answer.
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { steadyNow } from '../../system/clock.js';
import { AnswerLine } from '../../vt/input/answer-line.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import { inputReaders } from '../activity/input-readers.js';
import type { AgentWatch } from '../agents/agent-watch.js';
import { readWholeCharacters } from '../output/recent-text.js';
import type { SessionOutput } from '../output/session-output.js';
import type { ProcessLink } from '../process/process-link.js';
import type { SessionProgram } from '../process/session-program.js';
import type { TerminalStore } from '../stored-state.js';
import { readLineDiscipline } from './line-discipline.js';

/** A program that has taken this many keys is reading a line, and gets the rest in one piece. */
const SINGLE_KEYS = 16;

/** How long a key may take to be echoed. A program that does not echo is waited for only once. */
const ECHO_MS = 500;

/** A program that has not come back for more input by then is acting on the answer. */
const REACTION_MS = 3000;
const POLL_MS = 10;

/** The output that is replayed to find the question's line. */
const QUESTION_BYTES = 8 << 10;

/** No line editor prints this much for one piece of an answer. */
const MAX_REACTION_BYTES = 1 << 20;

export interface AnswerDeps {
  readonly store: Pick<TerminalStore, 'state' | 'chart' | 'changed' | 'finished'>;
  readonly output: Pick<SessionOutput, 'logs' | 'scanner'>;
  readonly activity: Pick<ActivityWatch, 'current' | 'refresh'>;
  readonly agent: Pick<AgentWatch, 'facts'>;
  readonly program: Pick<SessionProgram, 'foregroundJob'>;
  readonly link: Pick<ProcessLink, 'terminal' | 'inputPipe'>;
  readonly keeper: Pick<KeeperLink, 'request'>;
}

function printedBytes({ output: { logs } }: AnswerDeps): number {
  return logs.stdout.end + logs.stderr.end;
}

/** False for a terminal whose mode can't be read. */
async function isInLineMode({ link }: AnswerDeps, lineMode: boolean): Promise<boolean> {
  return !!link.terminal && (await readLineDiscipline(link.terminal))?.lineMode === lineMode;
}

/** Whether the program is asking a question that it might take the answer to without Enter. */
export async function mayTakeSingleKeys(deps: AnswerDeps, text: string): Promise<boolean> {
  const { activity, output, link, program, keeper } = deps;
  // In a full-screen program, and after a control character, the cursor could go anywhere.
  if (!/^\P{Cc}+$/u.test(text) || output.scanner?.modes.alternateScreen) return false;
  await activity.refresh();
  // An agent's dialog is redrawn whole, so there is no line on which to follow the answer.
  if (deps.agent.facts) return false;
  if (activity.current.state !== 'needs_input') return false;
  if (link.terminal) return isInLineMode(deps, false);
  const job = await program.foregroundJob();
  return (await inputReaders(keeper, job, [link.inputPipe ?? '?'])).bytewise.length > 0;
}

/** Waits for the program to handle what was typed. Resolves with whether it reads single keys again. */
async function readsAgain(
  deps: AnswerDeps,
  printedBefore: number,
  echoMs: number,
): Promise<boolean> {
  const { store, activity } = deps;
  const start = steadyNow();
  while (printedBytes(deps) === printedBefore && !store.finished && steadyNow() < start + echoMs)
    await store.changed.wait(POLL_MS);
  for (; !store.finished && steadyNow() < start + REACTION_MS; await store.changed.wait(POLL_MS)) {
    const printed = printedBytes(deps);
    // Pipes echo nothing, so any output there is the program going on.
    if (!deps.link.terminal && printed > printedBefore) return false;
    await activity.refresh({ force: true });
    if (activity.current.state === 'prompt' || (await isInLineMode(deps, true))) return false;
    if (activity.current.state === 'needs_input' && printedBytes(deps) === printed) return true;
  }
  return false;
}

/**
 * Sends as much of `text` as the question takes. Resolves with whether the question still needs Enter.
 * It stops if anyone else writes or signals meanwhile.
 */
export async function typeAnswer(
  deps: AnswerDeps,
  text: string,
  send: (piece: string) => Promise<unknown>,
): Promise<boolean> {
  const { store, link } = deps;
  const log = deps.output.logs.stdout;
  const keys = [...text];
  const pieces = [...keys.slice(0, SINGLE_KEYS), keys.slice(SINGLE_KEYS).join('')].filter(Boolean);
  const { rows, cols } = store.chart.context;
  const line = link.terminal ? new AnswerLine({ rows, cols }) : undefined;
  let shownTo = Math.max(0, log.end - QUESTION_BYTES);
  const catchUp = async (): Promise<void> =>
    line?.push(readWholeCharacters(log, shownTo, (shownTo = log.end)));
  try {
    await catchUp();
    let [typed, echoes] = ['', line !== undefined];
    for (const piece of pieces) {
      const printed = printedBytes(deps);
      // Counted before the send, because a queued write or signal starts as soon as this one is sent.
      const ownOp = store.state.lastOp + 1;
      await send(piece);
      typed += piece;
      if (!(await readsAgain(deps, printed, echoes ? ECHO_MS : 0))) return false;
      const reaction = printedBytes(deps) - printed;
      if (reaction > MAX_REACTION_BYTES) return false;
      await catchUp();
      const progress = line?.progress(typed);
      if (progress === 'taken' || store.state.lastOp !== ownOp) return false;
      // A menu may ignore a key that it does not know, and Enter would then choose its default.
      if (progress === 'unchanged' && keys.length === 1) return false;
      echoes &&= reaction > 0;
    }
    return true;
  } finally {
    line?.dispose();
  }
}
