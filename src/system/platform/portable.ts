// The platform that has no /proc, as macOS. It asks `ps`, `sysctl` and `lsof`, and remembers answers.
import { existsSync, readdirSync } from 'node:fs';
import { uptime } from 'node:os';
import { codeOf } from '../../protocol/errors.js';
import { coalesceCalls } from '../coalesce.js';
import { sessionMarkerIn } from './session-marker.js';
import type { Platform } from './platform.js';
import { inferSessions, parsePs, PS_COLUMNS, splitCommand, type PsRow } from './ps.js';
import { DIALECT, runTool, runToolSync } from './system-commands.js';

export const PORTABLE_BOOT = 'ps/';

/** No system goes through all of its pids in this time, so a pid that exists is still the same process's. */
const TRUSTED_MS = 2000;

/** A change of the date by more than this is a step, after which Linux dates process 1 anew. */
const STEP_MS = 500;

/** The system call is the only source of session ids, and macOS's own Perl can make it. */
const GETSID = `print "$_ ", syscall(${DIALECT.getsid}, $_ + 0), "\\n" for @ARGV`;

const INHERITED = 'for fd; do if [ -e "/dev/fd/$fd" ]; then echo "$fd"; fi; done';

/** The oldest first, so that those past their time can be dropped from the front. */
const remembered = new Map<number, { row: PsRow; at: number }>();
let boot: string | undefined;
let origin: { date: number; wallOffset: number } | undefined;

const wallOffset = (): number => Date.now() - performance.now();

/** `askedAt` is when `ps` was started. */
function remember(table: string, askedAt: number): PsRow[] {
  const { rows, origin: date } = parsePs(table);
  const at = performance.now();
  origin = { date, wallOffset: wallOffset() };
  for (const [pid, entry] of remembered) {
    if (at - entry.at < TRUSTED_MS) break;
    remembered.delete(pid);
  }
  for (const row of rows) {
    // A slow listing must not replace a later answer.
    if ((remembered.get(row.pid)?.at ?? 0) > askedAt) continue;
    remembered.delete(row.pid);
    remembered.set(row.pid, { row, at });
  }
  return rows;
}

function exists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

function stat(pid: number, { fresh } = { fresh: false }): PsRow | undefined {
  if (!exists(pid)) return void remembered.delete(pid);
  const known = remembered.get(pid);
  if (known && !fresh && performance.now() - known.at < TRUSTED_MS) return known.row;
  const table = runToolSync('ps', '-p', pid === 1 ? '1' : `1,${pid}`, ...PS_COLUMNS);
  return remember(table, Infinity).find((row) => row.pid === pid);
}

function nowTicks(): number {
  if (!origin || Math.abs(wallOffset() - origin.wallOffset) > STEP_MS) stat(1, { fresh: true });
  return Math.round((Date.now() - (origin?.date ?? 0)) / 10);
}

function parseSessions(answer: string): [number, number][] {
  return [...answer.matchAll(/^(\d+) (\d+)$/gm)].map(([, pid, id]) => [Number(pid), Number(id)]);
}

const lookAtAll = coalesceCalls(async () => {
  const askedAt = performance.now();
  const rows = remember(await runTool('ps', '-A', ...PS_COLUMNS), askedAt);
  return { rows, sessions: inferSessions(rows) };
});

/** `lsof` writes what is not printable ASCII as `\xNN`, `\n` or `^A`. Some versions double a backslash. */
function unescapeName(name: string): string {
  const controls: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
  const bytes = name.replace(/\\(?:x([\da-f]{2})|([bfnrt\\]))/g, (_, hex?: string, letter = '') =>
    hex ? String.fromCharCode(parseInt(hex, 16)) : (controls[letter] ?? letter),
  );
  return Buffer.from(bytes, 'latin1').toString();
}

export const portable: Platform = {
  hasProc: false,
  reportsFifoEnd: false,
  // `ps` gives whole seconds, and on Linux rounds twice.
  tickError: 200,
  nowTicks,
  tickOffset: () => nowTicks() - Math.round(uptime() * 100),
  stat,
  bootId: () => (boot ??= PORTABLE_BOOT + runToolSync('sysctl', '-n', DIALECT.bootName).trim()),
  isEnding: (pid) => stat(pid, { fresh: true })?.zombie !== false,
  // macOS has no real-time signals.
  watchSignal: () => () => undefined,

  arguments(pid) {
    const row = stat(pid);
    return row && splitCommand(row.command);
  },

  directory(pid) {
    if (!exists(pid)) return undefined;
    try {
      const fields = runToolSync('lsof', '-wnP', '-a', '-p', String(pid), '-d', 'cwd', '-Fn');
      const name = /^n(\/.*)$/m.exec(fields)?.[1];
      return name && [unescapeName(name), name].find(existsSync);
    } catch {
      // The callers have another directory to fall back on.
      return undefined;
    }
  },

  sessionOf(pid) {
    try {
      return parseSessions(runToolSync('perl', '-e', GETSID, String(pid)))[0]?.[1];
    } catch {
      // There is no Perl.
      return undefined;
    }
  },

  sessionMarkerOf: (pid) =>
    sessionMarkerIn(
      runToolSync('ps', '-ww', '-o', 'command=', '-p', String(pid), DIALECT.withEnvironment),
      ' ',
    ).mark,

  async list() {
    const { rows } = parsePs(await runTool('ps', '-A', ...PS_COLUMNS, DIALECT.withEnvironment));
    const pids = rows.map(({ pid }) => String(pid));
    // Without Perl, only a job that has outlived its shell is missed.
    const exact = await runTool('perl', '-e', GETSID, ...pids).catch(() => '');
    const sessions = new Map([...inferSessions(rows), ...parseSessions(exact)]);
    return rows
      .filter(({ zombie }) => !zombie)
      .map(({ pid, parent, startTicks, command }) => {
        return {
          pid,
          parent,
          startTicks,
          session: sessions.get(pid) ?? 0,
          ...sessionMarkerIn(command, ' '),
        };
      });
  },

  async sessionMembers(leader) {
    const { rows, sessions } = await lookAtAll();
    return rows
      .filter(({ pid, zombie }) => sessions.get(pid) === leader && !zombie)
      .sort((a, b) => a.pid - b.pid);
  },

  async listensOn(pid, port) {
    const socket = [`-iTCP@127.0.0.1:${port}`, '-sTCP:LISTEN'];
    return Number(await runTool('lsof', '-wnPt', '-a', '-p', String(pid), ...socket)) === pid;
  },

  /** Node can't read a descriptor's flags, so a child says which it got. */
  inheritedDescriptors() {
    const open = readdirSync('/dev/fd').filter((fd) => Number(fd) > 2);
    const inherited = runToolSync('/bin/sh', '-c', INHERITED, 'sh', ...open);
    return inherited.split('\n').filter(Boolean).map(Number);
  },
};
