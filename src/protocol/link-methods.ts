// The `link.*` methods. A link is a read-only token for one session, which the owner can share.
import * as z from 'zod';
import { method, name, positive } from './method.js';
import { isSessionId } from './names.js';

const DAY_MS = 86_400_000;

const session = name.refine(isSessionId, 'must be a session id').describe("The session's id.");

export const LINK_METHODS = {
  'link.create': method({
    summary:
      'Creates a link: a token that lets a viewer read one session. A session can have at most eight.',
    effect: 'change',
    params: { session, ttlMs: positive.max(30 * DAY_MS).default(DAY_MS) },
    result: {
      token: z
        .string()
        .optional()
        .describe(
          'The secret token. It is returned only once: a retry with the same idempotency key omits it.',
        ),
      expiresAt: z.number(),
    },
  }),
  'link.revoke': method({
    summary:
      'Revokes every token that `link.create` made for a session, and closes their connections.',
    effect: 'relief',
    params: { session },
    result: { revoked: z.number().describe('The number of valid tokens that were revoked.') },
  }),
};
