// The protocol between supervisors and keepers: MessagePack frames, each after a 4-byte length.
//
// Running keepers outlive upgrades, so a field or string that either side reads is never renamed or
// removed. Both sides ignore unknown fields and notices, and a keeper rejects an unknown request
// with `unknown_request`.
import type { Socket } from 'node:net';
import { pack, unpack } from '../protocol/msgpack.js';
import type { Stream } from '../protocol/session.js';
import type { ChildStatus } from '../store/process-record.js';
import type { EnvironmentReport } from '../store/shell-report.js';
import type { Size } from '../store/timing-file.js';

/** Larger than the largest write that the settings allow. */
const MAX_FRAME_BYTES = 32 << 20;

export type KeeperKind = 'pty' | 'pipes';

/** A keeper's first frame on each connection. */
export interface Hello {
  kind: KeeperKind;
  /** A hash of the keeper's code. New sessions go only to keepers of the current build. */
  build: string;
}

export interface Program extends Size {
  file: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  umask?: number;
  /** Starts each stream with a `hold` at cursor 0 for this long. */
  holdMs?: number;
  /** The named pipe on which a shell reports its environment, relative to the session directory. */
  reportPipe?: string;
}

/** A byte range of a file under /proc. */
export interface Peek {
  path: string;
  at?: number;
  length: number;
}

export type KeeperCommand = { session: string } &
  /** `folder` is the child's directory, relative to the state directory. */
  (
    | { type: 'spawn'; folder: string; program: Program; keepBytes: number }
    /** Fences off other connections: only this one may send commands for the session. */
    | { type: 'attach' }
    /** Queues input. Each part is a separate `write` call. `op` makes the command idempotent. */
    | {
        type: 'write';
        op: number;
        parts: Uint8Array[];
        eof?: boolean;
        queueLimit: number;
        /**
         * Reject the write unless this process group is in the foreground and no input is queued.
         */
        onlyTo?: number;
        /**
         * The last part is Enter. Delay it until these processes can't mistake it for part of a
         * paste.
         */
        enterReaders?: number[];
      }
    /** Opens or closes the write end of a command's stdin pipe. Idempotent. */
    | { type: 'pipe'; path: string; open: boolean }
    /** Queues input for a pipe that `pipe` has opened. */
    | { type: 'feed'; op: number; path: string; data: Uint8Array; eof: boolean; queueLimit: number }
    /** The reply to a terminal query that ends at `cursor`. Dropped if that output is too old. */
    | { type: 'reply'; data: Uint8Array; cursor: number }
    /** Writes batched output and timing marks to disk. */
    | { type: 'flush' }
    | { type: 'peek'; peeks: Peek[] }
    /** Requests the child's initial environment, and the environments that it has reported. */
    | { type: 'environment' }
    | {
        type: 'signal';
        op: number;
        signal: string;
        group?: number;
        discardInput: boolean;
        /** If `group` has exited, do not signal the child instead. */
        jobOnly?: boolean;
      }
    /** Backpressure: for `ms`, pause the child rather than evict its output from `cursor` on. */
    | { type: 'hold'; stream: Stream; cursor: number; ms: number }
    | { type: 'resize'; rows?: number; cols?: number }
  );

/** A command without its `session`, which `KeeperLink` fills in. */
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
  /** The keeper is out of descriptors or memory. */
  | 'shortage'
  | 'not_running'
  | 'not_attached'
  | 'queue_full'
  | 'reader_changed'
  | 'pipe_closed'
  | 'input_closed';

/** The status of a running child, sent in replies to `spawn`, `attach` and `resize`. */
export interface ChildReport extends ChildStatus {
  pid: number;
  terminal?: string;
  /** With pipes: the name of the child's stdin in /proc, such as `pipe:[123]`. */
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
  /**
   * For `peek`: the bytes read, the input still queued, and whether reading of output is paused.
   */
  peeked?: { contents: (Uint8Array | null)[]; queued: number; paused?: boolean };
  /** For `flush`: reading is paused, so the kernel may hold more output. */
  paused?: boolean;
  env?: Program['env'];
  shellReports?: ChildReport['shellReports'];
  /** Present if the keeper rejected the request. */
  refusal?: { code: RejectionCode; message: string };
}

export type KeeperNotice =
  /** The stream is stored up to `end`. These notices are coalesced if the supervisor is slow. */
  | { type: 'output'; session: string; stream: Stream; end: number }
  | { type: 'changed'; session: string; child: ChildReport }
  /** All output and the exit are stored, and the keeper has dropped the child. */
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

/** Calls `onFrame` for each frame. Invalid data closes the connection. */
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
