// The methods that list the inbox, and mark its items as seen.
import * as z from 'zod';
import { inboxItem, inboxKind } from './inbox.js';
import { mayBeIncomplete, method, name, target, withSession } from './method.js';

export const INBOX_METHODS = {
  'inbox.list': method({
    summary: 'Lists [what needs the owner](inbox.md), on all nodes, most urgent first.',
    effect: 'query',
    params: {
      kinds: z.array(inboxKind).max(32).optional().describe('Only items of these kinds.'),
      exceptSessionId: name.optional().describe("Leaves out this session's items."),
      limit: z.number().int().min(1).max(1000).default(100),
      ifChanged: z
        .string()
        .max(128)
        .optional()
        .describe('The `revision` of an earlier reply. If it is still current, `items` is empty.'),
    },
    result: {
      items: z.array(inboxItem),
      total: z.number().describe('How many items match, including those beyond `limit`.'),
      counts: z
        .record(z.string(), z.number())
        .describe('`total` by kind. A kind with no items is absent.'),
      revision: z.string().describe('Changes when the items or the counts do.'),
      unchanged: z.boolean().optional().describe('Set if `ifChanged` is the current revision.'),
      ...mayBeIncomplete,
    },
  }),
  'session.markSeen': method({
    summary: "Removes a session's items from [the inbox](inbox.md#seen), for all its readers.",
    effect: 'relief',
    validWhen: 'notQuarantined',
    forApprovers: true,
    beyondSession: true,
    fromReplicas: 'forgotten',
    params: {
      ...target,
      itemIds: z
        .array(z.string().max(128))
        .max(64)
        .optional()
        .describe(
          "The items to remove. An id that is no longer current is ignored. Defaults to all but the session's questions.",
        ),
    },
    result: withSession,
  }),
};
