// Whether a process listens on a TCP port of 127.0.0.1, by the kernel's word.
import { platform } from './platform/index.js';

export const { listensOn } = platform;
