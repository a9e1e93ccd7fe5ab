// One agent process in its keeper: spawns it exactly once or reattaches to it, and sends it the outbox.
import { mkdirSync } from 'node:fs';
import { KeeperDisconnected } from '../../keeper/client/connection.js';
import { KeeperLink, RECONNECT_MS, type ChildOwner } from '../../keeper/client/keeper-link.js';
import type { ChildReport } from '../../keeper/wire.js';
import type { Failure } from '../../protocol/agent.js';
import { codeOf, HoldfastError, messageOf } from '../../protocol/errors.js';
import type { LostReason, Stream } from '../../protocol/session.js';
import { LogReader } from '../../store/log-reader.js';
import type { ProcessRecord } from '../../store/process-record.js';
import { isDiskFull, isResourceShortage } from '../../system/files.js';
import { encodeFrame } from '../acp/frames.js';
import type { AgentSession } from '../agent-session.js';
import { launchFailure, planAgent } from './launch.js';

/**
 * Per stream. The keeper applies backpressure when half of this is unread, so unread output is never
 * evicted.
 */
const KEEP_BYTES = 80 << 20;
const HOLD_MS = 2 ** 31 - 1;
const RENEW_HOLD_BYTES = 4 << 20;

/** The keeper's stdin queue limit, which exceeds the largest prompt after escaping. */
const QUEUE_BYTES = 128 << 20;

/**
 * An agent that closed its stdin is probably exiting, and the exit is the more useful failure to
 * report.
 */
const EXIT_WAIT_MS = 2000;

const CAUSES: Partial<Record<LostReason, string>> = {
  rebooted: 'the machine restarted',
  state_copied: 'it ran in the state directory of which this is a copy',
  keeper_unreachable: "its keeper can't be reached",
  state_corrupt: 'its keeper has no record of it',
};

function endingOf({ child, exit }: ProcessRecord, lostReason: () => LostReason): Failure {
  if (exit) {
    const how = exit.signal
      ? `was killed by ${exit.signal}`
      : `exited with status ${exit.exitCode}`;
    return { code: 'agent_exited', message: `The agent ${how}.` };
  }
  if (!child) return { code: 'agent_missing', message: 'The agent could not be started.' };
  const cause = CAUSES[lostReason()] ?? 'its keeper died';
  return { code: 'agent_lost', message: `The agent was lost, since ${cause}.` };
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

  /** `onChange` is called on new output, on reattaching to the keeper, and when `ending` is set. */
  constructor(
    private readonly session: AgentSession,
    readonly run: number,
    private readonly onChange: () => void,
  ) {
    this.directory = `${session.directory}/runs/${run}`;
    this.#link = new KeeperLink(
      { key: `${session.id}.${run}`, directory: this.directory },
      session.host.keepers,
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
    const { journal, stored } = this.session;
    for (; this.attached && this.#sentOp < stored.lastOp; this.#sentOp++) {
      const op = this.#sentOp + 1;
      const frame = journal.table('outbox').get(String(op));
      if (!frame) continue;
      let parts: Uint8Array[];
      try {
        parts = encodeFrame(this.session, frame);
      } catch (error) {
        if (!(error instanceof HoldfastError)) throw error;
        // Since the spawn, the adapter has found that the agent is unsafe to run. The frame is never
        // sent.
        this.#end(launchFailure(error));
        continue;
      }
      this.#link
        .request({ type: 'write', op, parts, eof: !frame.message, queueLimit: QUEUE_BYTES })
        .then(
          () => (this.ackedOp = Math.max(this.ackedOp, op)),
          (error: unknown) => codeOf(error) === 'queue_full' && this.#notReading(),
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
      this.#hold('stdout', (this.#heldAt = this.session.stored.consumed), HOLD_MS);
      this.#hold('stderr', 0, 0);
      if (child.refusedOps.length > 0 && !child.inputClosed) this.#notReading();
    }
    if (child.inputClosed && this.session.stored.runtime.value !== 'stopping')
      setTimeout(() => this.#notReading(), EXIT_WAIT_MS);
  }

  afterReport(): void {
    this.onChange();
  }

  onOutput(stream: Stream, end: number): void {
    if (stream === 'stderr') return;
    this.logs.stdout.advanceTo(end);
    this.onChange();
  }

  runInBackground(work: () => unknown, retry: () => void): void {
    this.session.runInBackground(work, retry);
  }

  needsChild(): boolean {
    if (this.ending) return false;
    if (!this.session.deleted) return true;
    this.session.markDeleted();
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

  #notReading(): void {
    this.#end({ code: 'protocol_error', message: 'The agent has stopped reading its input.' });
  }

  #end(failure: Failure): void {
    this.ending ??= failure;
    if (!this.#disposed) this.onChange();
  }

  async #spawn(): Promise<void> {
    try {
      await this.#link.spawn('pipes', { ...planAgent(this.session), holdMs: HOLD_MS }, KEEP_BYTES);
    } catch (error) {
      const code = codeOf(error);
      if (
        code === 'shortage' ||
        code === 'storage_full' ||
        isResourceShortage(error) ||
        isDiskFull(error)
      )
        return void setTimeout(() => this.#link.recover(), RECONNECT_MS);
      // If a spawn from before a crash won the race, or the keeper disconnected, the process record has
      // the outcome.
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
