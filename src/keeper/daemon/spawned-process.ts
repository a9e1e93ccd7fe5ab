// The interface to a spawned child, whether it runs on a PTY or on pipes.
import type { OnReadOpts, Socket } from 'node:net';
import type { Stream } from '../../protocol/session.js';
import type { Size } from '../../store/timing-file.js';

export interface OutputDescriptor {
  fd: number;
  /** Registers the descriptor with the event loop. Destroying the socket closes the descriptor. */
  watch(onread: OnReadOpts): Socket;
}

export interface SpawnedProcess {
  pid: number;
  /** With a PTY: the device's path. */
  terminal?: string;
  /** With pipes: the name of the child's stdin in /proc. */
  inputPipe?: string;
  sources: Partial<Record<Stream, OutputDescriptor>>;
  /** Writes without blocking, and returns the byte count. Throws EAGAIN if nothing fits. */
  write(bytes: Uint8Array): number;
  closeInput(): void;
  resize(size: Size): void;
  /** Closes the descriptors that the sources' sockets don't own. */
  dispose(): void;
}
