// Sees that this node is the only one with its name, and finds out if it has been forgotten.
import type { NodeReport, Registration as Registered } from '../../bus/node-registry.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { oneAtATime } from '../../system/timers.js';
import type { NodeParts } from '../node-parts.js';

/** This supervisor must not go on under its name. */
export class NameInUse extends Error {}

export class Forgotten extends Error {}

function liveNamesake(node: string): NameInUse {
  return new NameInUse(
    `A supervisor named ${node} is already on this NATS server. Give this one another name, with --node.`,
  );
}

function differs(held: Registered, own: NodeReport): boolean {
  return (
    held.instance !== own.instance ||
    held.draining !== own.draining ||
    held.claimsIn !== own.claimsIn ||
    held.unreachable === true
  );
}

export class Registration {
  /** Brings the roster level with the registry. */
  readonly read = oneAtATime(() => this.#read());

  constructor(private readonly parts: NodeParts) {}

  /** This much works without JetStream. */
  async refuseNamesake(): Promise<void> {
    const { calls, node } = this.parts;
    if (typeof (await calls.probe(node)) === 'object') throw liveNamesake(node);
  }

  /** Two have started at once with no registry to decide between them. */
  yieldsTo(rival: NodeReport): NameInUse | undefined {
    const own = this.parts.presence.report();
    const later = (own.startedAt - rival.startedAt || (own.instance > rival.instance ? 1 : -1)) > 0;
    return later ? liveNamesake(own.node) : undefined;
  }

  async register(): Promise<void> {
    const { registry, presence, nodeFile, node } = this.parts;
    await this.read();
    for (;;) {
      const { value: held, revision } = await registry.holder(node);
      const own = { ...presence.report(), serving: true };
      if (held && !differs(held, own)) break;
      if (held && held.instance !== own.instance && (await this.#succeed(held))) continue;
      if (await registry.register(own, revision)) break;
    }
    const { formerName } = nodeFile.state;
    if (formerName === undefined) return;
    const nodeId = nodeFile.idFor(formerName);
    await registry.unregister(formerName, nodeId);
    presence.tell({ type: 'left', nodeId });
    this.parts.roster.drop(nodeId);
    nodeFile.update({ formerName: undefined });
  }

  async #read(): Promise<void> {
    const { registry, roster, nodeFile } = this.parts;
    await registry.catchUp({
      wiped: () => roster.forgotten.clear(),
      registered: (registration) => roster.recordRegistration(registration),
      forgotten: (forgetting) => roster.forget(forgetting),
    });
    roster.remembered = [];
    const { name, formerName = name } = nodeFile.state;
    if ([name, formerName].some((each) => roster.forgotten.has(nodeFile.idFor(each))))
      throw new Forgotten();
  }

  /** Throws unless the name can be had from its last holder. Gives true if that was forgotten for it. */
  async #succeed(held: Registered): Promise<boolean> {
    const { calls, roster, sessionRegistry, layout, settings, forgetter, node, nodeId } =
      this.parts;
    const answer = await calls.probe(held.instance);
    if (typeof answer === 'object') throw liveNamesake(node);
    // With the same id it ran in this state directory, whose lock this process holds.
    if (held.nodeId === nodeId || roster.forgotten.has(held.nodeId)) return false;
    const stored = new Set(layout.storedSessions().map(({ sessionId }) => sessionId));
    let [here, unfinished] = [false, 0];
    await sessionRegistry.scan(undefined, (record) => {
      if (record.nodeId !== held.nodeId) return;
      here ||= stored.has(record.sessionId);
      if (!isFinished(record.lifecycle)) unfinished++;
    });
    if (here) return false;
    if (answer === 'silent' && !held.unreachable) throw liveNamesake(node);
    if (unfinished > 0 && !settings['fleet.replace'])
      throw new NameInUse(
        `The name ${node} belongs to a silent node with another state directory and ${unfinished} unfinished ${unfinished === 1 ? 'session' : 'sessions'}. ` +
          `Give this one another name, with --node; or give that one up, with "holdfast node forget ${node}" or the setting fleet.replace.`,
      );
    await forgetter.forget(held);
    return true;
  }
}
