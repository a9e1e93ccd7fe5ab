// Holds what a person has written for an agent and not sent yet. A draft outlives its view and a
// reload. It belongs to one browser tab, and a logout erases it.
import { useSyncExternalStore } from 'react';
import { showNotice } from '../state/errors.js';
import { Observable } from '../state/observable.js';
import { namesUnder, onLogout, readStored, writeStored } from '../state/storage.js';

/** Of each kind. The one that was changed longest ago is discarded first. */
const DRAFTS_KEPT = 100;

/** Browsers allow a tab about five times this, which the login and other drafts need too. */
const MAX_STORED_LENGTH = 1 << 20;

interface Entry<Value> {
  value: Value;
  changedAt: number;
  /** The browser did not store the draft, so it exists only in this page. */
  unsaved?: boolean;
}

function parseEntry<Value>(stored: string, empty: Value): Entry<Value> {
  try {
    const { value, changedAt } = JSON.parse(stored);
    if (typeof changedAt === 'number') return { value: { ...empty, ...value }, changedAt };
  } catch {
    // Not JSON, so it is handled below.
  }
  // The first stored format was the bare text.
  return { value: { ...empty, text: stored }, changedAt: 0 };
}

/** The drafts of one kind, by id. */
export class Drafts<Value extends object> {
  readonly #entries = new Observable<ReadonlyMap<string, Entry<Value>>>(new Map());
  readonly subscribe = this.#entries.subscribe;

  constructor(
    private readonly prefix: string,
    private readonly empty: Value,
    private readonly isEmpty: (value: Value) => boolean,
  ) {
    const stored = namesUnder(prefix, 'sessionStorage').map(
      (id) => [id, parseEntry(readStored(prefix + id, 'sessionStorage') ?? '', empty)] as const,
    );
    this.#entries.set(new Map(stored.sort(([, a], [, b]) => a.changedAt - b.changedAt)));
    onLogout(() => this.#entries.set(new Map()));
    addEventListener('beforeunload', (event) => {
      if ([...this.#entries.get().values()].some(({ unsaved }) => unsaved)) event.preventDefault();
    });
  }

  get(id: string): Value {
    return this.#entries.get().get(id)?.value ?? this.empty;
  }

  all(): Value[] {
    return [...this.#entries.get().values()].map(({ value }) => value);
  }

  ids(): string[] {
    return [...this.#entries.get().keys()];
  }

  isUnsaved(id: string): boolean {
    return this.#entries.get().get(id)?.unsaved === true;
  }

  change(id: string, part: Partial<Value>): void {
    const entry = { value: { ...this.get(id), ...part }, changedAt: Date.now() };
    const entries = new Map(this.#entries.get());
    entries.delete(id);
    if (this.isEmpty(entry.value)) this.#store(id);
    else entries.set(id, { ...entry, unsaved: !this.#store(id, JSON.stringify(entry)) });
    for (const oldest of [...entries.keys()].slice(0, -DRAFTS_KEPT)) {
      entries.delete(oldest);
      this.#store(oldest);
      showNotice(`A tab keeps at most ${DRAFTS_KEPT} drafts, so its oldest one was discarded.`);
    }
    this.#entries.set(entries);
  }

  discard(id: string): void {
    this.change(id, this.empty);
  }

  /** Returns whether the browser has stored `json`. */
  #store(id: string, json?: string): boolean {
    const name = this.prefix + id;
    // An outdated copy must not remain: it could bring back a prompt that has been sent.
    writeStored(name, undefined, 'sessionStorage');
    if (json && json.length <= MAX_STORED_LENGTH) writeStored(name, json, 'sessionStorage');
    return readStored(name, 'sessionStorage') === json;
  }
}

export function useDraft<Value extends object>(
  drafts: Drafts<Value>,
  id: string,
): [draft: Value, unsaved: boolean] {
  return [useSyncExternalStore(drafts.subscribe, () => drafts.get(id)), drafts.isUnsaved(id)];
}
