// Typed remote calls over the message port between the main thread and a shard. Calls arrive in
// order.
import type { MessagePort } from 'node:worker_threads';
import { HoldfastError, type ErrorBody } from '../../protocol/errors.js';

/** The shard's thread has ended. The call may or may not have been carried out. */
export class ShardUnavailable extends HoldfastError {
  constructor() {
    super('unavailable', "The session's shard is restarting. Try again.");
  }
}

type Procedures<T> = { [Name in keyof T]: (...args: never[]) => unknown };

/** A call or a reply. A call without an `id` gets no reply. */
type Message =
  { id?: number; name: string; args: never[] } | { id: number; value?: unknown; error?: ErrorBody };

interface PendingCall {
  resolve(value: never): void;
  reject(error: Error): void;
}

export class PortCalls<Remote extends Procedures<Remote>> {
  readonly #pending = new Map<number, PendingCall>();
  #lastId = 0;
  #closed = false;

  constructor(private readonly port: MessagePort) {}

  serve<Local extends Procedures<Local>>(
    local: Local,
    toError: (error: unknown) => HoldfastError,
  ): void {
    this.port.on('message', async (message: Message) => {
      const { id } = message;
      if (!('name' in message)) return this.#settle(message);
      try {
        // The sender's types allow only the names of `Local`.
        const value = await local[message.name as keyof Local](...message.args);
        if (id) this.port.postMessage({ id, value });
      } catch (error) {
        const body = toError(error).toJSON();
        if (id) this.port.postMessage({ id, error: body });
      }
    });
  }

  /** Calls a procedure in the other thread, and returns its result. */
  ask<Name extends keyof Remote>(
    name: Name,
    ...args: Parameters<Remote[Name]>
  ): Promise<Awaited<ReturnType<Remote[Name]>>> {
    if (this.#closed) return Promise.reject(new ShardUnavailable());
    const id = ++this.#lastId;
    this.port.postMessage({ id, name, args });
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  /** Like `ask`, but without a reply. */
  tell<Name extends keyof Remote>(name: Name, ...args: Parameters<Remote[Name]>): void {
    this.port.postMessage({ name, args });
  }

  close(): void {
    this.#closed = true;
    this.port.close();
    for (const { reject } of this.#pending.values()) reject(new ShardUnavailable());
    this.#pending.clear();
  }

  #settle({ id, value, error }: { id: number; value?: unknown; error?: ErrorBody }): void {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) pending?.reject(new HoldfastError(error.code, error.message, error.details));
    // `ask` has already given the promise the procedure's return type.
    else pending?.resolve(value as never);
  }
}
