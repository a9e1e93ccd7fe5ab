// Ends a service whose state directory has been moved, deleted or replaced. Its path may be another
// installation's by then, so the service exits at once and tidies nothing. That is as safe as a kill.
import { closeSync, openSync } from 'node:fs';
import { directoryId } from '../system/files.js';
import type { Layout } from './layout.js';

const CHECK_MS = 500;

export interface StateGuard {
  /** Does not return if the directory is gone. */
  check(): void;
  stop(): void;
}

/** `lock` is the file of the service's lock, without which a second service could start. */
export function guardState(
  layout: Layout,
  { lock, beforeExit }: { lock?: string; beforeExit?: () => void },
): StateGuard {
  // While a file is open, no other gets its id.
  const held = [layout.sessions, lock ?? []].flat().map((path) => ({
    path,
    fd: openSync(path, 'r'),
    id: directoryId(path),
  }));
  const check = (): void => {
    if (held.every(({ path, id }) => directoryId(path) === id)) return;
    beforeExit?.();
    process.stderr.write(
      `holdfast: The state directory ${layout.home} was moved, deleted or replaced, so this service stops.\n`,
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
