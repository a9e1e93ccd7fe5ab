// Asks the kernel whether a process is listening on a TCP port of 127.0.0.1.
import { platform } from './platform/index.js';

export const { listensOn } = platform;
