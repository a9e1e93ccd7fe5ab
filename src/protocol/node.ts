// A node's facts.
import * as z from 'zod';

export const nodeFacts = z.object({
  node: z.string(),
  state: z.enum(['up', 'draining', 'unreachable']),
  labels: z.record(z.string(), z.string()),
  sessions: z.number().describe('Its unfinished sessions, of all owners.'),
  capacity: z.number(),
  version: z.string(),
  agents: z.array(z.string()).describe('The agents that are installed on it.'),
  silent: z
    .boolean()
    .optional()
    .describe('It is not answering, as during a restart. The rest is what it last said.'),
});
export type NodeFacts = z.infer<typeof nodeFacts>;
