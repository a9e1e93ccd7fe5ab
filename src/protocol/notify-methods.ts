// The methods that report on and test the entries of the `notify` setting.
import * as z from 'zod';
import { mayBeIncomplete, method } from './method.js';

const entryFacts = {
  entryId: z.string().describe('The same on every node that has this entry.'),
  entry: z.string().describe("The entry's `name`, or else its number in the node's list, from 1."),
  revision: z.string().describe('Changes when the entry is edited.'),
  owner: z.string(),
  receiver: z.string().describe("The receiver's kind, and its host or program."),
  node: z.string(),
};

const entryStatus = z.object({
  ...entryFacts,
  state: z
    .enum(['delivering', 'failing', 'standby'])
    .describe('`standby` means that this node does not deliver the entry at present.'),
  error: z.string().optional().describe('Why the entry is `failing`.'),
  failingSince: z.number().optional(),
  delivered: z.number().describe('Notifications delivered since the supervisor started.'),
  failedAttempts: z.number(),
  dropped: z.number().describe('Notifications given up since the supervisor started.'),
});
export type EntryStatus = z.infer<typeof entryStatus>;

const entryTest = z.object({
  ...entryFacts,
  error: z.string().optional().describe('Why the message was not delivered. Absent if it was.'),
  link: z.string().optional().describe("The message's link."),
});
export type EntryTest = z.infer<typeof entryTest>;

export const NOTIFY_METHODS = {
  'notify.list': method({
    summary: "Lists each node's [`notify` entries](notifications.md), and how delivery is going.",
    effect: 'admin',
    params: {},
    result: { entries: z.array(entryStatus), ...mayBeIncomplete },
  }),
  'notify.test': method({
    summary:
      'Sends a test message to each `notify` entry, once, from the node that delivers the entry.',
    effect: 'admin',
    slow: true,
    params: {
      entry: z
        .string()
        .max(63)
        .optional()
        .describe('Tests only the entry with this name or number.'),
    },
    result: { entries: z.array(entryTest), ...mayBeIncomplete },
  }),
};
