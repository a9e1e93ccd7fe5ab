// Registers this node under a name that no other node holds, and detects that it has been
// forgotten.
import type { NodeRegistration, NodeRegistry, NodeReport } from '../../bus/node-registry.js';
import type { SessionRegistry } from '../../bus/session-registry.js';
import type { Settings } from '../../config/settings.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Layout } from '../../store/layout.js';
import type { NodeFile } from '../../store/node-file.js';
import { oneAtATime } from '../../system/timers.js';
import type { NodeForgetter } from './node-forgetter.js';
import type { NodeIdentity } from './node-identity.js';
import type { PeerCalls } from './peer-calls.js';
import type { Presence } from './presence.js';
import type { Roster } from './roster.js';

/** Another node holds this node's name, so the supervisor must stop. */
export class NameInUse extends Error {}

/** The cluster has forgotten this node, so the supervisor must restart with a new node id. */
export class NodeForgotten extends Error {}

function nameInUse(node: string): NameInUse {
  return new NameInUse(
    `A supervisor named ${node} is already on this NATS server. Start this one with --node and a different name.`,
  );
}

function isOutdated(stored: NodeRegistration, current: NodeReport): boolean {
  return (
    stored.instance !== current.instance ||
    stored.draining !== current.draining ||
    stored.claimsIn !== current.claimsIn ||
    stored.unreachable === true
  );
}

interface RegistrationDeps {
  identity: NodeIdentity;
  settings: Pick<Settings, 'fleet.replace'>;
  layout: Pick<Layout, 'storedSessions'>;
  nodeFile: Pick<NodeFile, 'state' | 'update' | 'idFor'>;
  nodeRegistry: NodeRegistry;
  sessionRegistry: Pick<SessionRegistry, 'scan'>;
  roster: Roster;
  peerCalls: Pick<PeerCalls, 'probe'>;
  presence: Pick<Presence, 'report' | 'broadcast'>;
  forgetter: Pick<NodeForgetter, 'forget'>;
}

export class Registration {
  /**
   * Updates the roster from the registry. Throws `NodeForgotten` if this node has been forgotten.
   */
  readonly readRegistry = oneAtATime(() => this.#readRegistry());

  constructor(private readonly deps: RegistrationDeps) {}

  /** Throws if a running supervisor has this node's name. This check works without JetStream. */
  async requireNameFree(): Promise<void> {
    const { node } = this.deps.identity;
    if ((await this.deps.peerCalls.probe(node)) === 'responsive') throw nameInUse(node);
  }

  /**
   * Breaks the tie between two supervisors with one name while the registry is unavailable. The
   * later one loses. Returns the error if that is this supervisor.
   */
  resolveNameConflict(rival: NodeReport): NameInUse | undefined {
    const own = this.deps.presence.report();
    const startedLater =
      own.startedAt === rival.startedAt
        ? own.instance > rival.instance
        : own.startedAt > rival.startedAt;
    return startedLater ? nameInUse(own.node) : undefined;
  }

  async register(): Promise<void> {
    const { nodeRegistry, presence, identity } = this.deps;
    await this.readRegistry();
    for (;;) {
      const { value: holder, revision } = await nodeRegistry.holder(identity.node);
      const own = { ...presence.report(), serving: true };
      if (holder && !isOutdated(holder, own)) break;
      if (holder && holder.instance !== own.instance && (await this.#takeOverName(holder)))
        continue;
      if (await nodeRegistry.register(own, revision)) break;
    }
    await this.#releaseFormerName();
  }

  /**
   * Flags another node's registration, so that a node that starts later need not wait for a
   * timeout.
   */
  async markUnreachable(report: NodeReport): Promise<void> {
    const { nodeRegistry } = this.deps;
    const { value: holder, revision } = await nodeRegistry.holder(report.node);
    if (holder?.instance === report.instance && !holder.unreachable)
      await nodeRegistry.register({ ...report, unreachable: true }, revision);
  }

  async #releaseFormerName(): Promise<void> {
    const { nodeRegistry, presence, nodeFile, roster } = this.deps;
    const { formerName } = nodeFile.state;
    if (formerName === undefined) return;
    const nodeId = nodeFile.idFor(formerName);
    await nodeRegistry.unregister(formerName, nodeId);
    presence.broadcast({ type: 'left', nodeId });
    roster.remove(nodeId);
    nodeFile.update({ formerName: undefined });
  }

  async #readRegistry(): Promise<void> {
    const { nodeRegistry, roster, nodeFile } = this.deps;
    await nodeRegistry.catchUp({
      onWiped: () => roster.forgotten.clear(),
      onRegistered: (registration) => roster.recordRegistration(registration),
      onForgotten: (forgotten) => roster.forget(forgotten),
    });
    roster.storedPeers = [];
    const { name, formerName = name } = nodeFile.state;
    if ([name, formerName].some((each) => roster.forgotten.has(nodeFile.idFor(each))))
      throw new NodeForgotten();
  }

  /**
   * Throws unless the name can be taken from `holder`. Returns true if that meant forgetting
   * `holder`.
   */
  async #takeOverName(holder: NodeRegistration): Promise<boolean> {
    const { peerCalls, roster, sessionRegistry, layout, settings, forgetter } = this.deps;
    const { node, nodeId } = this.deps.identity;
    const holderStatus = await peerCalls.probe(holder.instance);
    if (holderStatus === 'responsive') throw nameInUse(node);
    // A holder with the same id ran in this state directory, whose lock this process now has.
    if (holder.nodeId === nodeId || roster.forgotten.has(holder.nodeId)) return false;
    const localSessions = new Set(layout.storedSessions().map(({ sessionId }) => sessionId));
    let ranHere = false;
    let unfinished = 0;
    await sessionRegistry.scan(undefined, (record) => {
      if (record.nodeId !== holder.nodeId) return;
      ranHere ||= localSessions.has(record.sessionId);
      if (!isFinished(record.lifecycle)) unfinished++;
    });
    if (ranHere) return false;
    if (holderStatus === 'unresponsive' && !holder.unreachable) throw nameInUse(node);
    if (unfinished > 0 && !settings['fleet.replace'])
      throw new NameInUse(
        `The name ${node} belongs to an unreachable node with another state directory and ${unfinished} unfinished ${unfinished === 1 ? 'session' : 'sessions'}. ` +
          `Start this node with --node and a different name, or give up the old node with "holdfast node forget ${node}" or the setting fleet.replace.`,
      );
    await forgetter.forget(holder);
    return true;
  }
}
