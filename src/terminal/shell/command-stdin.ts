// `terminal.stdin`: opens and feeds a command's stdin pipe, and detects whether the command reads it.
import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { requireInTime } from '../../bus/deadline.js';
import { keeperUnavailable, type KeeperLink } from '../../keeper/client/keeper-link.js';
import type { Parsed } from '../../protocol/methods.js';
import { SHELL_DIRECTORY } from '../../sandbox/mounts.js';
import type { ApplyContext } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { shellDirectory } from '../../store/layout.js';
import { steadyNow } from '../../system/clock.js';
import { makeNamedPipe } from '../../system/named-pipe.js';
import { realPath } from '../../system/paths.js';
import { platform } from '../../system/platform/index.js';
import { readStat } from '../../system/process-identity.js';
import { descriptorTarget } from '../activity/blocked-on.js';
import { inputReaders } from '../activity/input-readers.js';
import type { SessionLease } from '../input/session-lease.js';
import type { SessionOutput } from '../output/session-output.js';
import type { KeeperOperations } from '../process/keeper-operations.js';
import type { SessionProgram } from '../process/session-program.js';
import type { TerminalStore } from '../stored-state.js';
import { isInProgress } from './command-record.js';
import type { ShellCommands } from './shell-commands.js';
import { stdinClosed, stdinPipeName, stdinPipePath } from './stdin-pipe.js';

const FIRST_POLL_MS = 5;
const MAX_POLL_MS = 200;

/**
 * Without /proc, a command is presumed to be reading if it is asleep at the first age, or reaches
 * the second.
 */
const READING_IF_ASLEEP_MS = 300;
const READING_REGARDLESS_MS = 5000;

type StdinParams = Parsed<'terminal.stdin'>;

export interface StdinDeps {
  readonly store: Pick<TerminalStore, 'directory' | 'description' | 'chart' | 'callerOrOwner'>;
  readonly commands: Pick<ShellCommands, 'find'>;
  readonly lease: Pick<SessionLease, 'require'>;
  readonly output: Pick<SessionOutput, 'catchUp'>;
  readonly program: Pick<SessionProgram, 'foregroundJob'>;
  readonly keeper: Pick<KeeperLink, 'request'>;
  readonly keeperOperations: Pick<
    KeeperOperations,
    'whenReady' | 'perform' | 'explainFailure' | 'queueLimit'
  >;
}

export async function openStdin(deps: StdinDeps, commandId: string): Promise<void> {
  const { store, keeper, keeperOperations } = deps;
  const path = stdinPipePath(store.directory, commandId);
  await keeperOperations.whenReady('terminal.exec');
  mkdirSync(shellDirectory(store.directory), { recursive: true, mode: 0o700 });
  makeNamedPipe(path);
  await keeper.request({ type: 'pipe', path, open: true }).catch(async (error: unknown) => {
    throw await keeperOperations.explainFailure('terminal.exec', error);
  });
}

/** A guess, for platforms without /proc. */
async function seemsToRead(deps: StdinDeps, commandId: string): Promise<boolean> {
  const runningMs = (): number => {
    const record = deps.commands.find(commandId);
    return record?.status === 'running' ? steadyNow() - record.startedAt : 0;
  };
  if (runningMs() < READING_IF_ASLEEP_MS) return false;
  const job = await deps.program.foregroundJob();
  if (runningMs() < READING_REGARDLESS_MS && job.some(({ state }) => state !== 'S')) return false;
  // The sleeper may be the shell at its next prompt, with the command's end mark not yet scanned.
  await deps.keeper.request({ type: 'flush' });
  await deps.output.catchUp();
  return runningMs() > 0;
}

/**
 * A sleeping process whose system calls are hidden is presumed to be reading, if the pipe may be
 * its stdin.
 */
async function isReading({ store, keeper }: StdinDeps, path: string): Promise<boolean> {
  const members = await platform.sessionMembers(store.chart.context.pid ?? 0);
  const candidates = members.filter(({ pid }) => [path, ''].includes(descriptorTarget(pid, 0)));
  const { waiting, hidden } = await inputReaders(keeper, members, [path]);
  const mayRead = candidates.some(
    ({ pid }) => hidden.includes(pid) && readStat(pid)?.state === 'S',
  );
  return waiting.length > 0 || mayRead;
}

/** Returns false if the command has not started to read its stdin within `waitMs`. */
export async function waitUntilReading(
  deps: StdinDeps,
  { commandId, waitMs = 0 }: StdinParams,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const { store, commands } = deps;
  const deadline = steadyNow() + waitMs;
  // The path as /proc shows it for the command.
  const path = store.description.sandbox
    ? `${SHELL_DIRECTORY}/${stdinPipeName(commandId)}`
    : realPath(stdinPipePath(store.directory, commandId));
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(pollMs * 2, MAX_POLL_MS)) {
    const record = commands.find(commandId);
    if (!record?.piped || !isInProgress(record)) throw stdinClosed();
    const check = platform.hasProc ? isReading(deps, path) : seemsToRead(deps, commandId);
    const reads = await check.catch(() => {
      throw keeperUnavailable();
    });
    if (reads) return true;
    if (steadyNow() >= deadline || signal?.aborted) return false;
    await sleep(Math.min(pollMs, deadline - steadyNow()));
  }
}

export async function writeStdin(
  { store, commands, lease, keeperOperations }: StdinDeps,
  { commandId, text = '', data = Buffer.from(text), eof, caller }: StdinParams,
  call: ApplyContext,
): Promise<EffectResult> {
  await keeperOperations.whenReady('terminal.stdin');
  // The caller that ran the command may finish its input, even if a person has since taken the lease.
  if (commands.find(commandId)?.caller?.id !== store.callerOrOwner(caller).id)
    lease.require(caller);
  const path = stdinPipePath(store.directory, commandId);
  const { queueLimit } = keeperOperations;
  requireInTime(call.deadline);
  const operation = { type: 'feed', path, data, queueLimit, eof: eof === true } as const;
  return keeperOperations.perform('terminal.stdin', operation, call);
}
