// Looking at processes, and waiting for what announces nothing.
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

/** An interrupt that reaches a shell while it forks can miss the program, so a test waits for this. */
export function inForeground({ facts }, program) {
  const stat = (pid) => readStat(pid, { fresh: true });
  const name = () => stat(stat(facts.pid).foreground)?.name;
  return eventually(`${program} to have the terminal`, () => name() === program);
}

/** The living processes whose command line fits, with their environment if `ps` is given that flag. */
export function pidsFromPs(fits, ...flags) {
  const args = ['-A', '-ww', '-o', 'pid=,stat=,command=', ...flags];
  const lines = execFileSync('ps', args, { encoding: 'utf8', maxBuffer: 256 << 20 });
  return [...lines.matchAll(/^ *(\d+) +[^Z ]\S* +(.*)$/gm)]
    .filter(([, , command]) => fits(command.trim()))
    .map(([, pid]) => Number(pid));
}

export function allPids() {
  return platform.hasProc ? procPids().filter(isRunning) : pidsFromPs(() => true);
}

/** The keepers of one state directory, which is where they work. */
export function keepersOf(home) {
  const keepers = platform.hasProc
    ? allPids().filter((pid) => readStat(pid)?.name === 'hf-keeper')
    : pidsFromPs((command) => command === 'hf-keeper');
  return keepers.filter((pid) => `${readDirectory(pid)}/`.startsWith(`${home}/`));
}

/** In bytes, with shared pages divided among those who share them. */
export function memoryOf(pid) {
  return Number(/^Pss:\s+(\d+)/m.exec(readProc(`${pid}/smaps_rollup`))[1]) * 1024;
}

/** In hundredths of a second. */
export function cpuTimeOf(pid) {
  const fields = readProc(`${pid}/stat`).split(') ').at(-1).split(' ');
  return Number(fields[11]) + Number(fields[12]);
}

/** Meanwhile the process keeps the descriptors that it has, and gets no other but `spare`. */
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
