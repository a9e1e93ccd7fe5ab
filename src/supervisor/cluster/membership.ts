// Keeps this node a member of the cluster: prepares JetStream's streams, registers the node, and
// withholds the epoch from the shards whenever the node may have been forgotten.
import { causeOf, type JetStream } from '../../bus/jetstream.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { prepareStreams, type Epoch } from '../../bus/prepare-streams.js';
import { outputCopyBytes, type Settings } from '../../config/settings.js';
import type { Logger } from '../../system/logger.js';
import type { JetStreamStatus } from './jetstream-monitor.js';
import type { PresenceListener } from './presence.js';
import { NameInUse, NodeForgotten, type Registration } from './registration.js';
import type { Member } from './roster.js';

interface MembershipDeps {
  settings: Settings;
  jetStream: JetStream;
  jetStreamStatus: JetStreamStatus;
  registration: Registration;
  shards: { setEpoch(epoch: Epoch | undefined): void };
  log: Logger;
  /** Redoes the writes to JetStream that an outage or a wipe may have lost. */
  catchUp(epoch: Epoch): Promise<unknown>[];
  /** Runs the cluster's periodic work, once for each heartbeat. */
  onTick(): void;
  /** This run of the supervisor must end. */
  onFatal(reason: NodeForgotten | NameInUse): void;
}

export class Membership implements PresenceListener {
  /** The last problem logged for each stream, so that it is not logged on every check. */
  readonly #loggedProblems = new Map<string, string>();
  #connected = true;
  #connectionChanges = 0;

  constructor(private readonly deps: MembershipDeps) {}

  /** Follows the state of the NATS connection that JetStream requests use. */
  onConnectionChanged(connected: boolean): void {
    this.#connected = connected;
    this.#connectionChanges++;
    if (connected) this.deps.jetStreamStatus.recheck();
  }

  /** Creates any missing streams, registers this node, and returns the epoch. */
  async prepareStreams(): Promise<Epoch> {
    const { jetStream, settings, registration } = this.deps;
    const streamSettings = {
      replicas: settings['nats.replicas'],
      eventBytes: settings['nats.eventStreamSize'],
      registryBytes: settings['nats.directorySize'],
      outputBytes: outputCopyBytes(settings) && settings['nats.outputStreamSize'],
    };
    try {
      const epoch = await prepareStreams(jetStream, streamSettings, (stream, error) =>
        this.#logStreamProblem(stream, causeOf(error)),
      );
      await this.#reportingFatal(registration.register());
      return epoch;
    } catch (error) {
      this.#withholdEpoch();
      throw error;
    }
  }

  /** Lets the shards replicate, and catches up on this thread's own writes to JetStream. */
  applyEpoch(): void {
    const { jetStreamStatus, shards } = this.deps;
    const { epoch } = jetStreamStatus;
    if (!epoch) return;
    shards.setEpoch(epoch);
    for (const work of this.deps.catchUp(epoch))
      work.catch((error: unknown) => jetStreamStatus.recheck(error));
  }

  async rereadRegistry(): Promise<boolean> {
    // A request sent while disconnected is dropped, and would only time out.
    if (!this.#connected) return false;
    const connectionChanges = this.#connectionChanges;
    try {
      await this.#reportingFatal(this.deps.registration.readRegistry());
    } catch (error) {
      if (error instanceof NodeForgotten || connectionChanges !== this.#connectionChanges)
        return false;
      this.#withholdEpoch();
      this.deps.jetStreamStatus.recheck(error);
    }
    return true;
  }

  /** While JetStream is available the registry decides the conflict, at the next check. */
  onNameConflict(rival: NodeReport): void {
    const { jetStreamStatus, registration } = this.deps;
    const lost = rival.serving && !jetStreamStatus.epoch && registration.resolveNameConflict(rival);
    if (lost) this.deps.onFatal(lost);
    else jetStreamStatus.recheck();
  }

  onOwnHeartbeat(newlyUnreachable: Member[]): void {
    const { registration, jetStreamStatus, log } = this.deps;
    for (const { report } of newlyUnreachable) {
      log.warn({ node: report.node }, 'a node is unreachable');
      registration
        .markUnreachable(report)
        .catch((error: unknown) => jetStreamStatus.recheck(error));
    }
    this.deps.onTick();
  }

  /**
   * Fencing: the shards write nothing to JetStream until a check shows that this node is not
   * forgotten.
   */
  #withholdEpoch(): void {
    this.deps.shards.setEpoch(undefined);
  }

  #logStreamProblem(stream: string, cause: string): void {
    if (cause !== this.#loggedProblems.get(stream))
      this.deps.log.warn(
        { stream, cause },
        "could not apply a stream's configured size or replicas",
      );
    this.#loggedProblems.set(stream, cause);
  }

  async #reportingFatal(work: Promise<void>): Promise<void> {
    try {
      await work;
    } catch (error) {
      if (error instanceof NodeForgotten || error instanceof NameInUse) this.deps.onFatal(error);
      throw error;
    }
  }
}
