// Opens a workspace's journal, and rebuilds a damaged one. A worktree holds work that exists
// nowhere else, so the list of worktrees is stored twice: in the journal, and in a small backup
// file next to it.
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { codeOf, messageOf } from '../protocol/errors.js';
import { syncSoon } from '../store/append-file.js';
import { hasJournal, Journal, type RowChange } from '../store/journal.js';
import { CorruptFile, decodeRecords, encodeRecord, salvageRecords } from '../store/records.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { hashOf } from '../system/hash.js';
import type {
  WorkspaceEntry,
  WorkspaceJournal,
  WorkspaceState,
  WorkspaceTables,
  WorktreeRecord,
} from './records.js';
import { pathExists } from './path-exists.js';

export const WORKSPACE_FORMAT = 1;
export const JOURNAL_BOUNDS = { fileBytes: 1 << 20, files: 2 };

/** The field names are a stored format. */
interface Backup {
  state: WorkspaceState;
  worktrees: WorktreeRecord[];
}

export interface OpenedJournal {
  /** If `damage` is set, an in-memory journal of what could be read. */
  journal: WorkspaceJournal;
  damage?: string;
}

/** Returns the names of the journal's files, oldest first. */
function journalFiles(directory: string): string[] {
  const indexOf = (name: string): number => Number(name.split('.')[1]);
  return readdirSync(directory)
    .filter((name) => /^journal\.\d+\.\d+$/.test(name))
    .sort((a, b) => indexOf(a) - indexOf(b));
}

export function writeBackup(directory: string, journal: WorkspaceJournal): void {
  const worktrees = [...journal.table('worktrees').values()].filter(
    ({ value }) => value === 'ready',
  );
  const [path, bytes] = [
    `${directory}/worktrees`,
    encodeRecord({ state: journal.state, worktrees }),
  ];
  if (readIfPresent(path)?.equals(bytes)) return;
  writeAtomically(path, bytes);
  syncSoon(path);
}

function readBackup(directory: string): Backup | undefined {
  return salvageRecords<Backup>(readIfPresent(`${directory}/worktrees`) ?? Buffer.alloc(0))[0];
}

/**
 * Returns rows that mark as ready the worktrees whose last records the journal has lost. Otherwise
 * they would be discarded as unfinished.
 */
function lostRows(
  journal: WorkspaceJournal,
  backup: Backup | undefined,
  isTorn: boolean,
): RowChange<WorkspaceTables>[] {
  const known = journal.table('worktrees');
  // A worktree that the journal does not know counts as still being prepared.
  const isUnsettled = ({ id }: WorktreeRecord): boolean =>
    (known.get(id)?.value ?? 'preparing') === 'preparing';
  return [...(isTorn ? known.values() : []), ...(backup?.worktrees ?? [])]
    .filter((record) => isUnsettled(record) && pathExists(record.path))
    .map((record) => ['worktrees', record.id, { ...record, value: 'ready' }]);
}

/** Reads whatever is still readable into an in-memory journal. Changes no file. */
function salvage(directory: string, id: string): WorkspaceJournal {
  const blank = { format: WORKSPACE_FORMAT, displayName: id, path: '', createdAt: 0 };
  const journal: WorkspaceJournal = new Journal(blank);
  try {
    const backup = readBackup(directory);
    journal.append({ set: backup?.state });
    for (const name of journalFiles(directory))
      for (const entry of salvageRecords<WorkspaceEntry>(readFileSync(`${directory}/${name}`)))
        journal.append(entry);
    journal.append({ rows: lostRows(journal, backup, true) });
  } catch (error) {
    // The files can't be read at all. The caller already reports that as damage.
    if (!codeOf(error)) throw error;
  }
  return journal;
}

/**
 * Returns the journal's damage, or the name of its last file if that has a torn end. Changes no
 * file.
 */
function checkJournal(directory: string): { damage?: string; tornFile?: string } {
  try {
    const last = journalFiles(directory).at(-1);
    if (!last) {
      const wasCreated = ['worktrees', 'packages'].some((name) =>
        existsSync(`${directory}/${name}`),
      );
      return wasCreated ? { damage: `${directory} has lost its journal` } : {};
    }
    const bytes = readFileSync(`${directory}/${last}`);
    const { records, length } = decodeRecords<WorkspaceEntry>(bytes, `${directory}/${last}`);
    const format = records[0]?.set?.format;
    if (format !== WORKSPACE_FORMAT)
      throw new CorruptFile(
        `${directory} has format ${format}; this version reads ${WORKSPACE_FORMAT}`,
      );
    return length < bytes.length ? { tornFile: last } : {};
  } catch (error) {
    return { damage: messageOf(error) };
  }
}

/** Returns `undefined` if the workspace's creation was interrupted. */
export function openJournal(directory: string, id: string): OpenedJournal | undefined {
  const { damage, tornFile } = checkJournal(directory);
  if (damage) return { journal: salvage(directory, id), damage };
  if (!hasJournal(directory)) return void rmSync(directory, { recursive: true, force: true });
  try {
    // Bad bytes at the end look like a torn write, and opening the journal truncates them. Keep a
    // copy.
    if (tornFile) copyFileSync(`${directory}/${tornFile}`, `${directory}/torn`);
    const journal = Journal.open<WorkspaceState, WorkspaceTables>(directory, JOURNAL_BOUNDS);
    if (!journal) return undefined;
    const rows = lostRows(journal, readBackup(directory), tornFile !== undefined);
    if (rows.length > 0) journal.append({ rows });
    return { journal };
  } catch (error) {
    return { journal: salvage(directory, id), damage: messageOf(error) };
  }
}

/**
 * Starts a new journal from what was salvaged. Returns the directory in which the damaged files are
 * saved.
 */
export function rebuildJournal(directory: string, salvaged: WorkspaceJournal): string {
  const names = journalFiles(directory);
  const contents = Buffer.concat(names.map((name) => readFileSync(`${directory}/${name}`)));
  const savedIn = `${directory}/damaged-${hashOf(contents).slice(0, 8)}`;
  mkdirSync(savedIn, { recursive: true, mode: 0o700 });
  for (const name of names) copyFileSync(`${directory}/${name}`, `${savedIn}/${name}`);
  // A lost record may refer to a package, so save those that would now be deleted as unused.
  const used = new Set([...salvaged.table('packages').values()].map((each) => each.packageDigest));
  if (existsSync(`${directory}/packages`))
    for (const digest of readdirSync(`${directory}/packages`).filter((each) => !used.has(each)))
      renameSync(`${directory}/packages/${digest}`, `${savedIn}/${digest}`);

  const rows = (['worktrees', 'packages', 'settings'] as const).flatMap((table) =>
    [...salvaged.table(table)].map((row) => [table, ...row]),
  );
  // Only a journal's last file is read, so writing this file switches over atomically.
  const next = `${directory}/journal.${Number(names.at(-1)?.split('.')[1] ?? 0) + 1}.1`;
  const checkpoint = { set: salvaged.state, rows, receipts: [...salvaged.receipts] };
  writeAtomically(next, encodeRecord(checkpoint), { flush: true });
  syncSoon(next);
  return savedIn;
}

export interface DamagedWorkspace {
  workspaceId: string;
  owner: string;
  displayName: string;
  damage: string;
  /** The directories of the worktrees that could be salvaged from the record. */
  worktrees: string[];
}

/**
 * Lists the damaged workspaces for `doctor`, without a supervisor and without changing any file.
 * `parent` is the layout's `workspaces` directory.
 */
export function damagedWorkspaces(parent: string): DamagedWorkspace[] {
  return storedWorkspaces(parent).flatMap(({ id, owner, directory }) => {
    const { damage } = checkJournal(directory);
    if (!damage) return [];
    const journal = salvage(directory, id);
    const worktrees = [...journal.table('worktrees').values()].map(({ path }) => path);
    const { displayName } = journal.state;
    return { workspaceId: id, owner, displayName, damage, worktrees: worktrees.filter(pathExists) };
  });
}

export function storedWorkspaces(
  parent: string,
): { id: string; owner: string; directory: string }[] {
  return (existsSync(parent) ? readdirSync(parent) : []).flatMap((name) => {
    const [, id, owner] = /^(ws_[0-9a-f]{32})\.([\w-]+)$/.exec(name) ?? [];
    return id && owner ? { id, owner, directory: `${parent}/${name}` } : [];
  });
}
