// The rows of the table for `link.*`: read-only tokens for one session, which its owner may give out.
import * as z from 'zod';
import { method, name, positive } from './method.js';
import { isSessionId } from './names.js';

const DAY_MS = 86_400_000;

const session = name.refine(isSessionId, 'must be a session id').describe("The session's id.");

export const LINK_METHODS = {
  'link.create': method({
    summary: 'Makes a token with which a viewer reads one session. A session has at most eight.',
    effect: 'change',
    params: { session, ttlMs: positive.max(30 * DAY_MS).default(DAY_MS) },
    result: {
      token: z.string().optional().describe("Given once: a repeat of the call's key has none."),
      expiresAt: z.number(),
    },
  }),
  'link.revoke': method({
    summary: 'Revokes all that `link.create` has made for a session, and ends their connections.',
    effect: 'relief',
    params: { session },
    result: { revoked: z.number().describe('How many were valid.') },
  }),
};
