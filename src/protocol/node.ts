// The schema for a node's facts.
import * as z from 'zod';

export const nodeFacts = z.object({
  node: z.string(),
  state: z.enum(['up', 'draining', 'unreachable']),
  labels: z.record(z.string(), z.string()),
  sessions: z
    .number()
    .describe('The number of unfinished sessions on the node, across all owners.'),
  capacity: z.number(),
  version: z.string(),
  agents: z.array(z.string()).describe('The agents installed on the node.'),
  silent: z
    .boolean()
    .optional()
    .describe(
      'Set if the node is not responding, for example during a restart. The other fields are from its last report.',
    ),
});
export type NodeFacts = z.infer<typeof nodeFacts>;
