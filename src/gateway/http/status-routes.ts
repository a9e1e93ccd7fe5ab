// The routes that describe the gateway itself: health, metrics and the OpenAPI document.
import type { FastifyInstance } from 'fastify';
import { forbidden } from '../../protocol/errors.js';
import type { HealthChecks } from '../health.js';
import type { GatewayMetrics } from '../metrics.js';
import { sendJson } from './messages.js';
import { openApi } from './openapi.js';
import { authOf } from './request-hooks.js';

export function addStatusRoutes(
  app: FastifyInstance,
  health: HealthChecks,
  metrics: Pick<GatewayMetrics, 'contentType' | 'text'>,
): void {
  for (const [url, check] of Object.entries({ '/healthz': health.live, '/readyz': health.ready })) {
    // These routes need no token, so concurrent requests share one check.
    let checking: Promise<string | undefined> | undefined;
    app.get(url, async (_request, reply) => {
      const problem = await (checking ??= check().finally(() => (checking = undefined)));
      return reply.code(problem ? 503 : 200).send(`${problem ?? 'ok'}\n`);
    });
  }

  app.get('/metrics', async (request, reply) => {
    if (authOf(request).token.sessionId)
      throw forbidden('This token is a link to a single session, and cannot read the metrics.');
    return reply.type(metrics.contentType).send(await metrics.text());
  });

  let document: object | undefined;
  app.get('/openapi.json', async (_request, reply) =>
    sendJson(reply, 200, (document ??= openApi())),
  );
}
