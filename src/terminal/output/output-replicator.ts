// Keeps JetStream's copy of the end of a session's output level with its logs. Nothing waits for this.
import { causeOf } from '../../bus/jetstream.js';
import { BLOCK_BYTES, replicateBlock } from '../../bus/output-replica.js';
import { codeOf } from '../../protocol/errors.js';
import { STREAMS, type Stream } from '../../protocol/session.js';
import type { TerminalState } from '../stored-state.js';
import type { TerminalSession } from '../terminal-session.js';

/** Output is gathered for so long, since the last block goes again with each pass. */
const GATHER_MS = 250;

/** After a pass of more than this, or a failed one, the next waits longer. A flood is copied only in part. */
const LARGE_PASS_BYTES = 1 << 20;
const REST_MS = 1000;

const BLOCKS_AT_ONCE = 16;

/** The most that is copied again after a restart. */
const STORE_EVERY_BYTES = 256 << 10;

type Position = NonNullable<TerminalState['outputCopied']>;

export class OutputReplicator {
  #position: Position;
  #timer?: NodeJS.Timeout;
  #running?: Promise<void>;
  #stopped = false;
  #failing = false;

  constructor(private readonly session: TerminalSession) {
    this.#position = session.stored.outputCopied ?? { epoch: '', stdout: 0, stderr: 0 };
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#timer !== undefined;
  }

  /** The epoch in which the copy is complete; empty for none, and absent if there is nothing to copy. */
  get replicatedEpoch(): string | undefined {
    const { output, healthy: sound } = this.session;
    if (!sound || output.keptBytes === 0) return undefined;
    const level = STREAMS.every((each) => this.#position[each] >= output.logs[each].end);
    return level ? this.#position.epoch : '';
  }

  catchUpSoon(ms = GATHER_MS): void {
    if (this.busy || !this.#due()) return;
    this.#timer = setTimeout(() => void this.catchUp(), ms);
  }

  /** Makes one pass. */
  async catchUp(): Promise<void> {
    while (this.#running) await this.#running;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const epoch = this.#due();
    if (!epoch) return;
    const { host, id: sessionId } = this.session;
    this.#running = host
      .outputReplicationLimit(async () => (this.#due() === epoch ? this.#pass(epoch) : 0))
      .catch((error: unknown) => {
        if (!this.#failing)
          host.log.warn({ sessionId, cause: causeOf(error) }, 'output could not be copied');
        this.#failing = true;
        // Else each session in the queue would wait for its own timeout.
        if (codeOf(error) === 'TIMEOUT') host.onReplicationError(error);
        return Infinity;
      })
      .then((bytes) => {
        this.#running = undefined;
        this.catchUpSoon(bytes > LARGE_PASS_BYTES ? REST_MS : GATHER_MS);
      });
    await this.#running;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  /** The epoch in which there is something to copy now. */
  #due(): string | undefined {
    const { host, chart: actor } = this.session;
    const forgotten = this.session.replicator.needsRejoin;
    const epoch = host.epoch?.output;
    if (
      !epoch ||
      this.#stopped ||
      forgotten ||
      !host.holdsPublishLease ||
      actor.lifecycle === 'created'
    )
      return undefined;
    return (this.replicatedEpoch ?? epoch) === epoch ? undefined : epoch;
  }

  async #pass(epoch: string): Promise<number> {
    const { session } = this;
    if (this.#position.epoch !== epoch) this.#position = { epoch, stdout: 0, stderr: 0 };
    let bytes = 0;
    for (const stream of STREAMS) bytes += await this.#copy(stream);
    this.#failing = false;
    const [now, stored] = [this.#position, session.stored.outputCopied];
    const from = stored?.epoch === epoch ? stored.stdout + stored.stderr : 0;
    if (session.finished || now.stdout + now.stderr - from >= STORE_EVERY_BYTES)
      session.runInBackground(() => session.commit({ set: { outputCopied: now } }));
    return bytes;
  }

  async #copy(stream: Stream): Promise<number> {
    const { host, owner, id: sessionId, output } = this.session;
    const log = output.logs[stream];
    const { end } = log;
    if (this.#position[stream] >= end) return 0;
    const from = Math.max(this.#position[stream], end - host.outputReplicaBytes);
    for (let at = from - (from % BLOCK_BYTES); at < end && !this.#stopped;) {
      const blocks = [];
      while (at < end && blocks.length < BLOCKS_AT_ONCE) {
        const blockEnd = Math.min(at + BLOCK_BYTES, end);
        const { start: offset, data } = log.read(at, BLOCK_BYTES);
        // What has been evicted is skipped.
        if (offset < blockEnd) blocks.push({ offset, data: data.subarray(0, blockEnd - offset) });
        at = Math.max(blockEnd, offset - (offset % BLOCK_BYTES));
      }
      const keepBytes = host.outputReplicaBytes;
      await Promise.all(
        blocks.map((block) =>
          replicateBlock(host.jetStream, { owner, sessionId }, stream, { ...block, keepBytes }),
        ),
      );
      this.#position = { ...this.#position, [stream]: Math.min(at, end) };
    }
    return end - from;
  }
}
