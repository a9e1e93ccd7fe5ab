// Renames a session. The journal record is the commit point: before it the new name is only
// reserved, and after it the old name's claim is only stale. So a crash at any step loses neither.
import { requireInTime } from '../bus/deadline.js';
import { sessionNotFound } from '../protocol/errors.js';
import type { Parsed } from '../protocol/methods.js';
import { writeName } from '../store/name-file.js';
import { keyedLimit } from '../system/keyed-limit.js';
import type { ApplyContext } from './handler.js';
import type { EventReplicator } from './replication/event-replicator.js';
import type { SessionServices } from './session-services.js';
import type { SessionStore } from './session-store.js';

const oneRenamePerSession = keyedLimit(1);

export class SessionNaming {
  /** The `at` of the name that is known to be in the name file. */
  #copiedAt?: number;

  constructor(
    private readonly store: SessionStore,
    private readonly services: Pick<SessionServices, 'names'>,
    private readonly replicator: Pick<EventReplicator, 'catchUp'>,
  ) {}

  async rename({ name, title }: Parsed<'session.rename'>, call: ApplyContext): Promise<void> {
    const { store } = this;
    const { names } = this.services;
    if (name === undefined) return this.#commit(title, undefined, call);
    // A claim needs JetStream, and the session's other calls must not wait for that.
    call.releaseQueue();
    await oneRenamePerSession(store.id, async () => {
      // A finished session claims even its own name, since another may have taken it over.
      if (name === store.name && !store.finished) return this.#commit(title, undefined, call);
      const at = await names.reserveName(store.id, name);
      try {
        requireInTime(call.deadline);
        this.#commit(title, { name, at }, call);
        // If the node is lost, its replica must have a name that is still claimed.
        await this.replicator.catchUp();
      } finally {
        await names.settleName(store.id);
      }
    });
  }

  /** Brings the name file up to date with the journal. */
  reconcile(): void {
    const { store } = this;
    const { renamed } = store.chart.context;
    if (!renamed || renamed.at === this.#copiedAt || !store.healthy || store.chart.erased) return;
    this.#copiedAt = renamed.at;
    // After a failure, the next load writes the file.
    if (!store.deleted) store.runInBackground(() => writeName(store.directory, renamed));
  }

  #commit(
    givenTitle: string | undefined,
    taken: { name: string; at: number } | undefined,
    call: ApplyContext,
  ): void {
    const { store } = this;
    if (store.chart.erased) throw sessionNotFound(store.id);
    const { command, shell, agent } = store.description;
    const previous = store.name;
    const current = store.chart.context.title;
    const hasDefaultTitle = current === (previous ?? command ?? shell ?? agent?.agentId);
    const title = givenTitle ?? (taken && hasDefaultTitle ? taken.name : current);
    const renamed = taken && { ...taken, previous };
    if (givenTitle === undefined && !renamed) return store.commit(call.receipt({}));
    store.send({ type: 'session.rename', title, renamed }, call.receipt({}));
  }
}
