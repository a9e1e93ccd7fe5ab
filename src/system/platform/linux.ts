// The platform that has /proc.
import { readdirSync, readlinkSync } from 'node:fs';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { sessionMarkerIn } from './session-marker.js';
import type { Platform, ProcessRow } from './platform.js';
import { procPids, procStat, readProc } from './proc.js';
import { sessionMembers } from './proc-sessions.js';
import { listensOn } from './proc-sockets.js';
import { watchSignal } from './wait-status.js';

/** About a millisecond's work, after which the thread's other sessions get a turn. */
const PROCESSES_PER_TURN = 32;

const CLOSE_ON_EXEC = 0o2000000;

let boot: string | undefined;

function readMark(pid: number): ReturnType<typeof sessionMarkerIn> {
  return sessionMarkerIn(`\0${readProc(`${pid}/environ`) ?? ''}`, '\0');
}

export const linux: Platform = {
  hasProc: true,
  reportsFifoEnd: true,
  tickError: 0,
  tickOffset: () => undefined,
  stat: procStat,
  sessionOf: (pid) => procStat(pid)?.session,
  sessionMarkerOf: (pid) => readMark(pid).mark,
  listensOn,
  sessionMembers,
  watchSignal,

  /** It also changes when a container is replaced, since its first process is new. */
  bootId: () =>
    (boot ??= `${readProc('sys/kernel/random/boot_id')?.trim()}/${procStat(1)?.startTicks}`),

  nowTicks() {
    const uptime = readProc('uptime');
    return uptime ? Math.round(parseFloat(uptime) * 100) : undefined;
  },

  arguments: (pid) => readProc(`${pid}/cmdline`)?.replace(/\0+$/, '').split('\0'),

  /** A process gives up its memory a moment before it is a zombie. */
  isEnding(pid) {
    if (readProc(`${pid}/cmdline`)) return false;
    const stat = procStat(pid);
    return stat?.state !== 'Z' || stat.zombie;
  },

  directory(pid) {
    try {
      return readlinkSync(`/proc/${pid}/cwd`);
    } catch {
      // It is gone or hidden.
      return undefined;
    }
  },

  async list() {
    const rows: ProcessRow[] = [];
    for (const [index, pid] of procPids().entries()) {
      if (index % PROCESSES_PER_TURN === 0) await yieldTurn();
      const stat = procStat(pid);
      // The kernel's own threads are in no session.
      if (stat && !stat.zombie && stat.session !== 0) rows.push({ ...stat, ...readMark(pid) });
    }
    return rows;
  },

  /** Node marks all that it opens itself, so whatever lacks the mark was inherited. */
  inheritedDescriptors: () =>
    readdirSync('/proc/self/fd')
      .map(Number)
      .filter((fd) => {
        const flags = /^flags:\s*(\d+)/m.exec(readProc(`self/fdinfo/${fd}`) ?? '')?.[1];
        return fd > 2 && flags && !(parseInt(flags, 8) & CLOSE_ON_EXEC);
      }),
};
