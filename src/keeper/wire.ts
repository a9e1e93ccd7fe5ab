// The protocol between supervisors and keepers: MessagePack frames, each after a 4-byte length.
//
// Running keepers outlive upgrades, so this only ever grows. Both sides ignore fields and notices
// that they don't know, and a keeper answers an unknown request with `unknown_request`.
import type { Socket } from 'node:net';
import {
  pack,
  unpack,
  type ChildStatus,
  type EnvironmentReport,
  type Size,
  type Stream,
} from '../store/log-writer.js';

/** Above the largest write that the settings allow. */
const MAX_FRAME_BYTES = 32 << 20;

export type KeeperKind = 'pty' | 'pipes';

/** A keeper's first frame on each connection. */
export interface Hello {
  kind: KeeperKind;
  /** Tells which code the keeper runs. New sessions go only to keepers of the current build. */
  build: string;
}

export interface Program extends Size {
  file: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  umask?: number;
  /** A `hold` of each stream from its first byte. */
  holdMs?: number;
  /** The named pipe on which it reports its variables, within the session's directory. */
  reportPipe?: string;
}

/** Part of a file under /proc. */
export interface Peek {
  path: string;
  at?: number;
  length: number;
}

export type KeeperCommand = { session: string } &
  /** `folder` is relative to the state directory. */
  (
    | { type: 'spawn'; folder: string; program: Program; keepBytes: number }
    /** From now on, only this connection's commands for the session count. */
    | { type: 'attach' }
    /** Each part reaches the child in a write of its own. */
    | {
        type: 'write';
        op: number;
        parts: Uint8Array[];
        eof?: boolean;
        queueLimit: number;
        /** It is refused unless this process group has the terminal, and no input is queued. */
        onlyTo?: number;
        /** The last part is Enter, and waits until these processes can't take it for part of a paste. */
        enterReaders?: number[];
      }
    /** Begins or gives up feeding a named pipe in the session's directory. A repeat changes nothing. */
    | { type: 'pipe'; path: string; open: boolean }
    | { type: 'feed'; op: number; path: string; data: Uint8Array; eof: boolean; queueLimit: number }
    /** Input that answers the output before `cursor`. It is dropped if that is no longer recent. */
    | { type: 'reply'; data: Uint8Array; cursor: number }
    /** Stores the output and the timing that are batched. */
    | { type: 'flush' }
    | { type: 'peek'; peeks: Peek[] }
    /** Asks for the variables that the child was spawned with, and those that it has reported. */
    | { type: 'environment' }
    | {
        type: 'signal';
        op: number;
        signal: string;
        group?: number;
        discardInput: boolean;
        /** If `group` has ended, the child does not get the signal in its place. */
        jobOnly?: boolean;
      }
    /** For `ms`, the child is paused sooner than have its output from `cursor` on evicted. */
    | { type: 'hold'; stream: Stream; cursor: number; ms: number }
    | { type: 'resize'; rows?: number; cols?: number }
  );

/** For whoever fills in the session. */
export type ChildCommand<Each = KeeperCommand> = Each extends unknown
  ? Omit<Each, 'session'>
  : never;

export type KeeperRequest = KeeperCommand & { id: number };

export type RejectionCode =
  | 'unknown_request'
  | 'keeper_full'
  | 'task_limit'
  | 'already_spawned'
  | 'spawn_failed'
  | 'storage_full'
  /** It is out of descriptors or memory. */
  | 'shortage'
  | 'not_running'
  | 'not_attached'
  | 'queue_full'
  | 'reader_changed'
  | 'pipe_closed'
  | 'input_closed';

/** A running child, as given in the answer to `spawn`, `attach` and `resize`. */
export interface ChildReport extends ChildStatus {
  pid: number;
  terminal?: string;
  /** With pipes: the name that /proc gives to its stdin. */
  inputPipe?: string;
  /** With a `reportPipe`: the last reports, oldest first. */
  shellReports?: EnvironmentReport[];
  stdout: number;
  stderr: number;
}

export interface KeeperReply {
  type: 'answer';
  id: number;
  child?: ChildReport;
  /** For `peek`: what was read, how much input has yet to reach the kernel, and whether output waits there. */
  peeked?: { contents: (Uint8Array | null)[]; queued: number; paused?: boolean };
  /** For `flush`: output may still be waiting in the kernel. */
  paused?: boolean;
  env?: Program['env'];
  shellReports?: ChildReport['shellReports'];
  refusal?: { code: RejectionCode; message: string };
}

export type KeeperNotice =
  /** The stream's files now reach `end`. Notices are merged while the supervisor isn't reading. */
  | { type: 'output'; session: string; stream: Stream; end: number }
  | { type: 'changed'; session: string; child: ChildReport }
  /** The exit is in the process record, after all the output. The keeper has forgotten the child. */
  | { type: 'exit'; session: string }
  | { type: 'disk_full' };

export class KeeperRejection extends Error {
  constructor(
    readonly code: RejectionCode,
    message: string = code,
  ) {
    super(message);
  }
}

export function sendFrame(socket: Socket, message: object): void {
  const body = pack(message);
  const frame = Buffer.allocUnsafe(4 + body.length);
  frame.writeUInt32BE(body.length);
  frame.set(body, 4);
  socket.write(frame);
}

/** Bytes that are no frame end the connection. */
export function receiveFrames<Frame>(socket: Socket, onFrame: (frame: Frame) => void): void {
  let chunks: Buffer[] = [];
  let buffered = 0;
  let needed = 4;
  socket.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    if ((buffered += chunk.length) < needed) return;
    let rest = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    while (rest.length >= (needed = rest.length < 4 ? 4 : 4 + rest.readUInt32BE(0))) {
      const frame = decode(rest.subarray(4, needed));
      if (!frame) return void socket.destroy();
      rest = rest.subarray(needed);
      // The socket is in a private directory, and its peer is Holdfast.
      onFrame(frame as Frame);
    }
    if (needed > MAX_FRAME_BYTES) socket.destroy();
    chunks = rest.length > 0 ? [rest] : [];
    buffered = rest.length;
  });
}

function decode(body: Buffer): object | null {
  try {
    const frame = unpack(body);
    return typeof frame === 'object' ? frame : null;
  } catch {
    // The caller ends the connection.
    return null;
  }
}
