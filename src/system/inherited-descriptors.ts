// Closes descriptors leaked by the parent process. One of them may be a pipe whose reader is
// waiting for EOF, and every session would inherit it.
import { closeSync } from 'node:fs';
import { platform } from './platform/index.js';

export function closeInheritedDescriptors(): void {
  for (const fd of platform.inheritedDescriptors()) closeSync(fd);
}
