// The three identifiers of a node.

export interface NodeIdentity {
  /** The name that operators and callers see. */
  node: string;
  /** Derived from the state directory and the name. It changes when the node is forgotten. */
  nodeId: string;
  /** Unique to this run of the supervisor. Other nodes address their requests to it. */
  instance: string;
}
