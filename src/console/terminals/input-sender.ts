// Sends a person's keystrokes. After they give up control, input delayed by an outage is dropped.
import type { Client, Params } from 'holdfast/browser';
import { onOutage } from '../state/actions.js';
import { showNotice } from '../state/errors.js';

export class InputSender {
  readonly #dropping = new AbortController();
  #inFlight = 0;
  #ended = false;

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  readonly send = (input: Partial<Params<'terminal.write'>>): void => {
    const { signal } = this.#dropping;
    this.#inFlight++;
    void this.client
      .call('terminal.write', { ...input, sessionId: this.sessionId }, { signal })
      .catch((error: unknown) => {
        if (!signal.aborted) this.onError(error);
      })
      .finally(() => {
        this.#inFlight--;
        if (this.#inFlight === 0 && this.#ended) this.#dropping.abort();
      });
  };

  end(): void {
    this.#ended = true;
    if (this.#inFlight === 0) return;
    const drop = (): void => {
      this.#dropping.abort();
      showNotice('The last keys that you typed were dropped. The first of them may have arrived.');
    };
    if (this.client.closed) drop();
    else onOutage(drop, this.#dropping.signal);
  }
}
