// A shard's connection to one keeper.
import type { Socket } from 'node:net';
import {
  receiveFrames,
  KeeperRejection,
  sendFrame,
  type KeeperReply,
  type ChildReport,
  type KeeperCommand,
  type Hello,
  type KeeperNotice,
} from '../wire.js';
import type { Stream } from '../../protocol/session.js';
import { connectSocket } from '../../system/socket-path.js';

/** The connection closed. A command that got no reply may or may not have been executed. */
export class KeeperDisconnected extends Error {}

/** Receives one child's notices, in the order in which the keeper sent them. */
export interface ChildListener {
  onReport(child: ChildReport): void;
  onOutput(stream: Stream, end: number): void;
  /** The child exited or the connection closed. The process record shows which. */
  onExitOrDisconnect(): void;
}

interface Pending {
  session: string;
  resolve(reply: KeeperReply): void;
  reject(error: Error): void;
}

export class KeeperConnection {
  readonly listeners = new Map<string, ChildListener>();
  /** Absent until the keeper's first frame arrives. */
  hello?: Hello;
  closed = false;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  /** An output notice, held until the end of the current read in case a later one supersedes it. */
  #pendingOutput?: Extract<KeeperNotice, { type: 'output' }>;

  private constructor(
    private readonly socket: Socket,
    private readonly onDiskFull: () => void,
    onClose: () => void,
  ) {
    receiveFrames<Hello | KeeperReply | KeeperNotice>(socket, (frame) => this.#receive(frame));
    // The `close` event follows, and handles the failure.
    socket.on('error', () => {});
    socket.on('close', () => {
      this.closed = true;
      onClose();
      for (const { reject } of this.#pending.values()) reject(new KeeperDisconnected());
      for (const listener of [...this.listeners.values()]) listener.onExitOrDisconnect();
    });
  }

  static async connect(
    path: string,
    onDiskFull: () => void,
    onClose: () => void,
  ): Promise<KeeperConnection> {
    return new KeeperConnection(await connectSocket(path), onDiskFull, onClose);
  }

  /** Sends synchronously, to keep order. Rejects with `KeeperRejection` or `KeeperDisconnected`. */
  request(command: KeeperCommand): Promise<KeeperReply> {
    if (this.closed) return Promise.reject(new KeeperDisconnected());
    const id = ++this.#lastId;
    sendFrame(this.socket, { ...command, id });
    return new Promise((resolve, reject) => {
      this.#pending.set(id, { session: command.session, resolve, reject });
    });
  }

  #receive(frame: Hello | KeeperReply | KeeperNotice): void {
    if ('build' in frame) return void (this.hello = frame);
    const { session, stream } = this.#pendingOutput ?? {};
    if (frame.type !== 'output' || frame.session !== session || frame.stream !== stream)
      this.#flushOutputNotice();
    switch (frame.type) {
      case 'output':
        if (!this.#pendingOutput) queueMicrotask(this.#flushOutputNotice);
        return void (this.#pendingOutput = frame);
      case 'changed':
        return this.listeners.get(frame.session)?.onReport(frame.child);
      case 'exit':
        // Deferred so that earlier replies settle first: a write resolves before the exit it
        // caused.
        return void setImmediate(() => this.listeners.get(frame.session)?.onExitOrDisconnect());
      case 'disk_full':
        return this.onDiskFull();
      case 'answer':
        return this.#settle(frame);
    }
  }

  readonly #flushOutputNotice = (): void => {
    const notice = this.#pendingOutput;
    this.#pendingOutput = undefined;
    if (notice) this.listeners.get(notice.session)?.onOutput(notice.stream, notice.end);
  };

  #settle(reply: KeeperReply): void {
    const { id, child, refusal } = reply;
    const pending = this.#pending.get(id);
    if (!pending) return;
    this.#pending.delete(id);
    if (refusal) return pending.reject(new KeeperRejection(refusal.code, refusal.message));
    if (child) this.listeners.get(pending.session)?.onReport(child);
    pending.resolve(reply);
  }
}
