// The routes that begin and end a login. Each checks its own credential.
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { decodeParams } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { GatewayParts } from '../parts.js';
import { peerUid } from '../auth/peer-user.js';

const BODY = { bodyLimit: 1024 };

/** Whoever listens on that port while the gateway is down can be such a page's server. */
const LOCAL_PAGE = /^http:\/\/(?:localhost|127(?:\.\d+){3}|\[::1\])(?::\d+)?$/;

export function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(headers.authorization ?? '')?.[1];
}

export function addLoginRoutes(
  app: FastifyInstance,
  { gatekeeper, log }: GatewayParts,
  bodyOf: (request: FastifyRequest) => Uint8Array,
): void {
  const codeIn = (request: FastifyRequest): string => {
    const { code } = decodeParams(bodyOf(request));
    if (typeof code === 'string') return code;
    throw new HoldfastError('invalid_request', 'Give the "code".');
  };

  app.post('/login', BODY, async (request) => {
    const code = codeIn(request);
    const isLocalPage = LOCAL_PAGE.test(request.headers.origin ?? '');
    const uid = isLocalPage ? await peerUid(request.raw.socket) : undefined;
    return { ok: true, result: { token: await gatekeeper.redeem(code, request.ip, uid) } };
  });

  app.post('/logout', BODY, async (request) => {
    // A request with neither is told that it needs a token.
    if (bodyOf(request).length > 0 && !bearerOf(request))
      await gatekeeper.logOutByCode(codeIn(request), request.ip);
    else await gatekeeper.logOut(await gatekeeper.admit(bearerOf(request), request.raw.socket));
    log.info({ address: request.ip }, 'a token was revoked by a logout');
    return { ok: true, result: {} };
  });
}
