// One agent process in its keeper: spawns it exactly once or reattaches to it, and sends it the outbox.
import { mkdirSync } from 'node:fs';
import { KeeperDisconnected } from '../../keeper/client/connection.js';
import { KeeperLink, RECONNECT_MS, type ChildOwner } from '../../keeper/client/keeper-link.js';
import type { ChildReport, Program } from '../../keeper/wire.js';
import type { Failure } from '../../protocol/agent.js';
import { codeOf, HoldfastError, messageOf } from '../../protocol/errors.js';
import type { LostReason, Stream } from '../../protocol/session.js';
import type { SessionServices } from '../../session/session-services.js';
import { LogReader } from '../../store/log-reader.js';
import type { ProcessRecord } from '../../store/process-record.js';
import { isDiskFull, isResourceShortage } from '../../system/files.js';
import type { Frame } from '../core/state.js';
import type { AgentStore } from '../core/store.js';
import { launchFailure } from './launch.js';

/**
 * Per stream. The keeper applies backpressure when half of this is
 * unread, so unread output is never evicted.
 */
const KEEP_BYTES = 80 << 20;
/** A hold keeps the keeper from evicting unread output. This is the longest timer that Node allows. */
const HOLD_MS = 2 ** 31 - 1;
/** The hold moves forward only after this much output, to save keeper requests. */
const RENEW_HOLD_BYTES = 4 << 20;

/** The keeper's stdin queue limit, which exceeds the largest prompt after escaping. */
const QUEUE_BYTES = 128 << 20;

/**
 * An agent that closed its stdin is probably exiting, and the exit is
 * the more useful failure to report.
 */
const EXIT_WAIT_MS = 2000;

const LOSS_CAUSES: Partial<Record<LostReason, string>> = {
  rebooted: 'the machine restarted',
  state_copied: 'this state directory is a copy of the one that it ran in',
  keeper_unreachable: "its keeper can't be reached",
  state_corrupt: 'its keeper has no record of it',
};

function endingOf({ child, exit }: ProcessRecord, lostReason: () => LostReason): Failure {
  if (exit) {
    const how = exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.exitCode}`;
    return { code: 'agent_exited', message: `The agent ${how}.` };
  }
  if (!child) return { code: 'agent_missing', message: 'The agent could not be started.' };
  const cause = LOSS_CAUSES[lostReason()] ?? 'its keeper died';
  return { code: 'agent_lost', message: `The agent was lost because ${cause}.` };
}

interface KeptAgentOwner {
  /** Returns the program to spawn. Throws a `HoldfastError` if the agent can't or must not be started. */
  plan(): Program;
  encode(frame: Frame): Uint8Array[];
  /** Called on new output, on reattaching to the keeper, and when `ending` is set. */
  onChange(): void;
  onDirectoryDeleted(): void;
}

export class KeptAgent implements ChildOwner {
  readonly directory: string;
  readonly logs: Record<Stream, LogReader>;
  pid?: number;
  /** The last operation that the keeper has acknowledged. */
  ackedOp = 0;
  /** Set once the process is finished or unusable. All of its output is stored by then. */
  ending?: Failure;
  readonly #link: KeeperLink;
  #sentOp = 0;
  #heldAt = 0;
  #disposed = false;

  constructor(
    private readonly store: Pick<
      AgentStore,
      'id' | 'directory' | 'state' | 'journal' | 'deleted' | 'runInBackground'
    >,
    keepers: SessionServices['keepers'],
    readonly run: number,
    private readonly owner: KeptAgentOwner,
  ) {
    this.directory = `${store.directory}/runs/${run}`;
    this.#link = new KeeperLink(
      { key: `${store.id}.${run}`, directory: this.directory },
      keepers,
      this,
    );
    const log = (stream: Stream): LogReader => new LogReader(this.directory, stream, KEEP_BYTES);
    this.logs = { stdout: log('stdout'), stderr: log('stderr') };
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    // Deferred, so that `onChange` does not run before the constructor has returned.
    queueMicrotask(() => this.#link.recover());
  }

  get attached(): boolean {
    return this.#link.attached;
  }

  get record(): ProcessRecord | undefined {
    return this.#link.readRecord();
  }

  /** Sends the outbox frames that have not been sent on the current keeper connection. */
  flush(): void {
    const { journal, state } = this.store;
    for (; this.attached && this.#sentOp < state.lastOp; this.#sentOp++) {
      const op = this.#sentOp + 1;
      const frame = journal.table('outbox').get(String(op));
      if (!frame) continue;
      let parts: Uint8Array[];
      try {
        parts = this.owner.encode(frame);
      } catch (error) {
        if (!(error instanceof HoldfastError)) throw error;
        // Since the spawn, the adapter has found that the agent is unsafe to
        // run. The frame is never sent.
        this.#end(launchFailure(error));
        continue;
      }
      this.#link
        .request({ type: 'write', op, parts, eof: !frame.message, queueLimit: QUEUE_BYTES })
        .then(
          () => (this.ackedOp = Math.max(this.ackedOp, op)),
          (error: unknown) => {
            if (codeOf(error) === 'queue_full') this.#failAsNotReading();
          },
        );
    }
  }

  /** Lets the keeper evict the output before `cursor`. */
  release(cursor: number): void {
    if (cursor - this.#heldAt < RENEW_HOLD_BYTES) return;
    this.#hold('stdout', (this.#heldAt = cursor), HOLD_MS);
  }

  onReport(child: ChildReport): void {
    this.pid = child.pid;
    this.logs.stdout.advanceTo(child.stdout);
    if (!this.attached) {
      this.#sentOp = this.ackedOp = child.lastOp;
      this.#hold('stdout', (this.#heldAt = this.store.state.consumed), HOLD_MS);
      // Nothing waits for stderr, so it must never cause backpressure.
      this.#hold('stderr', 0, 0);
      if (child.refusedOps.length > 0 && !child.inputClosed) this.#failAsNotReading();
    }
    if (child.inputClosed && this.store.state.runtime.value !== 'stopping')
      setTimeout(() => this.#failAsNotReading(), EXIT_WAIT_MS);
  }

  afterReport(): void {
    this.owner.onChange();
  }

  onOutput(stream: Stream, end: number): void {
    if (stream === 'stderr') return;
    this.logs.stdout.advanceTo(end);
    this.owner.onChange();
  }

  runInBackground(work: () => unknown, retry: () => void): void {
    this.store.runInBackground(work, retry);
  }

  needsChild(): boolean {
    if (this.ending) return false;
    if (!this.store.deleted) return true;
    this.owner.onDirectoryDeleted();
    return false;
  }

  onNoRecord(): undefined {
    void this.#spawn();
  }

  onGone(record: ProcessRecord, lostReason: () => LostReason): void {
    this.logs.stdout.refresh();
    this.#end(endingOf(record, lostReason));
  }

  dispose(): void {
    this.#disposed = true;
    this.#link.dispose();
  }

  #hold(stream: Stream, cursor: number, ms: number): void {
    // A hold fails only if the connection broke, and it is renewed on reattaching.
    this.#link.request({ type: 'hold', stream, cursor, ms }).catch(() => {});
  }

  #failAsNotReading(): void {
    this.#end({ code: 'protocol_error', message: 'The agent has stopped reading its stdin.' });
  }

  #end(failure: Failure): void {
    this.ending ??= failure;
    if (!this.#disposed) this.owner.onChange();
  }

  async #spawn(): Promise<void> {
    try {
      await this.#link.spawn('pipes', { ...this.owner.plan(), holdMs: HOLD_MS }, KEEP_BYTES);
    } catch (error) {
      const code = codeOf(error);
      if (
        code === 'shortage' ||
        code === 'storage_full' ||
        isResourceShortage(error) ||
        isDiskFull(error)
      )
        return void setTimeout(() => this.#link.recover(), RECONNECT_MS);
      // If a spawn from before a crash won the race, or the keeper
      // disconnected, the process record has the outcome.
      if (code !== 'already_spawned' && !(error instanceof KeeperDisconnected)) {
        const message = `The agent could not be started: ${messageOf(error)}.`;
        return this.#end(
          error instanceof HoldfastError
            ? launchFailure(error)
            : { code: 'agent_missing', message },
        );
      }
    }
    if (!this.attached) this.#link.recover();
  }
}
