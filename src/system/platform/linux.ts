// The Linux platform, implemented with /proc.
import { readdirSync, readlinkSync } from 'node:fs';
import { setImmediate as nextTick } from 'node:timers/promises';
import { sessionMarkerIn } from './session-marker.js';
import type { Platform, ProcessRow } from './platform.js';
import { procPids, procStat, readProc } from './proc.js';
import { sessionMembers } from './proc-sessions.js';
import { listensOn } from './proc-sockets.js';
import { watchSignal } from './wait-status.js';

/** About 1 ms of work, after which the thread's other sessions get to run. */
const PROCESSES_PER_TICK = 32;

const CLOSE_ON_EXEC = 0o2000000;

let boot: string | undefined;

function readSessionMarker(pid: number): ReturnType<typeof sessionMarkerIn> {
  return sessionMarkerIn(`\0${readProc(`${pid}/environ`) ?? ''}`, '\0');
}

export const linux: Platform = {
  hasProc: true,
  reportsFifoEnd: true,
  tickError: 0,
  tickOffset: () => undefined,
  stat: procStat,
  sessionOf: (pid) => procStat(pid)?.session,
  sessionMarkerOf: (pid) => readSessionMarker(pid).mark,
  listensOn,
  sessionMembers,
  watchSignal,

  /** Includes the start time of process 1, so the id also changes when a container is replaced. */
  bootId: () =>
    (boot ??= `${readProc('sys/kernel/random/boot_id')?.trim()}/${procStat(1)?.startTicks}`),

  nowTicks() {
    const uptime = readProc('uptime');
    return uptime ? Math.round(parseFloat(uptime) * 100) : undefined;
  },

  arguments: (pid) => readProc(`${pid}/cmdline`)?.replace(/\0+$/, '').split('\0'),

  /** An exiting process releases its memory, and so its `cmdline`, just before it is a zombie. */
  isEnding(pid) {
    if (readProc(`${pid}/cmdline`)) return false;
    const stat = procStat(pid);
    return stat?.state !== 'Z' || stat.zombie;
  },

  directory(pid) {
    try {
      return readlinkSync(`/proc/${pid}/cwd`);
    } catch {
      // The process has exited, or is not ours to inspect.
      return undefined;
    }
  },

  directorySoon: async (pid) => linux.directory(pid),

  async list() {
    const rows: ProcessRow[] = [];
    for (const [index, pid] of procPids().entries()) {
      if (index % PROCESSES_PER_TICK === 0) await nextTick();
      const stat = procStat(pid);
      // Kernel threads have session 0.
      if (stat && !stat.zombie && stat.session !== 0)
        rows.push({ ...stat, ...readSessionMarker(pid) });
    }
    return rows;
  },

  /** Node sets close-on-exec on everything that it opens, so any other descriptor was inherited. */
  inheritedDescriptors: () =>
    readdirSync('/proc/self/fd')
      .map(Number)
      .filter((fd) => {
        const flags = /^flags:\s*(\d+)/m.exec(readProc(`self/fdinfo/${fd}`) ?? '')?.[1];
        return fd > 2 && flags && !(parseInt(flags, 8) & CLOSE_ON_EXEC);
      }),
};
