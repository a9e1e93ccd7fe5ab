// Judges from the kernel's word whether a session's foreground job waits for input.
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
  type Peeker,
  type Thread,
} from './blocked-on.js';
import { RunTimes } from './run-times.js';

interface ProbeTarget {
  job(): Promise<ProcessStat[]>;
  /** The pid of the session's program. */
  leader(): number;
  /** The names that /proc gives to the session's input. */
  inputs: string[];
  peek: Peeker;
  /** `reads` says that the job may be in a blocked read. */
  discipline(reads: boolean): Promise<LineDiscipline | undefined>;
}

export interface JobSample {
  activity: Activity;
  /** The session's program, which may be a shell at its prompt, is itself the one waiting. */
  leaderWaits: boolean;
  /** It is taking a line byte by byte, in line mode. */
  readsBytesOfLine?: boolean;
  /** While these are unchanged, so is the verdict. */
  runTimes?: RunTimes;
}

export const UNKNOWN: Activity = { state: 'unknown', confidence: 'likely' };

/** Never certain, since a program can look for input between its sleeps. */
export const BUSY: Activity = { state: 'busy', confidence: 'likely' };

/** With more, only the first are looked at, and nothing is certain. */
const MAX_THREADS = 128;

/** These pass input on to a program that the kernel here can't see, or can't tie to the session. */
const RELAYS =
  /^(?:ssh|mosh-client|telnet|docker|podman.*|nerdctl|kubectl|oc|lxc|incus|adb|socat|nc|ncat|tmux.*|screen|zellij|dtach|abduco|minicom|picocom|qemu-.*)$/;

function listed(path: string): number[] {
  try {
    return readdirSync(path).map(Number);
  } catch {
    // The process has ended, or is hidden.
    return [];
  }
}

/** One that holds a terminal's master side, as `script` does, runs a program of its own in it. */
function isRelay({ pid, name }: ProcessStat): boolean {
  const isMaster = (fd: number): boolean => descriptorTarget(pid, fd).endsWith('/ptmx');
  return RELAYS.test(name) || listed(`/proc/${pid}/fd`).slice(0, 64).some(isMaster);
}

function asksForSecret(discipline: LineDiscipline | undefined): true | undefined {
  return (discipline?.lineMode && !discipline.echo) || undefined;
}

/** Where the kernel won't say, echo off in line mode still means a password prompt. */
async function byModes(probed: ProbeTarget): Promise<Activity> {
  const secret = asksForSecret(await probed.discipline(true));
  return secret ? { state: 'needs_input', confidence: 'likely', secret } : UNKNOWN;
}

/** With pipes there is no foreground, and all of the session's processes count. */
export async function foregroundJob(leader: number): Promise<ProcessStat[]> {
  const members = await platform.sessionMembers(leader);
  const foreground = readStat(leader)?.foreground ?? 0;
  return members.filter(({ group }) => foreground < 1 || group === foreground);
}

async function judge(
  probed: ProbeTarget,
  job: ProcessStat[],
  threads: Thread[],
  blocked: Blocked[],
): Promise<Activity> {
  const waiter = threads[Math.max(blocked.indexOf('reads'), blocked.indexOf('watches'))]?.pid;
  if (blocked.includes('running') || job.some(({ state }) => state === 'R')) return BUSY;
  if (waiter === undefined) {
    if (blocked.includes('hidden')) return byModes(probed);
    // tmux's client hands the terminal to its server.
    return job.some(({ name }) => /^(?:tmux|screen)/.test(name)) ? UNKNOWN : BUSY;
  }
  const discipline = await probed.discipline(blocked.includes('reads'));
  const secret = asksForSecret(discipline);
  const onlyReads = blocked.every((each) => each === 'reads' || each === 'kin');
  // In line mode a relay that reads is asking a question of its own.
  const asksItself = discipline?.lineMode && (secret || onlyReads);
  if (!asksItself && job.some((each) => each.pid === waiter && isRelay(each))) return UNKNOWN;
  const certain = onlyReads && threads.length < MAX_THREADS;
  return { state: 'needs_input', confidence: certain ? 'certain' : 'likely', secret };
}

/** Without /proc: a shell that sleeps, alone in the foreground of a terminal in raw mode, is editing a line. */
async function probeWithoutThreads(probed: ProbeTarget): Promise<JobSample> {
  const discipline = await probed.discipline(true);
  const activity = await byModes({ ...probed, discipline: async () => discipline });
  const [first, ...others] = discipline?.lineMode === false ? await probed.job() : [];
  const isAlone = first?.pid === probed.leader() && first.state === 'S' && others.length === 0;
  return {
    activity,
    leaderWaits: isAlone && interactiveKindOf(readArguments(first.pid) ?? []) !== undefined,
  };
}

export function threadsOf(job: ProcessStat[]): Thread[] {
  if (!platform.hasProc) return [];
  return (
    job
      .slice(0, MAX_THREADS)
      // A stopped process still shows the call that it was in.
      .filter(({ state }) => state !== 'T')
      .flatMap(({ pid }) => listed(`/proc/${pid}/task`).map((tid) => ({ pid, tid })))
      .slice(0, MAX_THREADS)
  );
}

export async function probeJob(probed: ProbeTarget): Promise<JobSample> {
  if (!platform.hasProc) return probeWithoutThreads(probed);
  const job = await probed.job();
  const threads = threadsOf(job);
  const runTimes = new RunTimes(threads);
  const found = await blockedOn(threads, probed.inputs, probed.peek);
  const blocked = found.map((each) => (each === 'reads_byte' ? 'reads' : each));
  const ofLeader = found.filter((_, index) => threads[index]?.pid === probed.leader());
  let asking: Promise<LineDiscipline | undefined> | undefined;
  const discipline: ProbeTarget['discipline'] = (reads) => (asking ??= probed.discipline(reads));
  return {
    activity: await judge({ ...probed, discipline }, job, threads, blocked),
    runTimes,
    leaderWaits: ofLeader.some(
      (each) => each === 'reads' || each === 'reads_byte' || each === 'watches',
    ),
    readsBytesOfLine: ofLeader.includes('reads_byte') && (await discipline(true))?.lineMode,
  };
}
