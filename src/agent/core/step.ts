// A transaction on an agent session. Everything that follows from a call, a line of the
// agent's output or a deadline is collected in a step and stored as one journal entry, so
// a crash or a full disk never leaves half of it.
import type { EventDraft } from '../../protocol/session.js';
import type { ItemFiles } from '../../store/item-files.js';
import type { JournalEntry, RowChange } from '../../store/journal.js';
import { steadyNow } from '../../system/clock.js';
import type { PromptFiles } from '../turn/prompts.js';
import type { AgentContext } from './context.js';
import type { AgentState, AgentTables } from './state.js';
import { activeTurnIdOf } from './status.js';
import type { StoreView } from './store.js';

type AgentEntry = JournalEntry<AgentState, AgentTables>;

/** Runs steps on a session. See `Stepper`. */
export interface Steps {
  /** Stores `work` and everything that follows from it as one entry, and then acts on the new state. */
  run<T>(work: (step: Step) => T): T;
  /**
   * For work that no caller waits for. It is retried if it throws, and
   * dropped if the session is not active.
   */
  runOrRetry(work: (step: Step) => void): void;
}

/**
 * What a step works with. Items and prompts are too large for the journal,
 * and are written to files at once.
 */
export interface StepDeps {
  readonly agent: AgentContext;
  readonly items: ItemFiles;
  readonly prompts: PromptFiles;
}

export class Step {
  /** The stored state, without this step's changes. */
  readonly store: StoreView;
  readonly agent: AgentContext;
  readonly items: ItemFiles;
  readonly prompts: PromptFiles;
  /** By the steady clock. */
  readonly now = steadyNow();
  /** The state with this step's changes so far. */
  readonly state: Readonly<AgentState>;
  readonly events: EventDraft[] = [];
  /** The turn that emitted events are tagged with. */
  turnId?: string;
  /** The step tried to start the agent, but no process slot was free. */
  waitsForSlot = false;
  #set?: Partial<AgentState>;
  #rows?: RowChange<AgentTables>[];
  #receipts?: AgentEntry['receipts'];
  /** Copy-on-write copies of the tables that the step has changed. */
  readonly #tables = new Map<keyof AgentTables, Map<string, object>>();

  constructor({ agent, items, prompts }: StepDeps) {
    this.store = agent.store;
    this.agent = agent;
    this.items = items;
    this.prompts = prompts;
    this.state = { ...agent.store.state };
    this.turnId = activeTurnIdOf(this.state);
  }

  /** The journal entry to store, or `undefined` if nothing has changed. */
  get entry(): AgentEntry | undefined {
    if (this.events.length > 0) this.set({ updatedAt: this.now });
    const [set, rows, receipts] = [this.#set, this.#rows, this.#receipts];
    return (set ?? rows ?? receipts) && { set, rows, receipts };
  }

  set(changes: Partial<AgentState>): void {
    Object.assign(this.state, changes);
    Object.assign((this.#set ??= {}), changes);
  }

  table<Name extends keyof AgentTables>(name: Name): ReadonlyMap<string, AgentTables[Name]> {
    // `put` adds only rows of the table's own type to its copy.
    const copy = this.#tables.get(name) as Map<string, AgentTables[Name]> | undefined;
    return copy ?? this.store.journal.table(name);
  }

  /** Sets a row, or removes it if `value` is absent. */
  put<Name extends keyof AgentTables>(name: Name, key: string, value?: AgentTables[Name]): void {
    const copy = this.#tables.get(name) ?? new Map<string, object>(this.table(name));
    this.#tables.set(name, copy);
    if (value) copy.set(key, value);
    else copy.delete(key);
    // The value's type follows from the name, but the compiler loses that link in a tuple.
    (this.#rows ??= []).push([name, key, value] as RowChange<AgentTables>);
  }

  /** Removes the oldest removable rows until at most `maxRows` are left. */
  prune<Name extends keyof AgentTables>(
    name: Name,
    maxRows: number,
    isRemovable: (row: AgentTables[Name]) => boolean = () => true,
  ): void {
    for (const [key, row] of [...this.table(name)]) {
      if (this.table(name).size <= maxRows) return;
      if (isRemovable(row)) this.put(name, key);
    }
  }

  emit(draft: EventDraft): void {
    this.events.push({ ...draft, turnId: this.turnId });
  }

  addReceipt({ receipts }: Pick<AgentEntry, 'receipts'>): void {
    this.#receipts = receipts;
  }

  /** Issues an item id. `open` is the key of a text that later chunks may continue. */
  newItem(open?: string): string {
    this.set({ items: { count: this.state.items.count + 1, open } });
    return this.lastItem;
  }

  get lastItem(): string {
    return `item_${this.state.items.count}`;
  }
}
