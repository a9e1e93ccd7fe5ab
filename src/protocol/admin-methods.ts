// The methods that only an operator may call. They are sent on `holdfast.admin.<method>`.
import * as z from 'zod';
import { method, name, positive } from './method.js';
import { isSessionId } from './names.js';
import { caller } from './caller.js';
import { nodeFacts } from './node.js';
import { NOTIFY_METHODS } from './notify-methods.js';

export const role = z.enum(['viewer', 'approver', 'operator', 'admin']);
export type Role = z.infer<typeof role>;

export const tokenFacts = z.object({
  tokenId: z.string(),
  owner: z.string(),
  role,
  caller: caller.describe('The caller that requests made with the token are attributed to.'),
  sessionId: z.string().optional().describe('If set, the only session that the token can access.'),
  createdAt: z.number(),
  expiresAt: z.number().optional(),
});
export type TokenFacts = z.infer<typeof tokenFacts>;

export const ADMIN_METHODS = {
  'node.drain': method({
    summary:
      'Stops a node from accepting new sessions, even after a restart. Its existing sessions keep running.',
    effect: 'admin',
    params: { node: name },
    result: { node: nodeFacts },
  }),
  'node.resume': method({
    summary: 'Lets a drained node accept new sessions again.',
    effect: 'admin',
    params: { node: name },
    result: { node: nodeFacts },
  }),
  'node.forget': method({
    summary:
      'Removes a stopped or unreachable node from the cluster. Its unfinished sessions become `lost`, and if the node comes back it ends them.',
    effect: 'admin',
    params: { node: name },
    result: { lost: z.number().describe('The number of sessions that became `lost`.') },
  }),
  'token.create': method({
    summary: "Creates a gateway token. Only the token's hash is stored.",
    effect: 'admin',
    params: {
      owner: name,
      role: role.default('operator'),
      as: caller.shape.kind
        .default('agent')
        .describe('The `caller.kind` of requests made with the token.'),
      name: caller.shape.id
        .optional()
        .describe("The `caller.id` of requests made with the token. Defaults to the token's id."),
      sessionId: name
        .refine(isSessionId, 'must be a session id')
        .optional()
        .describe('Restricts the token to one session, which makes it a link.'),
      ttlMs: positive
        .optional()
        .describe("The token's lifetime. By default it is valid until revoked."),
      oneTime: z
        .boolean()
        .optional()
        .describe(
          'Returns a login code instead of the token. `POST /login` exchanges the code for the token once, within ten minutes.',
        ),
    },
    result: {
      token: z
        .string()
        .optional()
        .describe(
          'The secret token. It is returned only once: a retry with the same idempotency key omits it.',
        ),
      ...tokenFacts.shape,
    },
    check: ({ role, sessionId }) =>
      role === 'admin' && sessionId ? 'a link to one session cannot be an admin' : undefined,
  }),
  'token.list': method({
    summary: 'Lists the valid tokens.',
    effect: 'admin',
    params: {
      owner: name.optional(),
      page: z
        .string()
        .regex(/^\d{1,15}$/)
        .optional()
        .describe('The `nextPage` of the previous call.'),
    },
    result: { tokens: z.array(tokenFacts), nextPage: z.string().optional() },
  }),
  'token.revoke': method({
    summary:
      'Revokes a token and closes the connections that use it. Through a gateway, any token except a link may [revoke itself](gateway.md#logging-out).',
    effect: 'admin',
    params: {
      tokenId: z
        .string()
        .regex(/^[0-9a-f]{12}$/, 'must be a token id (12 hex digits), as shown by token.list'),
    },
    result: {},
  }),
  ...NOTIFY_METHODS,
};

export type AdminMethod = keyof typeof ADMIN_METHODS;
