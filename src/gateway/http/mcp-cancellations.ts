// Takes an MCP client's cancellation to the request that it names, on whichever gateway is serving that.
import type { NatsConnection } from '../../bus/connection.js';
import { subjects } from '../../protocol/subjects.js';

export class McpCancellations {
  readonly #open = new Map<string, () => void>();

  constructor(private readonly nats: NatsConnection) {
    nats.subscribe(subjects.mcpCancel, {
      callback: (error, message) => error ?? this.#open.get(message.string())?.(),
    });
  }

  /** Returns the function that ends the watch. */
  watch(key: string, onCancel: () => void): () => void {
    this.#open.set(key, onCancel);
    return () => void (this.#open.get(key) === onCancel && this.#open.delete(key));
  }

  cancel(key: string): void {
    const onCancel = this.#open.get(key);
    if (onCancel) onCancel();
    else this.nats.publish(subjects.mcpCancel, key);
  }
}
