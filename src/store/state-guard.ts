// Ends a service whose state directory or code has been moved, deleted or replaced. The path may be
// another installation's by then, so the service exits at once and tidies nothing, as in a kill.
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

/** `needs` are further paths without which the service must not go on, such as its lock. */
export function guardStateDirectory(
  layout: Layout,
  { needs = [], beforeExit }: { needs?: string[]; beforeExit?: () => void },
): StateGuard {
  // While a file is open, no other gets its id.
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
    // An exit would wait for the threads, which may still write.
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
