// Whether the system would allow a few more processes, threads and descriptors.
//
// node-pty starts a thread after each fork. If the fork took the last place, that throws where
// JavaScript can't catch it, and the keeper aborts with all of its terminals.
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';

/** The child, its thread, and some for others who fork in the same moment. */
const NEEDED = 8;

/** A terminal's two sides, the process record, and the first segment with its timing. */
const DESCRIPTORS = 5;

function read(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    // There is no such limit here, or the process has ended.
    return '';
  }
}

/** This process's control group and those above it, in either version's layout. */
const GROUPS = [...read('/proc/self/cgroup').matchAll(/^\d+:(pids|):(.*)$/gm)].flatMap(
  ([, controller, path = '']) =>
    path
      .split('/')
      .map(
        (_, depth, names) => `/sys/fs/cgroup/${controller}${names.slice(0, depth + 1).join('/')}`,
      )
      .filter((group) => read(`${group}/pids.max`) !== ''),
);

function groupsHaveRoom(): boolean {
  // An unlimited group says "max", which is no number and so fails the comparison.
  const free = (group: string): number =>
    parseInt(read(`${group}/pids.max`)) - parseInt(read(`${group}/pids.current`));
  return !GROUPS.some((group) => free(group) < NEEDED);
}

function userHasRoom(): boolean {
  const uid = process.getuid?.();
  const limit = Number(/^Max processes\s+(\d+)/m.exec(read('/proc/self/limits'))?.[1] ?? Infinity);
  const everybodys = Number(/\/(\d+)/.exec(read('/proc/loadavg'))?.[1] ?? 0);
  if (uid === 0 || everybodys + NEEDED <= limit) return true;
  let own = 0;
  for (const pid of readdirSync('/proc').filter(Number)) {
    const [, owner, threads] =
      /^Uid:\s+(\d+)[^]*^Threads:\s+(\d+)/m.exec(read(`/proc/${pid}/status`)) ?? [];
    if (Number(owner) === uid) own += Number(threads);
  }
  return own + NEEDED <= limit;
}

export function canSpawnTasks(): boolean {
  return groupsHaveRoom() && userHasRoom();
}

/** Throws the system's error. A start that is refused before its fork can safely be tried again. */
export function requireDescriptors(count = DESCRIPTORS): void {
  const fd = openSync('/dev/null', 'r');
  try {
    if (count > 1) requireDescriptors(count - 1);
  } finally {
    closeSync(fd);
  }
}
