// Test helpers for inspecting processes and polling for conditions.
import { execFile, execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { platform } from '../../src/system/platform/index.js';
import { procPids } from '../../src/system/platform/proc.js';
import {
  readDirectory,
  readProc,
  readStat,
  sendSignal,
} from '../../src/system/process-identity.js';

/** Polls until `check` returns a truthy value. For states that no event reports, such as a process's exit. */
export async function eventually(what, check, timeoutMs = 20_000) {
  const startedAt = Date.now();
  for (let elapsed = 0; elapsed < timeoutMs; elapsed = Date.now() - startedAt) {
    const value = await check();
    if (value) return value;
    // A check may scan /proc or call a service, so a long wait backs off.
    await sleep(Math.min(10 + elapsed / 10, 100));
  }
  throw new Error(`Timed out waiting for ${what}`);
}

export function isRunning(pid) {
  return readStat(pid, { fresh: true })?.zombie === false;
}

export async function kill(pid) {
  sendSignal(pid, 'SIGKILL');
  await eventually(`process ${pid} to end`, () => !isRunning(pid));
}

/** Resolves once every thread has stopped. On a busy machine, some run on for a while after SIGSTOP. */
export async function freeze(pid) {
  sendSignal(pid, 'SIGSTOP');
  if (!platform.hasProc) return;
  const isStopped = (thread) => /\) T /.test(readProc(`${pid}/task/${thread}/stat`) ?? ') T ');
  await eventually(`process ${pid} to stop`, () =>
    readdirSync(`/proc/${pid}/task`).every(isStopped),
  );
}

/** Waits for `program` to be in the foreground. An interrupt sent while the shell forks can miss it. */
export function inForeground({ facts }, program) {
  const stat = (pid) => readStat(pid, { fresh: true });
  const name = () => stat(stat(facts.pid).foreground)?.name;
  return eventually(`${program} to be in the foreground`, () => name() === program);
}

/** Returns the live pids whose command line matches. `flags` can make `ps` include the environment. */
export function pidsFromPs(matches, ...flags) {
  const args = ['-A', '-ww', '-o', 'pid=,stat=,command=', ...flags];
  const lines = execFileSync('ps', args, { encoding: 'utf8', maxBuffer: 256 << 20 });
  return [...lines.matchAll(/^ *(\d+) +[^Z ]\S* +(.*)$/gm)]
    .filter(([, , command]) => matches(command.trim()))
    .map(([, pid]) => Number(pid));
}

export function allPids() {
  return platform.hasProc ? procPids().filter(isRunning) : pidsFromPs(() => true);
}

/** Finds a state directory's keepers by their working directory. */
export function keepersOf(home) {
  const keepers = platform.hasProc
    ? allPids().filter((pid) => readStat(pid)?.name === 'hf-keeper')
    : pidsFromPs((command) => command === 'hf-keeper');
  return keepers.filter((pid) => `${readDirectory(pid)}/`.startsWith(`${home}/`));
}

/** Returns the proportional set size (PSS) in bytes. */
export function memoryOf(pid) {
  return Number(/^Pss:\s+(\d+)/m.exec(readProc(`${pid}/smaps_rollup`))[1]) * 1024;
}

/** In hundredths of a second. */
export function cpuTimeOf(pid) {
  const fields = readProc(`${pid}/stat`).split(') ').at(-1).split(' ');
  return Number(fields[11]) + Number(fields[12]);
}

/** Runs `meanwhile` while the process can open only `spare` more file descriptors. */
export async function withoutDescriptors(pid, meanwhile, spare = 0) {
  const usual = /^Max open files\s+(\w+)/m.exec(readProc(`${pid}/limits`) ?? '')?.[1];
  const limit = (soft) =>
    promisify(execFile)('prlimit', ['--pid', `${pid}`, `--nofile=${soft}:`]).catch((error) => {
      if (isRunning(pid)) throw error;
    });
  const used = spare > 0 ? readdirSync(`/proc/${pid}/fd`).map(Number) : [];
  const free = [...Array(1024).keys()].filter((fd) => !used.includes(fd));
  await limit(spare > 0 ? free[spare] : 3);
  try {
    await meanwhile();
  } finally {
    await limit(usual);
  }
}
