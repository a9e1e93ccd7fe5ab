// `POST /answer`, behind a notification's Approve and Deny buttons. It is a public route, whose
// credential permits one answer to one approval.
import type { FastifyInstance } from 'fastify';
import { checkAnswerToken, type AnswerGrant } from '../../bus/answer-tokens.js';
import { jetStreamUnavailable } from '../../bus/jetstream.js';
import type { NotificationStore } from '../../bus/notification-store.js';
import { decodeParams } from '../../protocol/codec.js';
import { codeOf, HoldfastError } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { Logger } from '../../system/logger.js';
import type { FailedLogins } from '../auth/failed-logins.js';
import type { Upstreams } from '../upstreams.js';
import { bodyOf } from './messages.js';

const CALLER = { kind: 'human', id: 'notification' };

/** The approval's session has ended, or has forgotten the approval. */
const GONE = ['session_not_found', 'invalid_lifecycle', 'not_found'];

interface Dependencies {
  store: Pick<NotificationStore, 'find'>;
  upstreams: Pick<Upstreams, 'of'>;
  failures: FailedLogins;
  log: Logger;
}

/** Returns false if the approval no longer waits for an answer. */
async function answer(
  upstreams: Dependencies['upstreams'],
  { owner, sessionId, ...response }: AnswerGrant,
): Promise<boolean> {
  const upstream = upstreams.of(owner);
  try {
    // `agent.respond` would accept a repeat of the same answer, and a token must work only once.
    const listed = await upstream.request('agent.actions', () => ({ sessionId }));
    // `request` is untyped, and returns the method table's result for the method.
    const { actions } = listed as Result<'agent.actions'>;
    if (!actions.some(({ actionId }) => actionId === response.actionId)) return false;
    await upstream.request('agent.respond', () => ({ sessionId, ...response, caller: CALLER }));
    return true;
  } catch (error) {
    if (['already_settled', ...GONE].includes(codeOf(error) ?? '')) return false;
    throw error;
  }
}

export function addAnswerRoute(
  app: FastifyInstance,
  { store, upstreams, failures, log }: Dependencies,
): void {
  app.post('/answer', { bodyLimit: 1024 }, async (request) => {
    const { token } = decodeParams(bodyOf(request));
    if (typeof token !== 'string')
      throw new HoldfastError('invalid_request', 'The body needs a "token", as a string.');
    failures.requireAllowed(request.ip);
    const grant = await checkAnswerToken(store, token).catch((error: unknown) => {
      throw jetStreamUnavailable("A notification's button", error);
    });
    if (!grant) {
      failures.record(request.ip);
      throw new HoldfastError('unauthenticated', 'The token is wrong or has expired.');
    }
    if (!(await answer(upstreams, grant)))
      throw new HoldfastError('already_settled', 'The approval no longer waits for an answer.');
    const { sessionId, actionId, optionId } = grant;
    log.info({ sessionId, actionId, optionId }, 'an approval was answered from a notification');
    return { ok: true, result: { optionId } };
  });
}
