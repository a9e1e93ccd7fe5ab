// The pipe that a command can have as its stdin.
import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { requireInTime } from '../../bus/deadline.js';
import type { Parsed } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { removeIfPresent } from '../../system/files.js';
import { makeNamedPipe } from '../../system/named-pipe.js';
import { realPath } from '../../system/paths.js';
import { platform } from '../../system/platform/index.js';
import { readStat } from '../../system/process-identity.js';
import { descriptorTarget } from '../activity/blocked-on.js';
import { SHELL_DIRECTORY } from '../../sandbox/mounts.js';
import { shellDirectory } from '../../store/layout.js';
import { stdinPipe } from './shell-files.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { keeperError, operate, pipeClosed, reachKeeper } from '../process/keeper-operation.js';
import { inputReaders } from '../activity/input-readers.js';
import { keeperUnavailable } from '../../keeper/client/keeper-link.js';
import type { TerminalSession } from '../terminal-session.js';
import { isInProgress } from './command-history.js';

const FIRST_LOOK_MS = 5;
const LAST_LOOK_MS = 200;

/** Without /proc a command is taken to be reading if it sleeps after the first time, or lasts the second. */
const ASLEEP_AFTER_MS = 300;
const ANYHOW_AFTER_MS = 5000;

function pathOf({ directory }: TerminalSession, commandId: string): string {
  return `${shellDirectory(directory)}/${stdinPipe(commandId)}`;
}

export async function openStdin(session: TerminalSession, commandId: string): Promise<void> {
  const path = pathOf(session, commandId);
  await reachKeeper(session, 'terminal.exec');
  mkdirSync(shellDirectory(session.directory), { recursive: true, mode: 0o700 });
  makeNamedPipe(path);
  await session.link.request({ type: 'pipe', path, open: true }).catch(async (error: unknown) => {
    throw await keeperError(session, 'terminal.exec', error);
  });
}

export function dropStdin(session: TerminalSession, commandId: string): void {
  const path = pathOf(session, commandId);
  removeIfPresent(path);
  // A keeper that does not hear of it closes the pipe at the next write, or with the session.
  session.link.request({ type: 'pipe', path, open: false }).catch(() => {});
}

async function seemsToRead(session: TerminalSession, commandId: string): Promise<boolean> {
  const ageMs = (): number => {
    const record = session.shell.commands.find(commandId);
    return record?.status === 'running' ? steadyNow() - record.startedAt : 0;
  };
  if (ageMs() < ASLEEP_AFTER_MS) return false;
  const job = await session.program.foregroundJob();
  if (ageMs() < ANYHOW_AFTER_MS && job.some(({ state }) => state !== 'S')) return false;
  // The shell may sleep at its next prompt, with the command's end yet to be taken.
  await session.link.request({ type: 'flush' });
  await session.output.catchUp();
  return ageMs() > 0;
}

async function isReading(session: TerminalSession, path: string): Promise<boolean> {
  const members = await platform.sessionMembers(session.chart.context.pid ?? 0);
  const holders = members.filter(({ pid }) => [path, ''].includes(descriptorTarget(pid, 0)));
  const { waiting, hidden } = await inputReaders(session, members, [path]);
  const mayRead = holders.some(({ pid }) => hidden.includes(pid) && readStat(pid)?.state === 'S');
  return waiting.length > 0 || mayRead;
}

/** Where the kernel won't say, it is taken to be reading. */
export async function whenReading(
  session: TerminalSession,
  { commandId, waitMs = 0 }: Parsed<'terminal.stdin'>,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const deadline = steadyNow() + waitMs;
  const { sandbox } = session.description;
  const path = sandbox
    ? `${SHELL_DIRECTORY}/${stdinPipe(commandId)}`
    : realPath(pathOf(session, commandId));
  for (let pauseMs = FIRST_LOOK_MS; ; pauseMs = Math.min(pauseMs * 2, LAST_LOOK_MS)) {
    const record = session.shell.commands.find(commandId);
    if (!record?.piped || !isInProgress(record)) throw pipeClosed();
    const looking = platform.hasProc ? isReading(session, path) : seemsToRead(session, commandId);
    const reads = await looking.catch(() => {
      throw keeperUnavailable();
    });
    if (reads) return true;
    if (steadyNow() >= deadline || signal?.aborted) return false;
    await sleep(Math.min(pauseMs, deadline - steadyNow()));
  }
}

export async function feedStdin(
  session: TerminalSession,
  { commandId, text = '', data = Buffer.from(text), eof, caller }: Parsed<'terminal.stdin'>,
  call: ApplyContext,
): Promise<EffectResult> {
  await reachKeeper(session, 'terminal.stdin');
  // Whoever ran the command may finish its input, though a person has since taken the terminal.
  if (session.shell.commands.find(commandId)?.caller?.id !== session.callerOrOwner(caller).id)
    session.lease.require(caller);
  const queueLimit = session.host.settings['limits.inputQueue'];
  const feed = { type: 'feed', path: pathOf(session, commandId), data, queueLimit } as const;
  requireInTime(call.deadline);
  return operate(session, 'terminal.stdin', { ...feed, eof: eof === true }, call);
}
