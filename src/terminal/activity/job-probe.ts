// Decides from the kernel's view of a session's foreground job whether it is waiting for input.
import { readdirSync } from 'node:fs';
import type { Activity } from '../../protocol/session.js';
import { platform } from '../../system/platform/index.js';
import { readArguments, readStat, type ProcessStat } from '../../system/process-identity.js';
import type { LineDiscipline } from '../input/line-discipline.js';
import { interactiveKindOf } from '../shell/dialects.js';
import {
  blockedOn,
  descriptorTarget,
  type Blocked,
  type ProcReader,
  type Thread,
} from './blocked-on.js';
import { RunTimes } from './run-times.js';

interface ProbeTarget {
  job(): Promise<ProcessStat[]>;
  /** The pid of the session's program. */
  leader(): number;
  /** The names that /proc may show for the session's input. */
  inputs: string[];
  peek: ProcReader;
  /** `mayBeInRead` means that the job may be blocked in a `read`, and not polling the terminal. */
  discipline(mayBeInRead: boolean): Promise<LineDiscipline | undefined>;
}

export interface JobSample {
  activity: Activity;
  /** The job's processes. Without /proc, they are listed only while the terminal is in raw mode. */
  processes?: ProcessStat[];
  /** The session's own program, which may be a shell at its prompt, is the process that waits. */
  leaderWaits: boolean;
  /** That program is reading byte by byte in line mode, as a shell's `read` builtin does. */
  readsBytesOfLine?: boolean;
  /** While these are unchanged, the sample stays valid. */
  runTimes?: RunTimes;
}

export const UNKNOWN: Activity = { state: 'unknown', confidence: 'likely' };

/** Never certain, because a program can poll for input between its sleeps. */
export const BUSY: Activity = { state: 'busy', confidence: 'likely' };

/** Only this many threads are examined. With more, no result is certain. */
const MAX_THREADS = 128;

/** These relay input to a program that is remote, or that can't be traced back to the session. */
const RELAYS =
  /^(?:ssh|mosh-client|telnet|docker|podman.*|nerdctl|kubectl|oc|lxc|incus|adb|socat|nc|ncat|tmux.*|screen|zellij|dtach|abduco|minicom|picocom|qemu-.*)$/;

function listNumericEntries(path: string): number[] {
  try {
    return readdirSync(path).map(Number);
  } catch {
    // The process has ended, or is not ours to inspect.
    return [];
  }
}

/** A process that holds a PTY's master side, as `script` does, is a relay too. */
function isRelay({ pid, name }: ProcessStat): boolean {
  const isMaster = (fd: number): boolean => descriptorTarget(pid, fd).endsWith('/ptmx');
  return RELAYS.test(name) || listNumericEntries(`/proc/${pid}/fd`).slice(0, 64).some(isMaster);
}

function asksForSecret(discipline: LineDiscipline | undefined): true | undefined {
  return (discipline?.lineMode && !discipline.echo) || undefined;
}

/** The fallback when system calls are hidden: line mode without echo still means a password prompt. */
async function activityFromModes(target: ProbeTarget): Promise<Activity> {
  const secret = asksForSecret(await target.discipline(true));
  return secret ? { state: 'needs_input', confidence: 'likely', secret } : UNKNOWN;
}

/** With pipes there is no foreground process group, so all the session's processes count. */
export async function foregroundJob(leader: number): Promise<ProcessStat[]> {
  const members = await platform.sessionMembers(leader);
  const foreground = readStat(leader)?.foreground ?? 0;
  return members.filter(({ group }) => foreground < 1 || group === foreground);
}

async function activityFromThreads(
  target: ProbeTarget,
  job: ProcessStat[],
  threads: Thread[],
  blocked: Blocked[],
): Promise<Activity> {
  const waiter = threads[Math.max(blocked.indexOf('reads'), blocked.indexOf('watches'))]?.pid;
  if (blocked.includes('running') || job.some(({ state }) => state === 'R')) return BUSY;
  if (waiter === undefined) {
    if (blocked.includes('hidden')) return activityFromModes(target);
    // tmux's client hands the terminal to its server.
    return job.some(({ name }) => /^(?:tmux|screen)/.test(name)) ? UNKNOWN : BUSY;
  }
  const discipline = await target.discipline(blocked.includes('reads'));
  const secret = asksForSecret(discipline);
  const onlyReads = blocked.every((each) => each === 'reads' || each === 'peer');
  // A relay that reads in line mode is asking a question of its own, as ssh does for a password.
  const asksItself = discipline?.lineMode && (secret || onlyReads);
  if (!asksItself && job.some((each) => each.pid === waiter && isRelay(each))) return UNKNOWN;
  const certain = onlyReads && threads.length < MAX_THREADS;
  return { state: 'needs_input', confidence: certain ? 'certain' : 'likely', secret };
}

/** Without /proc: a shell that sleeps alone in the foreground of a raw terminal is editing a line. */
async function probeWithoutThreads(target: ProbeTarget): Promise<JobSample> {
  const discipline = await target.discipline(true);
  const activity = await activityFromModes({ ...target, discipline: async () => discipline });
  const processes = discipline?.lineMode === false ? await target.job() : [];
  const [first, ...others] = processes;
  const isAlone = first?.pid === target.leader() && first.state === 'S' && others.length === 0;
  return {
    activity,
    processes,
    leaderWaits: isAlone && interactiveKindOf(readArguments(first.pid) ?? []) !== undefined,
  };
}

/** Empty without /proc. */
export function threadsOf(job: ProcessStat[]): Thread[] {
  if (!platform.hasProc) return [];
  return (
    job
      .slice(0, MAX_THREADS)
      // A stopped process still shows the system call that it was in.
      .filter(({ state }) => state !== 'T')
      .flatMap(({ pid }) => listNumericEntries(`/proc/${pid}/task`).map((tid) => ({ pid, tid })))
      .slice(0, MAX_THREADS)
  );
}

export async function probeJob(target: ProbeTarget): Promise<JobSample> {
  if (!platform.hasProc) return probeWithoutThreads(target);
  const job = await target.job();
  const threads = threadsOf(job);
  const runTimes = new RunTimes(threads);
  const found = await blockedOn(threads, target.inputs, target.peek);
  const blocked = found.map((each) => (each === 'reads_byte' ? 'reads' : each));
  const leaderThreads = found.filter((_, index) => threads[index]?.pid === target.leader());
  let disciplineRequest: Promise<LineDiscipline | undefined> | undefined;
  const discipline: ProbeTarget['discipline'] = (mayBeInRead) =>
    (disciplineRequest ??= target.discipline(mayBeInRead));
  return {
    activity: await activityFromThreads({ ...target, discipline }, job, threads, blocked),
    processes: job,
    runTimes,
    leaderWaits: leaderThreads.some(
      (each) => each === 'reads' || each === 'reads_byte' || each === 'watches',
    ),
    readsBytesOfLine: leaderThreads.includes('reads_byte') && (await discipline(true))?.lineMode,
  };
}
