// The nodes as JetStream remembers them: who holds each name, and which have been forgotten.
import type { JetStream, ScanPosition } from './jetstream.js';
import { NODES } from './streams.js';

/** What a node says of itself. Nodes of different versions read this from each other. */
export interface NodeReport {
  node: string;
  /** Of its state directory under that name. It changes only once the node has been forgotten. */
  nodeId: string;
  /** Of this run of its supervisor, and the address of requests to it. */
  instance: string;
  startedAt: number;
  version: string;
  labels: Record<string, string>;
  sessions: number;
  capacity: number;
  draining: boolean;
  /** False while it starts or stops. */
  serving: boolean;
  /** Those that are defined, and whether each is installed. */
  agents: Record<string, boolean>;
  /** The epoch in which its claims are in place. */
  claimsIn?: string;
  /** How often it reports. */
  beatMs: number;
}

export interface Registration extends NodeReport {
  /** Set by the others, so that a node that starts later need not wait to find that out. */
  unreachable?: boolean;
}

export interface ForgottenNode {
  node: string;
  nodeId: string;
  at: number;
  /** The run that is making its sessions `lost`. */
  by: string;
  /** How many there were, once that is done. */
  lost?: number;
  /** The copies of its sessions have expired. */
  cleared?: boolean;
}

interface RegistryChanges {
  wiped(): void;
  registered(registration: Registration): void;
  forgotten(forgetting: ForgottenNode): void;
}

export class NodeRegistry {
  #place?: ScanPosition;

  constructor(private readonly jetStream: JetStream) {}

  /** Tells of what was stored since the last call, the forgotten first. */
  async catchUp(changes: RegistryChanges): Promise<void> {
    const found: { revision: number; value: Registration | ForgottenNode }[] = [];
    this.#place = await this.jetStream.scan<Registration | ForgottenNode>(
      NODES,
      this.#place,
      (_, value, revision) => found.push({ revision, value }),
      changes.wiped,
    );
    const values = found.sort((a, b) => a.revision - b.revision).map(({ value }) => value);
    for (const value of values) if ('by' in value) changes.forgotten(value);
    for (const value of values) if ('instance' in value) changes.registered(value);
  }

  holder(node: string): Promise<{ value?: Registration; revision: number }> {
    return this.jetStream.get(NODES, `name.${node}`);
  }

  async register(registration: Registration, revision: number): Promise<boolean> {
    return (
      (await this.jetStream.put(NODES, `name.${registration.node}`, registration, revision)) > 0
    );
  }

  /** Frees a name, unless another node has it by now. */
  async unregister(node: string, nodeId: string): Promise<void> {
    const { value, revision } = await this.holder(node);
    if (value?.nodeId === nodeId) await this.jetStream.remove(NODES, `name.${node}`, revision);
  }

  getForgotten(nodeId: string): Promise<{ value?: ForgottenNode; revision: number }> {
    return this.jetStream.get(NODES, `forgotten.${nodeId}`);
  }

  async putForgotten(forgetting: ForgottenNode, revision?: number): Promise<boolean> {
    const key = `forgotten.${forgetting.nodeId}`;
    return (await this.jetStream.put(NODES, key, forgetting, revision)) > 0;
  }
}
