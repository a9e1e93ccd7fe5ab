// A session's journal: its events, its command receipts, and the state that rebuilds its actor.
//
// It is a series of files, `journal.<index>.<first seq>`. Each opens with a checkpoint, so recovery
// reads only the last one, and the oldest can be dropped.
import { readdirSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import type { SessionEvent } from '../protocol/session.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { AppendFile, syncSoon } from './append-file.js';
import { decodeRecords, encodeRecord } from './records.js';

export const MAX_RECEIPTS = 4096;

export interface JournalLimits {
  /** What a file takes after its checkpoint before the next is begun. */
  fileBytes: number;
  /** Past either of these, the oldest file goes. The last two always stay. */
  files: number;
  bytes?: number;
  /** The events of the last two files stay in memory, and those of the older one that was last read. */
  cached?: boolean;
}

const BOUNDS: JournalLimits = { fileBytes: 2 << 20, files: 8 };

/** Followers are rarely further behind, so they cost no reading. */
const EVENTS_IN_MEMORY = 16;

const NO_ROWS: unknown = new Map();

/** Proof that a command with an idempotency key was taken. */
export interface Receipt {
  fingerprint: string;
  /** The keeper operation that carries it out. The receipt is void if the keeper did not. */
  op?: number;
  /** Where its wait looks from. */
  cursor?: number;
  acceptedBytes?: number;
  operationId?: string;
  commandId?: string;
  monitorId?: string;
  turnId?: string;
  messageId?: string;
  extensionId?: string;
  revision?: number;
}

/** What a repeated call is answered from. */
export type EffectResult = Omit<Receipt, 'fingerprint'>;

/** State that grows and changes a row at a time. Its tables keep their rows in order of arrival. */
export type Tables = Record<string, object>;

/** A row without a value is removed. */
export type RowChange<T extends Tables> = {
  [Name in keyof T]: [table: Name, key: string, value?: T[Name]];
}[keyof T];

/** One record. All of it is stored, or none. */
export interface JournalEntry<State, T extends Tables = Tables> {
  set?: Partial<State>;
  rows?: RowChange<T>[];
  events?: SessionEvent[];
  receipts?: [key: string, receipt: Receipt][];
  /** Keys whose receipts are withdrawn. */
  voided?: string[];
}

interface JournalFile {
  index: number;
  firstSeq: number;
  /** Once it is complete, and has been looked at. */
  bytes?: number;
}

function listFiles(directory: string): JournalFile[] {
  return readdirSync(directory)
    .flatMap((name) => {
      const [, index, firstSeq] = /^journal\.(\d+)\.(\d+)$/.exec(name) ?? [];
      return index ? [{ index: Number(index), firstSeq: Number(firstSeq) }] : [];
    })
    .sort((a, b) => a.index - b.index);
}

export function hasJournal(directory: string): boolean {
  return listFiles(directory).length > 0;
}

export class Journal<State extends object, T extends Tables = Tables> {
  readonly receipts = new Map<string, Receipt>();
  lastSeq = 0;
  /** How many entries it has taken since it was opened. */
  appends = 0;
  readonly #tables = new Map<PropertyKey, Map<string, object>>();
  #files: JournalFile[] = [];
  #current?: AppendFile;
  #appended = 0;
  #recent: SessionEvent[] = [];
  #lastRead?: { file: JournalFile; events: SessionEvent[] };

  /** Without a directory nothing is stored. That serves a session whose journal must be left alone. */
  constructor(
    readonly state: State,
    private readonly directory?: string,
    private readonly bounds: JournalLimits = BOUNDS,
  ) {}

  static create<State extends object, T extends Tables = Tables>(
    directory: string,
    state: State,
    first: Pick<JournalEntry<State, T>, 'events' | 'rows'>,
    bounds?: JournalLimits,
  ): Journal<State, T> {
    const journal = new Journal<State, T>(state, directory, bounds);
    journal.#apply({ rows: first.rows });
    journal.#beginFile(first.events ?? []);
    journal.#apply({ events: first.events });
    return journal;
  }

  /** Gives `undefined` if there is no journal. Cuts off a torn last record; throws on damage. */
  static open<State extends object, T extends Tables = Tables>(
    directory: string,
    bounds?: JournalLimits,
  ): Journal<State, T> | undefined {
    const files = listFiles(directory);
    const last = files.at(-1);
    if (!last) return undefined;
    // The checkpoint, which is always there, fills in the state.
    const journal = new Journal<State, T>({} as State, directory, bounds);
    const path = journal.#path(last);
    const bytes = readFileSync(path);
    const { records, length } = decodeRecords<JournalEntry<State, T>>(bytes, path);
    if (length < bytes.length) truncateSync(path, length);
    journal.#files = files;
    journal.#current = new AppendFile(path, { exists: true, size: length });
    journal.#appended = length - bytes.readUInt32BE(0);
    journal.lastSeq = last.firstSeq - 1;
    for (const entry of records) journal.#apply(entry);
    return journal;
  }

  /** The oldest event that is still kept. */
  get firstSeq(): number {
    return this.#files[0]?.firstSeq ?? this.lastSeq + 1;
  }

  table<Name extends keyof T>(name: Name): ReadonlyMap<string, T[Name]> {
    // Only changes of that table's type go into it.
    return (this.#tables.get(name) ?? NO_ROWS) as ReadonlyMap<string, T[Name]>;
  }

  /** Returns once the operating system has the entry. If it throws, nothing has changed. */
  append(entry: JournalEntry<State, T>): void {
    const full = this.#appended >= this.bounds.fileBytes;
    if (this.#current && (full || !this.#current.intact)) this.#beginFile([]);
    const record = encodeRecord(entry);
    this.#current?.writeAll(record);
    if (this.#current) this.#appended += record.length;
    this.appends++;
    this.#apply(entry);
  }

  /** Stores nothing from now on, since its directory is gone. */
  detach(): void {
    this.#current = undefined;
  }

  /** Puts `events` in the place of all from `firstSeq` on, and stores `set` with them. */
  rewrite(firstSeq: number, events: SessionEvent[], set: Partial<State>): void {
    this.#beginFile(events, firstSeq, set);
    const replaced = this.#files.slice(0, -1).filter((file) => file.firstSeq >= firstSeq);
    for (const file of replaced) rmSync(this.#path(file), { force: true });
    this.#files = this.#files.filter((file) => !replaced.includes(file));
    this.#recent = [];
    this.#lastRead = undefined;
    this.lastSeq = firstSeq - 1;
    this.#apply({ set, events });
  }

  /** The next events after `after` that are kept, from one file at a time. */
  readEvents(after: number, limit: number): SessionEvent[] {
    const next = Math.max(after + 1, this.firstSeq);
    if (next > this.lastSeq) return [];
    const file = this.#files.findLast(({ firstSeq }) => firstSeq <= next);
    const inMemory = next >= (this.#recent[0]?.seq ?? Infinity);
    const events = inMemory || !file ? this.#recent : this.#eventsIn(file);
    const from = next - (events[0]?.seq ?? next);
    // A rewrite can begin past the end of what there was.
    const later = from >= events.length && this.#files.find(({ firstSeq }) => firstSeq > next);
    return later ? this.readEvents(later.firstSeq - 1, limit) : events.slice(from, from + limit);
  }

  /** The events before `before` that are kept, newest first. */
  *eventsBefore(before: number): Generator<SessionEvent, void> {
    for (let seq = Math.min(before - 1, this.lastSeq); seq >= this.firstSeq;) {
      const file = this.#files.findLast(({ firstSeq }) => firstSeq <= seq);
      const inMemory = seq >= (this.#recent[0]?.seq ?? Infinity);
      const events = inMemory || !file ? this.#recent : this.#eventsIn(file);
      const first = events[0]?.seq ?? Infinity;
      if (first > seq) return;
      for (; seq >= first; seq--) {
        const event = events[seq - first];
        if (event) yield event;
      }
    }
  }

  #eventsIn(file: JournalFile): SessionEvent[] {
    if (this.#lastRead?.file === file) return this.#lastRead.events;
    const path = this.#path(file);
    const { records } = decodeRecords<JournalEntry<State>>(
      readIfPresent(path) ?? Buffer.of(),
      path,
    );
    const replacedFrom = this.#files[this.#files.indexOf(file) + 1]?.firstSeq ?? Infinity;
    const events = records
      .flatMap((record) => record.events ?? [])
      .filter(({ seq }) => seq < replacedFrom);
    if (this.bounds.cached && file !== this.#files.at(-1)) this.#lastRead = { file, events };
    return events;
  }

  #apply({ set, rows, events, receipts, voided }: JournalEntry<State, T>): void {
    Object.assign(this.state, set);
    for (const [name, key, value] of rows ?? []) {
      const table = this.#tables.get(name) ?? new Map();
      this.#tables.set(name, table);
      if (value) table.set(key, value);
      else table.delete(key);
    }
    if (events?.length) {
      if (this.bounds.cached) for (const event of events) this.#recent.push(event);
      else this.#recent = [...this.#recent, ...events].slice(-EVENTS_IN_MEMORY);
      this.lastSeq += events.length;
    }
    for (const key of voided ?? []) this.receipts.delete(key);
    for (const [key, receipt] of receipts ?? []) this.receipts.set(key, receipt);
    if (this.receipts.size <= MAX_RECEIPTS) return;
    for (const oldest of this.receipts.keys()) {
      if (this.receipts.delete(oldest) && this.receipts.size === MAX_RECEIPTS) break;
    }
  }

  #beginFile(events: SessionEvent[], firstSeq = this.lastSeq + 1, change?: Partial<State>): void {
    const file = { index: (this.#files.at(-1)?.index ?? 0) + 1, firstSeq };
    const path = this.#path(file);
    const rows = [...this.#tables].flatMap(([name, table]) =>
      [...table].map((row) => [name, ...row]),
    );
    const checkpoint = {
      set: { ...this.state, ...change },
      rows,
      receipts: [...this.receipts],
      events,
    };
    // A file that a power cut left empty would hide the good one before it.
    const record = encodeRecord(checkpoint);
    writeAtomically(path, record, { flush: file.index > 1 });
    syncSoon(path);
    this.#current = new AppendFile(path, { exists: true, size: record.length });
    this.#appended = 0;
    const keptFrom = this.#files.at(-1)?.firstSeq ?? 0;
    if (this.bounds.cached) this.#recent = this.#recent.filter(({ seq }) => seq >= keptFrom);
    this.#files.push(file);
    for (const old of this.#files.splice(0, this.#excessFiles()))
      rmSync(this.#path(old), { force: true });
  }

  #excessFiles(): number {
    const { files, bytes: limit } = this.bounds;
    const complete = limit === undefined ? [] : this.#files.slice(0, -1);
    let bytes = 0;
    // One record can make a file far larger than `fileBytes`.
    const tooOld = complete.findLastIndex(
      (file) =>
        (bytes += file.bytes ??= statSync(this.#path(file), { throwIfNoEntry: false })?.size ?? 0) >
        (limit ?? 0),
    );
    return Math.max(this.#files.length - files, Math.min(tooOld + 1, this.#files.length - 2));
  }

  #path({ index, firstSeq }: JournalFile): string {
    return `${this.directory}/journal.${index}.${firstSeq}`;
  }
}
