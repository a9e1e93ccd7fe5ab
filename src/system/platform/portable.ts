// The platform for systems without /proc, such as macOS. It runs `ps`, `sysctl` and `lsof`, and
// caches the results.
import { existsSync, readdirSync } from 'node:fs';
import { uptime } from 'node:os';
import { codeOf } from '../../protocol/errors.js';
import { coalesceCalls } from '../coalesce.js';
import { sessionMarkerIn } from './session-marker.js';
import type { Platform } from './platform.js';
import { inferSessions, parsePs, PS_COLUMNS, splitCommand, type PsRow } from './ps.js';
import { DIALECT, runTool, runToolSync } from './system-commands.js';

export const PORTABLE_BOOT = 'ps/';

/** No system cycles through all pids this fast, so a cached pid that exists is the same process. */
const CACHE_MS = 2000;

/** If the clock is set by more than this, Linux reports a new start date for process 1. */
const STEP_MS = 500;

/**
 * Only the `getsid` system call reports session ids, and the Perl that ships with macOS can make
 * it.
 */
const GETSID = `print "$_ ", syscall(${DIALECT.getsid}, $_ + 0), "\\n" for @ARGV`;

const INHERITED = 'for fd; do if [ -e "/dev/fd/$fd" ]; then echo "$fd"; fi; done';

/** Ordered oldest first, so that expired entries can be dropped from the front. */
const cache = new Map<number, { row: PsRow; at: number }>();
let boot: string | undefined;
let origin: { date: number; wallOffset: number } | undefined;

const wallOffset = (): number => Date.now() - performance.now();

/** Parses and caches the output of `ps`. `startedAt` is when `ps` was started. */
function cacheRows(table: string, startedAt: number): PsRow[] {
  const { rows, origin: date } = parsePs(table);
  const at = performance.now();
  origin = { date, wallOffset: wallOffset() };
  for (const [pid, entry] of cache) {
    if (at - entry.at < CACHE_MS) break;
    cache.delete(pid);
  }
  for (const row of rows) {
    // A slow listing must not overwrite a newer result.
    if ((cache.get(row.pid)?.at ?? 0) > startedAt) continue;
    cache.delete(row.pid);
    cache.set(row.pid, { row, at });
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
  if (!exists(pid)) return void cache.delete(pid);
  const cached = cache.get(pid);
  if (cached && !fresh && performance.now() - cached.at < CACHE_MS) return cached.row;
  const table = runToolSync('ps', '-p', pid === 1 ? '1' : `1,${pid}`, ...PS_COLUMNS);
  return cacheRows(table, Infinity).find((row) => row.pid === pid);
}

function nowTicks(): number {
  if (!origin || Math.abs(wallOffset() - origin.wallOffset) > STEP_MS) stat(1, { fresh: true });
  return Math.round((Date.now() - (origin?.date ?? 0)) / 10);
}

function parseSessions(output: string): [number, number][] {
  return [...output.matchAll(/^(\d+) (\d+)$/gm)].map(([, pid, id]) => [Number(pid), Number(id)]);
}

const scanAll = coalesceCalls(async () => {
  const startedAt = performance.now();
  const rows = cacheRows(await runTool('ps', '-A', ...PS_COLUMNS), startedAt);
  return { rows, sessions: inferSessions(rows) };
});

/** `lsof` escapes non-printable bytes as `\xNN`, `\n` or `^A`. Some versions double backslashes. */
function unescapeName(name: string): string {
  const controls: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
  const bytes = name.replace(/\\(?:x([\da-f]{2})|([bfnrt\\]))/g, (_, hex?: string, letter = '') =>
    hex ? String.fromCharCode(parseInt(hex, 16)) : (controls[letter] ?? letter),
  );
  return Buffer.from(bytes, 'latin1').toString();
}

function directoryQuery(pids: number[]): string[] {
  return ['-wnP', '-a', '-p', pids.join(','), '-d', 'cwd', '-Fn'];
}

/** Returns the directories by pid. */
function parseDirectories(fields: string): Map<number, string | undefined> {
  const found = [...fields.matchAll(/^p(\d+)\n(?:f.*\n)?n(\/.*)$/gm)];
  return new Map(
    found.map(([, pid, name = '']) => [Number(pid), [unescapeName(name), name].find(existsSync)]),
  );
}

const wantedDirectories = new Set<number>();

const readWantedDirectories = coalesceCalls(async () => {
  const pids = [...wantedDirectories];
  wantedDirectories.clear();
  // If `lsof` is missing or fails, callers treat the directories as unknown.
  return parseDirectories(await runTool('lsof', ...directoryQuery(pids)).catch(() => ''));
});

export const portable: Platform = {
  hasProc: false,
  reportsFifoEnd: false,
  // `ps` reports whole seconds, and on Linux it rounds twice.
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
      return parseDirectories(runToolSync('lsof', ...directoryQuery([pid]))).get(pid);
    } catch {
      // `lsof` is missing or failed. Callers treat the directory as unknown.
      return undefined;
    }
  },

  async directorySoon(pid) {
    if (!exists(pid)) return undefined;
    wantedDirectories.add(pid);
    return (await readWantedDirectories()).get(pid);
  },

  sessionOf(pid) {
    try {
      return parseSessions(runToolSync('perl', '-e', GETSID, String(pid)))[0]?.[1];
    } catch {
      // Perl is not installed, so the session is unknown.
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
    // Without Perl, sessions are inferred, which misses only a job that has outlived its shell.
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
    const { rows, sessions } = await scanAll();
    return rows
      .filter(({ pid, zombie }) => sessions.get(pid) === leader && !zombie)
      .sort((a, b) => a.pid - b.pid);
  },

  async listensOn(pid, port) {
    const socket = [`-iTCP@127.0.0.1:${port}`, '-sTCP:LISTEN'];
    return Number(await runTool('lsof', '-wnPt', '-a', '-p', String(pid), ...socket)) === pid;
  },

  /** Node can't read a descriptor's flags, so a child shell reports which ones it inherited. */
  inheritedDescriptors() {
    const open = readdirSync('/dev/fd').filter((fd) => Number(fd) > 2);
    const inherited = runToolSync('/bin/sh', '-c', INHERITED, 'sh', ...open);
    return inherited.split('\n').filter(Boolean).map(Number);
  },
};
