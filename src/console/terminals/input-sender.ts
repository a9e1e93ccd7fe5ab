// Sends a person's input in order, and says what was not sent. After they give up control, input that
// an outage has delayed is dropped.
import type { Client, Params } from 'holdfast/browser';
import { onOutage } from '../state/actions.js';
import { hasCode, messageOf, showNotice } from '../state/errors.js';

type Input = Partial<Params<'terminal.write'>>;

function reasonOf(error: unknown): string {
  if (hasCode(error, 'lease_conflict')) return 'Someone else has control.';
  if (hasCode(error, 'invalid_lifecycle')) return 'The program no longer takes input.';
  if (hasCode(error, 'capacity_exceeded')) return 'The program is not reading its input.';
  return messageOf(error);
}

export class InputSender {
  readonly #dropping = new AbortController();
  #inFlight = 0;
  #ended = false;
  /** Set while input in several pieces is being sent. Later input must not get between them. */
  #turn?: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    private readonly onUnsent: (message: string, error: unknown) => void,
  ) {}

  /** Each piece is sent once the one before it has been accepted, so the input never has a gap. */
  send(...pieces: Input[]): void {
    const before = this.#turn;
    this.#inFlight++;
    const sending = this.#sendAfter(before, pieces).finally(() => {
      if (this.#turn === sending) this.#turn = undefined;
      if (--this.#inFlight === 0 && this.#ended) this.#dropping.abort();
    });
    if (before || pieces.length > 1) this.#turn = sending;
  }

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

  async #sendAfter(before: Promise<void> | undefined, pieces: Input[]): Promise<void> {
    const { client, sessionId } = this;
    const { signal } = this.#dropping;
    if (before) await before;
    for (const [index, piece] of pieces.entries()) {
      try {
        await client.call('terminal.write', { ...piece, sessionId }, { signal });
      } catch (error) {
        if (signal.aborted) return;
        const whole = piece.paste ? 'The paste was not sent.' : 'What you typed last was not sent.';
        const what = index > 0 ? 'Only the first part of the paste was sent.' : whole;
        const message = `${what} ${reasonOf(error)}`;
        // Once control has ended, the terminal's view may be gone.
        return this.#ended ? showNotice(message) : this.onUnsent(message, error);
      }
    }
  }
}
