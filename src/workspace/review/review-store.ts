// What Holdfast keeps for reviewing one worktree, in a directory of the workspace's: the list of
// checkpoints, their manifests, the objects that those name, and the comments. The field names are
// a stored format.
import { mkdirSync, readFileSync } from 'node:fs';
import { HoldfastError } from '../../protocol/errors.js';
import type { ReviewComment } from '../../protocol/review-methods.js';
import { syncSoon } from '../../store/append-file.js';
import { readIfPresent, writeAtomically } from '../../system/files.js';
import { hashOf } from '../../system/hash.js';

/** One file that may differ from the checkout that the checkpoints began with. */
export interface FileEntry {
  /** `MODE OID` in that checkout. Absent for a new file. */
  base?: string;
  /** `MODE OID` of the exact bytes. Absent if the file has been deleted. */
  exact?: string;
  /** `MODE OID` of what git would commit, after its filters. Diffs use this. */
  clean?: string;
  /** The permission bits, of which git knows only one. */
  permissions?: number;
}

/** By path, in the form that `Git.fields` returns. */
export type Manifest = Map<string, FileEntry>;

/** The worktree at one moment. */
export interface Snapshot {
  manifestId: string;
  baseCommit: string;
  head?: string;
  /** The full name of HEAD's branch, or `HEAD`. */
  ref?: string;
  mergeHead?: string;
  /** During a merge, the index's entries for its conflicts, as `git ls-files` gives them. */
  unmerged?: string[];
}

export interface Checkpoint {
  id: number;
  at: number;
  reason: 'turn_start' | 'turn_end' | 'revert' | 'review' | 'recovery';
  /** Absent if the checkpoint failed. */
  snapshot?: Snapshot;
  error?: string;
  turn?: { turnId: string; number: number; prompt: string };
  /** What the agent is told with this turn's prompt. */
  note?: string;
  revert?: RevertRecord;
  /** For a review: the hash of the call's idempotency key. */
  keyHash?: string;
}

export interface RevertRecord {
  targetId: number;
  /** The call's idempotency key, hashed, and the fingerprint of its params. */
  key?: { hash: string; fingerprint: string };
  movesBranch: boolean;
  /** Both are absent until the revert has ended. */
  result?: { files: string[]; fileCount: number };
  error?: string;
}

export interface ReviewState {
  /** Oldest first. */
  checkpoints: Checkpoint[];
  lastId: number;
  turnCount: number;
  workedMs: number;
  firstPrompt?: string;
  /** At least as much as the manifests and objects take. */
  bytes: number;
  /** What the agent has yet to be told. */
  notes: string[];
  comments: ReviewComment[];
}

const EMPTY: ReviewState = {
  ...{ checkpoints: [], lastId: 0, turnCount: 0, workedMs: 0 },
  ...{ bytes: 0, notes: [], comments: [] },
};

/** Only the latest few matter to an agent that has had no prompt in between. */
const MAX_NOTES = 4;

export class ReviewStore {
  readonly directory: string;

  constructor(workspace: { directory: string }, { id }: { id: string }) {
    this.directory = `${workspace.directory}/reviews/${id}`;
  }

  /** A git object directory, which also holds the index that checkpoints are compared with. */
  get objects(): string {
    return `${this.directory}/objects`;
  }

  get manifests(): string {
    return `${this.directory}/manifests`;
  }

  create(): void {
    for (const each of [this.objects, this.manifests])
      mkdirSync(each, { recursive: true, mode: 0o700 });
  }

  get state(): ReviewState {
    return this.read<ReviewState>('state') ?? EMPTY;
  }

  /** Reads and writes in one tick, so that no concurrent change is lost. */
  update(change: (state: ReviewState) => Partial<ReviewState>): ReviewState {
    const { state } = this;
    const next = { ...state, ...change(state) };
    this.write('state', next);
    return next;
  }

  /** The agent gets the text with its next prompt. */
  addNote(text: string): void {
    this.update(({ notes }) => ({ notes: [...notes, text].slice(-MAX_NOTES) }));
  }

  read<T>(name: string): T | undefined {
    const path = `${this.directory}/${name}`;
    const stored = readIfPresent(path);
    try {
      return stored && JSON.parse(stored.toString());
    } catch {
      throw new HoldfastError(
        'internal',
        `${path} is damaged. To start the worktree's checkpoints afresh, delete ${this.directory}.`,
      );
    }
  }

  write(name: string, value: unknown): void {
    this.#writeFile(`${this.directory}/${name}`, JSON.stringify(value));
  }

  readManifest(manifestId: string): Manifest {
    return new Map(JSON.parse(readFileSync(`${this.manifests}/${manifestId}`, 'utf8')));
  }

  writeManifest(manifest: Manifest): { manifestId: string; bytes: number } {
    const text = JSON.stringify([...manifest].sort(([a], [b]) => (a < b ? -1 : 1)));
    const manifestId = hashOf(text);
    this.#writeFile(`${this.manifests}/${manifestId}`, text);
    return { manifestId, bytes: text.length };
  }

  #writeFile(path: string, text: string): void {
    this.create();
    writeAtomically(path, text);
    syncSoon(path);
  }
}
