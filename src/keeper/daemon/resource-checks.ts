// Checks before a spawn that the system allows a few more processes, threads and descriptors.
//
// node-pty starts a thread after each fork. If the fork used the last task slot, that throws a
// native exception that JavaScript can't catch, and the keeper aborts with all of its terminals.
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';

/** The child, node-pty's thread, and a margin for concurrent forks. */
const TASKS_NEEDED = 8;

/** The PTY's two sides, the process record, and the first segment with its timing file. */
const DESCRIPTORS = 5;

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    // The system has no such limit, or the process has exited.
    return '';
  }
}

/** This process's cgroup and its ancestors that have a pids controller, in cgroup v1 or v2. */
const CGROUPS = [...readOrEmpty('/proc/self/cgroup').matchAll(/^\d+:(pids|):(.*)$/gm)].flatMap(
  ([, controller, path = '']) =>
    path
      .split('/')
      .map(
        (_, depth, names) => `/sys/fs/cgroup/${controller}${names.slice(0, depth + 1).join('/')}`,
      )
      .filter((group) => readOrEmpty(`${group}/pids.max`) !== ''),
);

function withinCgroupLimits(): boolean {
  // An unlimited cgroup says "max", which parses as NaN and so fails the comparison.
  const free = (group: string): number =>
    parseInt(readOrEmpty(`${group}/pids.max`)) - parseInt(readOrEmpty(`${group}/pids.current`));
  return !CGROUPS.some((group) => free(group) < TASKS_NEEDED);
}

function withinUserLimit(): boolean {
  const uid = process.getuid?.();
  const limit = Number(
    /^Max processes\s+(\d+)/m.exec(readOrEmpty('/proc/self/limits'))?.[1] ?? Infinity,
  );
  const systemTasks = Number(/\/(\d+)/.exec(readOrEmpty('/proc/loadavg'))?.[1] ?? 0);
  if (uid === 0 || systemTasks + TASKS_NEEDED <= limit) return true;
  let userTasks = 0;
  for (const pid of readdirSync('/proc').filter(Number)) {
    const [, owner, threads] =
      /^Uid:\s+(\d+)[^]*^Threads:\s+(\d+)/m.exec(readOrEmpty(`/proc/${pid}/status`)) ?? [];
    if (Number(owner) === uid) userTasks += Number(threads);
  }
  return userTasks + TASKS_NEEDED <= limit;
}

export function canSpawnTasks(): boolean {
  return withinCgroupLimits() && withinUserLimit();
}

/**
 * Throws EMFILE or ENFILE unless `count` descriptors are free. Failing before the fork is safe to
 * retry.
 */
export function requireDescriptors(count = DESCRIPTORS): void {
  const fd = openSync('/dev/null', 'r');
  try {
    if (count > 1) requireDescriptors(count - 1);
  } finally {
    closeSync(fd);
  }
}
