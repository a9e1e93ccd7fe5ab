// This node's place in the cluster: it keeps JetStream prepared and the node registered, and acts on
// what the beats bring.
import { watchConnection } from '../../bus/connection.js';
import { causeOf } from '../../bus/jetstream.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { prepareStreams, type Epoch } from '../../bus/prepare-streams.js';
import { outputCopyBytes } from '../../config/settings.js';
import { JetStreamUpkeep } from './jetstream-monitor.js';
import type { NodeParts } from '../node-parts.js';
import type { PresenceListener } from './presence.js';
import { Forgotten, NameInUse, Registration } from './registration.js';
import type { Member } from './roster.js';

export class Membership implements PresenceListener {
  readonly upkeep: JetStreamUpkeep;
  readonly registration: Registration;
  /** The last that was logged of each stream. */
  readonly #troubles = new Map<string, string>();
  #connected = true;
  #interruptions = 0;

  constructor(
    private readonly parts: NodeParts,
    /** This run of the supervisor can't go on. */
    private readonly onEnd: (reason: Forgotten | NameInUse) => void,
  ) {
    watchConnection(parts.jetStream.connection, (connected) => {
      this.#connected = connected;
      this.#interruptions++;
      if (!connected) return;
      this.upkeep.doubt();
      parts.presence.beat();
    });
    this.registration = new Registration(parts);
    this.upkeep = new JetStreamUpkeep(
      () =>
        this.#prepare().catch((error: unknown) => {
          this.#withholdEpoch();
          throw error;
        }),
      () => this.useEpoch(),
      parts.log,
    );
  }

  /** Has everything that JetStream lacks made up for. */
  useEpoch(): void {
    const { shards, graveyard, claims, presence, epoch } = this.parts;
    if (!epoch) return;
    const doubt = (error: unknown): void => this.upkeep.doubt(error);
    for (const shard of shards) shard.calls?.tell('setEpoch', epoch);
    graveyard.tend().catch(doubt);
    if (presence.serving) claims.refill(epoch).catch(doubt);
  }

  async recheck(): Promise<boolean> {
    // A request that is made while its connection is away is dropped, and would only time out.
    if (!this.#connected) return false;
    const interruptions = this.#interruptions;
    try {
      await this.#ending(this.registration.read());
    } catch (error) {
      if (error instanceof Forgotten || interruptions !== this.#interruptions) return false;
      this.#withholdEpoch();
      this.upkeep.doubt(error);
    }
    return true;
  }

  /** The shards store nothing until a check has passed, and so has shown that this node is not forgotten. */
  #withholdEpoch(): void {
    for (const shard of this.parts.shards) shard.calls?.tell('setEpoch', undefined);
  }

  rival(report: NodeReport): void {
    const refusal = report.serving && !this.parts.epoch && this.registration.yieldsTo(report);
    if (refusal) this.onEnd(refusal);
    else this.upkeep.doubt();
  }

  echo(newlyUnreachable: Member[]): void {
    for (const { report } of newlyUnreachable) {
      this.parts.log.warn({ node: report.node }, 'a node is unreachable');
      this.#flag(report).catch((error: unknown) => this.upkeep.doubt(error));
    }
    this.parts.forgetter.review();
    this.parts.bindings.replicate();
  }

  async #flag(report: NodeReport): Promise<void> {
    const { registry } = this.parts;
    const { value: held, revision } = await registry.holder(report.node);
    if (held?.instance === report.instance && !held.unreachable)
      await registry.register({ ...report, unreachable: true }, revision);
  }

  async #prepare(): Promise<Epoch> {
    const { jetStream, settings, log } = this.parts;
    const streams = {
      replicas: settings['nats.replicas'],
      eventBytes: settings['nats.eventStreamSize'],
      directoryBytes: settings['nats.directorySize'],
      outputBytes: outputCopyBytes(settings) && settings['nats.outputStreamSize'],
    };
    const epoch = await prepareStreams(jetStream, streams, (stream, error) => {
      const cause = causeOf(error);
      if (cause !== this.#troubles.get(stream))
        log.warn({ stream, cause }, "a stream can't have the size or the replicas that are set");
      this.#troubles.set(stream, cause);
    });
    await this.#ending(this.registration.register());
    return epoch;
  }

  async #ending(work: Promise<void>): Promise<void> {
    try {
      await work;
    } catch (error) {
      if (error instanceof Forgotten || error instanceof NameInUse) this.onEnd(error);
      throw error;
    }
  }
}
