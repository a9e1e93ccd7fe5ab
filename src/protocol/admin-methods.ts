// The rows of the table that only an operator may call. They travel on `holdfast.admin.<method>`.
import * as z from 'zod';
import { method, name, positive } from './method.js';
import { isSessionId } from './names.js';
import { caller } from './caller.js';
import { nodeFacts } from './node.js';

export const role = z.enum(['viewer', 'approver', 'operator', 'admin']);
export type Role = z.infer<typeof role>;

export const tokenFacts = z.object({
  tokenId: z.string(),
  owner: z.string(),
  role,
  caller: caller.describe('Who its calls come from.'),
  sessionId: z.string().optional().describe('The only session that it reaches.'),
  createdAt: z.number(),
  expiresAt: z.number().optional(),
});
export type TokenFacts = z.infer<typeof tokenFacts>;

export const ADMIN_METHODS = {
  'node.drain': method({
    summary: 'Has a node take no new sessions, also after a restart. Its sessions go on.',
    effect: 'admin',
    params: { node: name },
    result: { node: nodeFacts },
  }),
  'node.resume': method({
    summary: 'Undoes `node.drain`.',
    effect: 'admin',
    params: { node: name },
    result: { node: nodeFacts },
  }),
  'node.forget': method({
    summary:
      'Gives up a node that is stopped or unreachable. Its unfinished sessions become `lost`, and if it returns it ends them.',
    effect: 'admin',
    params: { node: name },
    result: { lost: z.number().describe('How many sessions that made `lost`.') },
  }),
  'token.create': method({
    summary: 'Makes a token for the gateway. Only its hash is kept.',
    effect: 'admin',
    params: {
      owner: name,
      role: role.default('operator'),
      as: caller.shape.kind.default('agent').describe("The kind of its calls' `caller`."),
      name: caller.shape.id.optional().describe("That caller's id. By default the token's."),
      sessionId: name
        .refine(isSessionId, 'must be a session id')
        .optional()
        .describe('Makes it a link to one session.'),
      ttlMs: positive.optional().describe('By default it lasts until it is revoked.'),
      oneTime: z
        .boolean()
        .optional()
        .describe(
          'Gives a code in its place, which `POST /login` swaps for the token: once, within ten minutes.',
        ),
    },
    result: {
      token: z.string().optional().describe("Given once: a repeat of the call's key has none."),
      ...tokenFacts.shape,
    },
    check: ({ role, sessionId }) =>
      role === 'admin' && sessionId ? 'a link to one session cannot be an admin' : undefined,
  }),
  'token.list': method({
    summary: 'Lists the tokens that are valid.',
    effect: 'admin',
    params: {
      owner: name.optional(),
      page: z
        .string()
        .regex(/^\d{1,15}$/)
        .optional()
        .describe('The `nextPage` of the call before.'),
    },
    result: { tokens: z.array(tokenFacts), nextPage: z.string().optional() },
  }),
  'token.revoke': method({
    summary:
      'Revokes a token, and ends the connections that use it. Through a gateway, any token but a link may [revoke itself](gateway.md#logging-out).',
    effect: 'admin',
    params: {
      tokenId: z
        .string()
        .regex(/^[0-9a-f]{12}$/, 'must be the 12 hex digits that token.list gives'),
    },
    result: {},
  }),
};

export type AdminMethod = keyof typeof ADMIN_METHODS;
