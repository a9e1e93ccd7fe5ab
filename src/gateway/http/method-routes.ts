// `POST /v1/<method>`: calls one method of the protocol.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { RawParams } from '../../client/transport.js';
import type { Settings } from '../../config/settings.js';
import { decodeParams } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import { MAX_FRAME_BYTES } from '../../protocol/frames.js';
import { METHODS } from '../../protocol/methods.js';
import type { Upstreams } from '../upstreams.js';
import { callAndAbortOnDisconnect, waitForPendingDisconnect } from './client-disconnect.js';
import { bodyOf, sendJson } from './messages.js';
import { authOf } from './request-hooks.js';

/** Returns the body's params, with the `Idempotency-Key` header merged in. */
function paramsOf(request: FastifyRequest): RawParams {
  const params = decodeParams(bodyOf(request));
  const key = request.headers['idempotency-key'];
  if (key !== undefined && (params.idempotencyKey ??= key) !== key) {
    throw new HoldfastError(
      'invalid_request',
      'The header Idempotency-Key and the param idempotencyKey differ. Send only one of them.',
    );
  }
  return params;
}

export function addMethodRoutes(
  app: FastifyInstance,
  upstreams: Pick<Upstreams, 'of'>,
  limits: Pick<Settings, 'limits.prompt' | 'limits.blob'>,
): void {
  const handle = async (
    method: string,
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<FastifyReply> => {
    const auth = authOf(request);
    const result = await auth.measure('http', method, async () => {
      const params = paramsOf(request);
      await waitForPendingDisconnect();
      if (method !== 'terminal.exec') return auth.call(method, params);
      return callAndAbortOnDisconnect(upstreams, auth, method, params);
    });
    return sendJson(reply, 200, { ok: true, result });
  };
  app.post<{ Params: { method: string } }>('/v1/:method', (request, reply) =>
    handle(request.params.method, request, reply),
  );

  // Methods that accept blobs get routes with a larger body limit. Twice the payload's limit
  // leaves room for base64 and for JSON escapes.
  const bodyLimit = Math.max(
    MAX_FRAME_BYTES,
    2 * limits['limits.prompt'],
    2 * limits['limits.blob'],
  );
  for (const [method, { takesBlobs }] of Object.entries(METHODS)) {
    if (takesBlobs)
      app.post(`/v1/${method}`, { bodyLimit }, (request, reply) => handle(method, request, reply));
  }
}
