// What a keeper holds of a child, whether that has a PTY or pipes.
import type { OnReadOpts, Socket } from 'node:net';
import type { Ending, Size, Stream } from '../../store/log-writer.js';

export type { Ending };

export interface OutputDescriptor {
  fd: number;
  /** Gives the descriptor to the event loop. Destroying the socket closes it. */
  watch(onread: OnReadOpts): Socket;
}

export interface SpawnedProcess {
  pid: number;
  /** The terminal's device. */
  terminal?: string;
  /** With pipes: the name that /proc gives to its stdin. */
  inputPipe?: string;
  sources: Partial<Record<Stream, OutputDescriptor>>;
  /** Takes what it can without blocking. Throws EAGAIN if that is nothing. */
  write(bytes: Uint8Array): number;
  closeInput(): void;
  resize(size: Size): void;
  /** Closes what the sources' sockets don't. */
  dispose(): void;
}
