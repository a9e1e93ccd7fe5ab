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

/** The connection ended. Whether an unanswered command was carried out is unknown. */
export class KeeperDisconnected extends Error {}

/** Hears of one child, in the order in which the keeper spoke. */
export interface ChildListener {
  onReport(child: ChildReport): void;
  onOutput(stream: Stream, end: number): void;
  /** The child has exited or the connection has ended. The process record tells which. */
  onExitOrDisconnect(): void;
}

interface Pending {
  session: string;
  resolve(answer: KeeperReply): void;
  reject(error: Error): void;
}

export class KeeperConnection {
  readonly listeners = new Map<string, ChildListener>();
  /** Absent until the keeper has spoken. */
  hello?: Hello;
  closed = false;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  /** A notice that the next frame of the same read may outdate. */
  #grown?: Extract<KeeperNotice, { type: 'output' }>;

  private constructor(
    private readonly socket: Socket,
    private readonly onDiskFull: () => void,
    onClose: () => void,
  ) {
    receiveFrames<Hello | KeeperReply | KeeperNotice>(socket, (frame) => this.#receive(frame));
    // `close` follows.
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

  /** Sends at once, so commands keep their order. Rejects with a `Refusal` or `KeeperGone`. */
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
    const { session, stream } = this.#grown ?? {};
    if (frame.type !== 'output' || frame.session !== session || frame.stream !== stream)
      this.#tellGrowth();
    switch (frame.type) {
      case 'output':
        if (!this.#grown) queueMicrotask(this.#tellGrowth);
        return void (this.#grown = frame);
      case 'changed':
        return this.listeners.get(frame.session)?.onReport(frame.child);
      case 'exit':
        // Whoever awaits an earlier answer goes first: the write that ended a program precedes its end.
        return void setImmediate(() => this.listeners.get(frame.session)?.onExitOrDisconnect());
      case 'disk_full':
        return this.onDiskFull();
      case 'answer':
        return this.#settle(frame);
    }
  }

  readonly #tellGrowth = (): void => {
    const grown = this.#grown;
    this.#grown = undefined;
    if (grown) this.listeners.get(grown.session)?.onOutput(grown.stream, grown.end);
  };

  #settle(answer: KeeperReply): void {
    const { id, child, refusal } = answer;
    const pending = this.#pending.get(id);
    if (!pending) return;
    this.#pending.delete(id);
    if (refusal) return pending.reject(new KeeperRejection(refusal.code, refusal.message));
    if (child) this.listeners.get(pending.session)?.onReport(child);
    pending.resolve(answer);
  }
}
