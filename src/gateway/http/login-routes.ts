// `POST /login` and `POST /logout`. Both are public routes that check their own credential.
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { decodeParams } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Logger } from '../../system/logger.js';
import { peerUid } from '../auth/peer-user.js';
import type { TokenAuthenticator } from '../auth/token-authenticator.js';
import { bearerOf, bodyOf } from './messages.js';

const SMALL_BODY = { bodyLimit: 1024 };

/**
 * While the gateway is down, any local user could listen on its port and serve such a page, which
 * could read the stored token. So a token for such a page is bound to the browser's Unix user.
 */
const LOCAL_PAGE = /^http:\/\/(?:localhost|127(?:\.\d+){3}|\[::1\])(?::\d+)?$/;

function codeIn(request: FastifyRequest): string {
  const { code } = decodeParams(bodyOf(request));
  if (typeof code === 'string') return code;
  throw new HoldfastError('invalid_request', 'The body needs a "code", as a string.');
}

export function addLoginRoutes(
  app: FastifyInstance,
  authenticator: Pick<TokenAuthenticator, 'authenticate' | 'redeem' | 'logOut' | 'logOutByCode'>,
  log: Logger,
): void {
  app.post('/login', SMALL_BODY, async (request) => {
    const code = codeIn(request);
    const isLocalPage = LOCAL_PAGE.test(request.headers.origin ?? '');
    const uid = isLocalPage ? await peerUid(request.raw.socket) : undefined;
    return { ok: true, result: { token: await authenticator.redeem(code, request.ip, uid) } };
  });

  app.post('/logout', SMALL_BODY, async (request) => {
    // A request with neither a code nor a token takes the second branch, which asks for a token.
    if (bodyOf(request).length > 0 && !bearerOf(request))
      await authenticator.logOutByCode(codeIn(request), request.ip);
    else
      await authenticator.logOut(
        await authenticator.authenticate(bearerOf(request), request.raw.socket),
      );
    log.info({ address: request.ip }, 'a token was revoked by a logout');
    return { ok: true, result: {} };
  });
}
