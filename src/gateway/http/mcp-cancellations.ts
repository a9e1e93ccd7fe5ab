// Routes an MCP client's cancellation to the request that it names, on whichever gateway is serving
// that request.
import type { NatsConnection } from '../../bus/connection.js';
import { subjects } from '../../protocol/subjects.js';

export class McpCancellations {
  readonly #watchers = new Map<string, () => void>();

  constructor(private readonly nats: NatsConnection) {
    nats.subscribe(subjects.mcpCancel, {
      callback: (error, message) => error ?? this.#watchers.get(message.string())?.(),
    });
  }

  /** Returns a function that stops watching. */
  watch(key: string, onCancel: () => void): () => void {
    this.#watchers.set(key, onCancel);
    return () => {
      if (this.#watchers.get(key) === onCancel) this.#watchers.delete(key);
    };
  }

  /** Cancels a local request directly, and otherwise asks the other gateways. */
  cancel(key: string): void {
    const onCancel = this.#watchers.get(key);
    if (onCancel) onCancel();
    else this.nats.publish(subjects.mcpCancel, key);
  }
}
