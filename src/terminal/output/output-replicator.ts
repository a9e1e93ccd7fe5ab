// Replicates the tail of a session's output to JetStream, in the background.
import { causeOf } from '../../bus/jetstream.js';
import { BLOCK_BYTES, replicateBlock } from '../../bus/output-replica.js';
import { codeOf } from '../../protocol/errors.js';
import { STREAMS, type Stream } from '../../protocol/session.js';
import type { EventReplicator } from '../../session/replication/event-replicator.js';
import type { SessionServices } from '../../session/session-services.js';
import type { TerminalState, TerminalStore } from '../stored-state.js';
import type { SessionOutput } from './session-output.js';

/** Output is batched for this long, because each pass sends the last, incomplete block again. */
const BATCH_MS = 250;

/**
 * After a pass that fails or is larger than this, the next is delayed. A flood is replicated only
 * in part.
 */
const LARGE_PASS_BYTES = 1 << 20;
const BACKOFF_MS = 1000;

const CONCURRENT_BLOCKS = 16;

/** Progress is stored this often, so a restart replicates at most this much again. */
const SAVE_EVERY_BYTES = 256 << 10;

type Position = NonNullable<TerminalState['outputCopied']>;

type Services = Pick<
  SessionServices,
  | 'jetStream'
  | 'epoch'
  | 'holdsPublishLease'
  | 'outputReplicaBytes'
  | 'outputReplicationLimit'
  | 'onReplicationError'
  | 'log'
>;

interface Deps {
  output: Pick<SessionOutput, 'logs' | 'keptBytes'>;
  eventReplicator: Pick<EventReplicator, 'needsRejoin'>;
}

export class OutputReplicator {
  #position: Position;
  #timer?: NodeJS.Timeout;
  #running?: Promise<void>;
  #stopped = false;
  /** Only the first of a series of failures is logged. */
  #failing = false;

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Services,
    private readonly deps: Deps,
  ) {
    this.#position = store.state.outputCopied ?? { epoch: '', stdout: 0, stderr: 0 };
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#timer !== undefined;
  }

  /**
   * The epoch in which the replica has caught up. Empty if it is behind, absent if there is no
   * output.
   */
  get replicatedEpoch(): string | undefined {
    const { output } = this.deps;
    if (!this.store.healthy || output.keptBytes === 0) return undefined;
    const caughtUp = STREAMS.every((stream) => this.#position[stream] >= output.logs[stream].end);
    return caughtUp ? this.#position.epoch : '';
  }

  catchUpSoon(ms = BATCH_MS): void {
    if (this.busy || !this.#dueEpoch()) return;
    this.#timer = setTimeout(() => void this.catchUp(), ms);
  }

  /** Makes one pass over the output that has not been replicated. */
  async catchUp(): Promise<void> {
    while (this.#running) await this.#running;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const epoch = this.#dueEpoch();
    if (!epoch) return;
    const { services } = this;
    this.#running = services
      .outputReplicationLimit(async () => (this.#dueEpoch() === epoch ? this.#pass(epoch) : 0))
      .catch((error: unknown) => {
        const fields = { sessionId: this.store.id, cause: causeOf(error) };
        if (!this.#failing) services.log.warn(fields, 'replicating output failed; retrying');
        this.#failing = true;
        // Otherwise each session in the queue would wait for a timeout of its own.
        if (codeOf(error) === 'TIMEOUT') services.onReplicationError(error);
        return Infinity;
      })
      .then((bytes) => {
        this.#running = undefined;
        this.catchUpSoon(bytes > LARGE_PASS_BYTES ? BACKOFF_MS : BATCH_MS);
      });
    await this.#running;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  /** Returns the current epoch if there is output to replicate, and replicating is allowed now. */
  #dueEpoch(): string | undefined {
    const { store, services } = this;
    const epoch = services.epoch?.output;
    const fenced = this.deps.eventReplicator.needsRejoin || !services.holdsPublishLease;
    if (!epoch || this.#stopped || fenced || store.chart.lifecycle === 'created') return undefined;
    const { replicatedEpoch } = this;
    return replicatedEpoch === undefined || replicatedEpoch === epoch ? undefined : epoch;
  }

  /** Returns the number of bytes replicated. */
  async #pass(epoch: string): Promise<number> {
    const { store } = this;
    if (this.#position.epoch !== epoch) this.#position = { epoch, stdout: 0, stderr: 0 };
    let bytes = 0;
    for (const stream of STREAMS) bytes += await this.#replicate(stream);
    this.#failing = false;
    const [position, saved] = [this.#position, store.state.outputCopied];
    const savedBytes = saved?.epoch === epoch ? saved.stdout + saved.stderr : 0;
    if (store.finished || position.stdout + position.stderr - savedBytes >= SAVE_EVERY_BYTES)
      store.runInBackground(() => store.commit({ set: { outputCopied: position } }));
    return bytes;
  }

  async #replicate(stream: Stream): Promise<number> {
    const { store, services } = this;
    const key = { owner: store.owner, sessionId: store.id };
    const log = this.deps.output.logs[stream];
    const { end } = log;
    if (this.#position[stream] >= end) return 0;
    const from = Math.max(this.#position[stream], end - services.outputReplicaBytes);
    for (let at = from - (from % BLOCK_BYTES); at < end && !this.#stopped;) {
      const blocks = [];
      while (at < end && blocks.length < CONCURRENT_BLOCKS) {
        const blockEnd = Math.min(at + BLOCK_BYTES, end);
        const { start: offset, data } = log.read(at, BLOCK_BYTES);
        // Evicted output is skipped.
        if (offset < blockEnd) blocks.push({ offset, data: data.subarray(0, blockEnd - offset) });
        at = Math.max(blockEnd, offset - (offset % BLOCK_BYTES));
      }
      const keepBytes = services.outputReplicaBytes;
      await Promise.all(
        blocks.map((block) =>
          replicateBlock(services.jetStream, key, stream, { ...block, keepBytes }),
        ),
      );
      this.#position = { ...this.#position, [stream]: Math.min(at, end) };
    }
    return end - from;
  }
}
