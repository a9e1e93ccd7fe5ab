// The schema for the person or agent that makes a call.
import * as z from 'zod';

export const caller = z.strictObject({
  kind: z.enum(['human', 'agent']),
  id: z.string().min(1).max(128),
});
export type Caller = z.infer<typeof caller>;
