// Kills a service whose state directory or code has been moved, deleted or replaced. The path may
// belong to another installation by then, so the service stops at once, without cleaning up.
import { closeSync, openSync } from 'node:fs';
import { inodeId } from '../system/files.js';
import { privateCopy } from '../system/installation.js';
import type { Layout } from './layout.js';

const CHECK_MS = 500;

export interface StateGuard {
  /** Does not return if the directory is gone. */
  check(): void;
  stop(): void;
}

/** `needs` lists further paths that the service must not outlive, such as its lock. */
export function guardStateDirectory(
  layout: Layout,
  { needs = [], beforeExit }: { needs?: string[]; beforeExit?: () => void },
): StateGuard {
  // Holding each path open prevents the reuse of its inode.
  const held = [layout.sessions, ...needs, privateCopy() ?? []].flat().map((path) => ({
    path,
    fd: openSync(path, 'r'),
    id: inodeId(path),
  }));
  const check = (): void => {
    const lost = held.find(({ path, id }) => inodeId(path) !== id);
    if (!lost) return;
    beforeExit?.();
    process.stderr.write(
      `holdfast: ${lost.path} was moved, deleted or replaced, so this service stops.\n`,
    );
    // `process.exit` would wait for worker threads, which may still be writing.
    process.kill(process.pid, 'SIGKILL');
  };
  const timer = setInterval(check, CHECK_MS).unref();
  return {
    check,
    stop() {
      clearInterval(timer);
      for (const { fd } of held) closeSync(fd);
    },
  };
}
