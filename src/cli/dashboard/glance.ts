// Previews the selected session. Its results count as seen once the user has had time to read them
// and moves on, so that a dashboard left open swallows nothing, and no row moves while it is read.
import type { InboxItem } from '../../protocol/inbox.js';
import { awaitsAnswer } from '../../protocol/inbox-kinds.js';
import type { SessionFacts } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import type { Host } from './dialogs/dialog.js';
import { Preview } from './preview.js';

const READ_MS = 1000;
const MARK_MS = 1000;

export class Glance {
  preview?: Preview;
  /** The session's results, each with the time that it was first on the screen. */
  #shown = new Map<string, { item: InboxItem; at: number }>();

  constructor(private readonly host: Host) {}

  /** Resolves once the previous session's results are marked. */
  async lookAt(facts: SessionFacts | undefined): Promise<void> {
    if (facts?.sessionId === this.preview?.sessionId) return;
    const { host } = this;
    const read = [...this.#shown.values()].filter(({ at }) => steadyNow() - at >= READ_MS);
    this.#shown = new Map();
    this.preview?.stop();
    // A shell without hooks has no event when its command ends.
    this.preview =
      facts && new Preview(host, facts, { onOutput: () => host.list.invalidate(facts.sessionId) });
    if (read.length === 0 || !host.may.answer) return;
    // If this fails, the results only stay unseen.
    await waitAtMost(
      MARK_MS,
      host.client.markSeen(read.map(({ item }) => item)).catch(() => {}),
    );
  }

  /** Call when a frame has the preview in it. */
  onShown(): void {
    if (!this.preview?.rows) return;
    const results = this.host.list
      .itemsOf(this.preview.sessionId)
      .filter((item) => !awaitsAnswer(item));
    this.#shown = new Map(
      results.map((item) => [
        item.itemId,
        this.#shown.get(item.itemId) ?? { item, at: steadyNow() },
      ]),
    );
  }
}
