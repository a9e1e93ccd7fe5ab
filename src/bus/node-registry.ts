// The node registry in JetStream: which node holds each name, and which nodes have been forgotten.
// Nodes of different versions share these records, so keep the field names.
import type { JetStream, ScanPosition } from './jetstream.js';
import { NODES } from './streams.js';

/** A node's description of itself, sent with each heartbeat. */
export interface NodeReport {
  node: string;
  /** Derived from the state directory and the name. It listener when the node is forgotten. */
  nodeId: string;
  /** Unique to this run of the supervisor. Other nodes address their requests to it. */
  instance: string;
  startedAt: number;
  version: string;
  labels: Record<string, string>;
  sessions: number;
  capacity: number;
  draining: boolean;
  /** False while the supervisor starts or stops. */
  serving: boolean;
  /** For each defined agent, whether it is installed. */
  agents: Record<string, boolean>;
  /** The epoch in which all of the node's claims are stored. */
  claimsIn?: string;
  /** The interval between its heartbeats. */
  beatMs: number;
}

export interface NodeRegistration extends NodeReport {
  /** Set by other nodes, so that a node that starts later need not wait for its own timeout. */
  unreachable?: boolean;
}

export interface ForgottenNode {
  node: string;
  nodeId: string;
  at: number;
  /** The instance of the supervisor that is marking the node's sessions `lost`. */
  by: string;
  /** The number of lost sessions. Absent until all of them are marked. */
  lost?: number;
  /** The replicas of the node's sessions have expired and been erased. */
  cleared?: boolean;
}

interface RegistryListener {
  onWiped(): void;
  onRegistered(registration: NodeRegistration): void;
  onForgotten(forgotten: ForgottenNode): void;
}

export class NodeRegistry {
  #position?: ScanPosition;

  constructor(private readonly jetStream: JetStream) {}

  /** Reports the records stored since the last call. Forgotten nodes come first. */
  async catchUp(listener: RegistryListener): Promise<void> {
    const found: { revision: number; value: NodeRegistration | ForgottenNode }[] = [];
    this.#position = await this.jetStream.scan<NodeRegistration | ForgottenNode>(
      NODES,
      this.#position,
      (_, value, revision) => found.push({ revision, value }),
      listener.onWiped,
    );
    const values = found.sort((a, b) => a.revision - b.revision).map(({ value }) => value);
    for (const value of values) if ('by' in value) listener.onForgotten(value);
    for (const value of values) if ('instance' in value) listener.onRegistered(value);
  }

  holder(node: string): Promise<{ value?: NodeRegistration; revision: number }> {
    return this.jetStream.get(NODES, `name.${node}`);
  }

  /** A compare-and-set. Returns false if the record is no longer at `revision`. */
  async register(registration: NodeRegistration, revision: number): Promise<boolean> {
    return (
      (await this.jetStream.put(NODES, `name.${registration.node}`, registration, revision)) > 0
    );
  }

  /** Frees a name, unless another node has taken it. */
  async unregister(node: string, nodeId: string): Promise<void> {
    const { value, revision } = await this.holder(node);
    if (value?.nodeId === nodeId) await this.jetStream.remove(NODES, `name.${node}`, revision);
  }

  getForgotten(nodeId: string): Promise<{ value?: ForgottenNode; revision: number }> {
    return this.jetStream.get(NODES, `forgotten.${nodeId}`);
  }

  /** With `revision`, a compare-and-set that returns false on a conflict. */
  async putForgotten(forgotten: ForgottenNode, revision?: number): Promise<boolean> {
    const key = `forgotten.${forgotten.nodeId}`;
    return (await this.jetStream.put(NODES, key, forgotten, revision)) > 0;
  }
}
