// A session's journal: its events, its command receipts, and the state that rebuilds its actor.
//
// The journal is a series of files named `journal.<index>.<first seq>`. Each starts with a
// checkpoint, so recovery reads only the last file, and the oldest files can be deleted.
import { readdirSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import type { SessionEvent } from '../protocol/session.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { AppendFile, syncSoon } from './append-file.js';
import { decodeRecords, encodeRecord } from './records.js';

export const MAX_RECEIPTS = 4096;

export interface JournalLimits {
  /** A new file starts once this many bytes follow the checkpoint. */
  fileBytes: number;
  /** The oldest file is deleted beyond `files` or `bytes`. The last two files are always kept. */
  files: number;
  bytes?: number;
  /** Cache the events of the last two files, and of the older file that was read most recently. */
  cached?: boolean;
}

const DEFAULT_LIMITS: JournalLimits = { fileBytes: 2 << 20, files: 8 };

/** Subscribers are rarely further behind than this, so serving them needs no disk read. */
const EVENTS_IN_MEMORY = 16;

const NO_ROWS: unknown = new Map();

/** Proof that a command with an idempotency key was accepted. */
export interface Receipt {
  fingerprint: string;
  /** The keeper operation that executes the command. The receipt is void if it never ran. */
  op?: number;
  /** The output cursor from which the command's wait searches. */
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

/** The data from which the reply to a repeated call is built. */
export type EffectResult = Omit<Receipt, 'fingerprint'>;

/** State that changes one row at a time. Each table keeps its rows in insertion order. */
export type Tables = Record<string, object>;

/** A row without a value is removed. */
export type RowChange<T extends Tables> = {
  [Name in keyof T]: [table: Name, key: string, value?: T[Name]];
}[keyof T];

/** One journal record, stored atomically. */
export interface JournalEntry<State, T extends Tables = Tables> {
  set?: Partial<State>;
  rows?: RowChange<T>[];
  events?: SessionEvent[];
  receipts?: [key: string, receipt: Receipt][];
  /** The idempotency keys whose receipts are withdrawn. */
  voided?: string[];
}

interface JournalFile {
  index: number;
  firstSeq: number;
  /** The file's size, cached once the file is complete. */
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
  /** The number of entries appended since the journal was opened. */
  appends = 0;
  readonly #tables = new Map<PropertyKey, Map<string, object>>();
  #files: JournalFile[] = [];
  #current?: AppendFile;
  #bytesSinceCheckpoint = 0;
  #recent: SessionEvent[] = [];
  #lastRead?: { file: JournalFile; events: SessionEvent[] };

  /**
   * Without a directory the journal is in-memory only, for a session whose files must not change.
   */
  constructor(
    readonly state: State,
    private readonly directory?: string,
    private readonly limits: JournalLimits = DEFAULT_LIMITS,
  ) {}

  static create<State extends object, T extends Tables = Tables>(
    directory: string,
    state: State,
    first: Pick<JournalEntry<State, T>, 'events' | 'rows'>,
    limits?: JournalLimits,
  ): Journal<State, T> {
    const journal = new Journal<State, T>(state, directory, limits);
    journal.#apply({ rows: first.rows });
    journal.#startFile(first.events ?? []);
    journal.#apply({ events: first.events });
    return journal;
  }

  /**
   * Returns `undefined` if there is no journal. Truncates a torn last record; throws on corruption.
   */
  static open<State extends object, T extends Tables = Tables>(
    directory: string,
    limits?: JournalLimits,
  ): Journal<State, T> | undefined {
    const files = listFiles(directory);
    const last = files.at(-1);
    if (!last) return undefined;
    // The first record is always a checkpoint, which fills in the state.
    const journal = new Journal<State, T>({} as State, directory, limits);
    const path = journal.#path(last);
    const bytes = readFileSync(path);
    const { records, length } = decodeRecords<JournalEntry<State, T>>(bytes, path);
    if (length < bytes.length) truncateSync(path, length);
    journal.#files = files;
    journal.#current = new AppendFile(path, { exists: true, size: length });
    journal.#bytesSinceCheckpoint = length - bytes.readUInt32BE(0);
    journal.lastSeq = last.firstSeq - 1;
    for (const entry of records) journal.#apply(entry);
    return journal;
  }

  /** The `seq` of the oldest retained event. */
  get firstSeq(): number {
    return this.#files[0]?.firstSeq ?? this.lastSeq + 1;
  }

  table<Name extends keyof T>(name: Name): ReadonlyMap<string, T[Name]> {
    // `RowChange` ensures that a table holds only rows of its own type.
    return (this.#tables.get(name) ?? NO_ROWS) as ReadonlyMap<string, T[Name]>;
  }

  /** Returns once the entry is written, before the fsync. If this throws, nothing has changed. */
  append(entry: JournalEntry<State, T>): void {
    const full = this.#bytesSinceCheckpoint >= this.limits.fileBytes;
    if (this.#current && (full || !this.#current.intact)) this.#startFile([]);
    const record = encodeRecord(entry);
    this.#current?.writeAll(record);
    if (this.#current) this.#bytesSinceCheckpoint += record.length;
    this.appends++;
    this.#apply(entry);
  }

  /** Stops writing to disk. For a session whose directory has been deleted. */
  detach(): void {
    this.#current = undefined;
  }

  /** Replaces all events from `firstSeq` on with `events`, and applies `set` in the same record. */
  rewrite(firstSeq: number, events: SessionEvent[], set: Partial<State>): void {
    this.#startFile(events, firstSeq, set);
    const replaced = this.#files.slice(0, -1).filter((file) => file.firstSeq >= firstSeq);
    for (const file of replaced) rmSync(this.#path(file), { force: true });
    this.#files = this.#files.filter((file) => !replaced.includes(file));
    this.#recent = [];
    this.#lastRead = undefined;
    this.lastSeq = firstSeq - 1;
    this.#apply({ set, events });
  }

  /** Returns up to `limit` retained events after `after`, from at most one file. */
  readEvents(after: number, limit: number): SessionEvent[] {
    const next = Math.max(after + 1, this.firstSeq);
    if (next > this.lastSeq) return [];
    const file = this.#files.findLast(({ firstSeq }) => firstSeq <= next);
    const inMemory = next >= (this.#recent[0]?.seq ?? Infinity);
    const events = inMemory || !file ? this.#recent : this.#eventsIn(file);
    const from = next - (events[0]?.seq ?? next);
    // A rewrite can leave a gap in the sequence numbers. Skip to the next file.
    const later = from >= events.length && this.#files.find(({ firstSeq }) => firstSeq > next);
    return later ? this.readEvents(later.firstSeq - 1, limit) : events.slice(from, from + limit);
  }

  /** Yields the retained events before `before`, newest first. */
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
    if (this.limits.cached && file !== this.#files.at(-1)) this.#lastRead = { file, events };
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
      if (this.limits.cached) for (const event of events) this.#recent.push(event);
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

  #startFile(events: SessionEvent[], firstSeq = this.lastSeq + 1, change?: Partial<State>): void {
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
    // Later files are flushed first: one left empty by a power cut would hide its predecessor.
    const record = encodeRecord(checkpoint);
    writeAtomically(path, record, { flush: file.index > 1 });
    syncSoon(path);
    this.#current = new AppendFile(path, { exists: true, size: record.length });
    this.#bytesSinceCheckpoint = 0;
    const keptFrom = this.#files.at(-1)?.firstSeq ?? 0;
    if (this.limits.cached) this.#recent = this.#recent.filter(({ seq }) => seq >= keptFrom);
    this.#files.push(file);
    for (const old of this.#files.splice(0, this.#excessFiles()))
      rmSync(this.#path(old), { force: true });
  }

  #excessFiles(): number {
    const { files, bytes: limit } = this.limits;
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
