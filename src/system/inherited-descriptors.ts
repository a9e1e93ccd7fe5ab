// A process that outlives its starter must not hold the starter's stray descriptors: one may be a
// pipe that somebody is reading to its end, and sessions would inherit it.
import { closeSync } from 'node:fs';
import { platform } from './platform/index.js';

export function closeInheritedDescriptors(): void {
  for (const fd of platform.inheritedDescriptors()) closeSync(fd);
}
