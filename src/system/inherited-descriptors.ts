// A process that outlives its starter must not hold the starter's stray descriptors: one may be a
// pipe that somebody is reading to its end, and sessions would inherit it.
import { closeSync, readdirSync } from 'node:fs';
import { HAS_PROC, readProc } from './process-identity.js';

const CLOSE_ON_EXEC = 0o2000000;

/** Node marks all that it opens itself, so whatever lacks the mark was inherited. */
export function closeInheritedDescriptors(): void {
  for (const fd of HAS_PROC ? readdirSync('/proc/self/fd').map(Number) : []) {
    const flags = /^flags:\s*(\d+)/m.exec(readProc(`self/fdinfo/${fd}`) ?? '')?.[1];
    if (fd > 2 && flags && !(parseInt(flags, 8) & CLOSE_ON_EXEC)) closeSync(fd);
  }
}
