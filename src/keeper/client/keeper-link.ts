// The link to one child process in a keeper, for terminals and agents alike. It spawns the child or
// reattaches to it, reconnects when the connection drops, and reports when no keeper has it any more.
import { HoldfastError } from '../../protocol/errors.js';
import type { LostReason, Stream } from '../../protocol/session.js';
import { isForeignKeeper } from '../../store/keeper-home.js';
import { readProcessRecord, type ProcessRecord } from '../../store/process-record.js';
import { CorruptFile } from '../../store/records.js';
import { bootId, isAlive } from '../../system/process-identity.js';
import {
  KeeperRejection,
  type KeeperReply,
  type ChildCommand,
  type ChildReport,
  type KeeperKind,
  type Program,
} from '../wire.js';
import { KeeperDisconnected, type ChildListener, type KeeperConnection } from './connection.js';
import { KeeperUnreachable, type KeeperPool } from './pool.js';

export const RECONNECT_MS = 200;

export function keeperUnavailable(): HoldfastError {
  return new HoldfastError('unavailable', "The session's keeper is not answering. Try again.");
}

/** The component that the child belongs to. */
export interface ChildOwner {
  /** Runs `work`, and calls `retry` a little later if it throws. All callbacks but `onOutput` run in this. */
  runInBackground(work: () => unknown, retry: () => void): void;
  /** Checked before each attempt to reattach. False ends the attempts. */
  needsChild(): boolean;
  /** Treat any error in reading the process record as an empty record. */
  readonly damaged?: boolean;
  /**
   * No process record exists, so no keeper has claimed the spawn. Either forbid the spawn and return the
   * record that results, or start a spawn, return `undefined`, and call `recover` if it does not attach.
   */
  onNoRecord(): ProcessRecord | undefined;
  /** The keeper has reported the child's status. `attached` is still false for a connection's first report. */
  onReport(child: ChildReport): void;
  /** Follows each `onReport`, with `attached` true. */
  afterReport(): void;
  onOutput(stream: Stream, end: number): void;
  /** No keeper has the child, so `record` is final. If it holds no exit, `lostReason()` says why. */
  onGone(record: ProcessRecord, lostReason: () => LostReason): void;
}

type Keepers = Pick<KeeperPool, 'home' | 'spawn' | 'connect' | 'isConnectedTo' | 'removeSocket'>;

export class KeeperLink implements ChildListener {
  #keeper?: KeeperConnection;
  #attached = false;
  #unreachable = false;
  #disposed = false;

  constructor(
    /** `key` names the child to its keeper. `directory` holds its process record and its output. */
    private readonly child: { key: string; directory: string },
    private readonly keepers: Keepers,
    private readonly owner: ChildOwner,
  ) {}

  /** The keeper has reported on the current connection, and the owner has applied the report. */
  get attached(): boolean {
    return this.#attached;
  }

  /** Returns `undefined` if no spawn has been claimed. A damaged record reads as empty. */
  readRecord(): ProcessRecord | undefined {
    try {
      return readProcessRecord(this.child.directory);
    } catch (error) {
      if (error instanceof CorruptFile || this.owner.damaged) return {};
      throw error;
    }
  }

  /** If the keeper dies after claiming the spawn, this resolves unattached. Call `recover` then. */
  spawn(kind: KeeperKind, program: Program, keepBytes: number): Promise<void> {
    const { key: session, directory } = this.child;
    return this.keepers.spawn(kind, { session, directory, program, keepBytes }, (keeper) =>
      this.#listenTo(keeper),
    );
  }

  /** Rejects with `KeeperRejection`, or with `KeeperDisconnected` if the outcome is unknown. */
  request(command: ChildCommand): Promise<KeeperReply> {
    if (!this.#keeper) return Promise.reject(new KeeperDisconnected());
    return this.#keeper.request({ ...command, session: this.child.key });
  }

  /** Finds out what became of the child, and retries until it is attached or known to be gone. */
  recover(): void {
    this.#listenTo(undefined);
    this.#run(() => {
      const record = this.#needed() && (this.readRecord() ?? this.owner.onNoRecord());
      if (!record) return;
      const { keeper, exit } = record;
      const alive = keeper && !exit && (this.keepers.isConnectedTo(keeper.id) || isAlive(keeper));
      if (alive && !isForeignKeeper(keeper, this.keepers.home)) void this.#attach(keeper.id);
      else this.#reportGone();
    });
  }

  /** Calls `onGone` with the current record. An owner that could not finish in `onGone` calls this again. */
  reportGone(): void {
    this.#run(() => {
      if (this.#needed()) this.#reportGone();
    });
  }

  dispose(): void {
    this.#disposed = true;
    this.#listenTo(undefined);
  }

  onReport(child: ChildReport): void {
    this.#run(() => {
      this.owner.onReport(child);
      this.#attached = true;
      this.owner.afterReport();
    });
  }

  onOutput(stream: Stream, end: number): void {
    this.owner.onOutput(stream, end);
  }

  onExitOrDisconnect(): void {
    // Before it is attached, the pending spawn or attach fails and handles this.
    if (this.#attached) this.recover();
  }

  #needed(): boolean {
    return !this.#disposed && this.owner.needsChild();
  }

  #run(work: () => unknown): void {
    this.owner.runInBackground(work, () => this.recover());
  }

  #listenTo(keeper: KeeperConnection | undefined): void {
    this.#attached = false;
    this.#keeper?.listeners.delete(this.child.key);
    this.#keeper = this.#disposed ? undefined : keeper;
    this.#keeper?.listeners.set(this.child.key, this);
  }

  async #attach(keeperId: string): Promise<void> {
    try {
      this.#listenTo(await this.keepers.connect(keeperId));
      await this.request({ type: 'attach' });
    } catch (error) {
      this.#listenTo(undefined);
      this.#unreachable = error instanceof KeeperUnreachable;
      // A rejection means that the keeper has no such child.
      if (error instanceof KeeperRejection || this.#unreachable) this.reportGone();
      else setTimeout(() => this.recover(), RECONNECT_MS);
    }
  }

  #reportGone(): void {
    // Read it again: the keeper may have recorded the exit since the last read.
    const record = this.readRecord() ?? {};
    const { keeper } = record;
    this.owner.onGone(record, () => this.#lostReason(keeper));
    if (keeper && !this.keepers.isConnectedTo(keeper.id) && !isAlive(keeper))
      this.keepers.removeSocket(keeper.id);
  }

  #lostReason(keeper: ProcessRecord['keeper']): LostReason {
    if (!keeper) return 'state_corrupt';
    if (keeper.boot !== undefined && keeper.boot !== bootId()) return 'rebooted';
    if (isForeignKeeper(keeper, this.keepers.home)) return 'state_copied';
    if (!isAlive(keeper)) return 'keeper_died';
    return this.#unreachable ? 'keeper_unreachable' : 'state_corrupt';
  }
}
