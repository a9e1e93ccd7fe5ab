// One journal entry in the making. All that follows from a call, a line of the agent's or a deadline
// is worked out on this, and is then stored as one. So a crash or a full disk leaves no half of it.
import type { EventDraft } from '../../protocol/session.js';
import type { JournalEntry, RowChange } from '../../store/journal.js';
import { steadyNow } from '../../system/clock.js';
import type { AgentSession } from '../agent-session.js';
import type { AgentState, AgentTables } from './state.js';

type AgentEntry = JournalEntry<AgentState, AgentTables>;

export class Step {
  /** By the steady clock. */
  readonly now = steadyNow();
  readonly state: Readonly<AgentState>;
  readonly events: EventDraft[] = [];
  /** The turn that its events belong to. */
  turnId?: string;
  /** It wanted to start the agent, and the node had no room. */
  waitsForSlot = false;
  #set?: Partial<AgentState>;
  #rows?: RowChange<AgentTables>[];
  #receipts?: AgentEntry['receipts'];
  /** Copies of the tables that it has changed. */
  readonly #tables = new Map<keyof AgentTables, Map<string, object>>();

  constructor(readonly session: AgentSession) {
    this.state = { ...session.stored };
    this.turnId = session.activeTurnId;
  }

  /** Absent if nothing has changed. */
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
    // Only rows of that table's type go into its copy.
    const copy = this.#tables.get(name) as Map<string, AgentTables[Name]> | undefined;
    return copy ?? this.session.journal.table(name);
  }

  /** Without a value, the row is removed. */
  put<Name extends keyof AgentTables>(name: Name, key: string, value?: AgentTables[Name]): void {
    const copy = this.#tables.get(name) ?? new Map<string, object>(this.table(name));
    this.#tables.set(name, copy);
    if (value) copy.set(key, value);
    else copy.delete(key);
    // The value's type follows from the name, which the compiler loses in a tuple.
    (this.#rows ??= []).push([name, key, value] as RowChange<AgentTables>);
  }

  /** Removes the oldest rows that `isOver`, until at most `kept` rows are left. */
  prune<Name extends keyof AgentTables>(
    name: Name,
    kept: number,
    isOver: (row: AgentTables[Name]) => boolean = () => true,
  ): void {
    for (const [key, row] of [...this.table(name)]) {
      if (this.table(name).size <= kept) return;
      if (isOver(row)) this.put(name, key);
    }
  }

  emit(draft: EventDraft): void {
    this.events.push({ ...draft, turnId: this.turnId });
  }

  addReceipt({ receipts }: Pick<AgentEntry, 'receipts'>): void {
    this.#receipts = receipts;
  }

  /** `open` names a text that later chunks may go on with. */
  newItem(open?: string): string {
    this.set({ items: { count: this.state.items.count + 1, open } });
    return this.lastItem;
  }

  get lastItem(): string {
    return `item_${this.state.items.count}`;
  }
}
