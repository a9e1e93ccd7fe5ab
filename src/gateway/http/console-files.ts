// Serves the web console. Its files are read once at startup, so that an upgrade on disk cannot
// pair the page with another version's scripts.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { gzipSync } from 'node:zlib';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { lookup } from 'mrmime';
import type { WebSocket } from 'ws';
import { HoldfastError } from '../../protocol/errors.js';
import { shippedFile } from '../../system/installation.js';

/** xterm.js creates its own style elements, which need the nonce. */
function contentSecurityPolicy(nonce: string): string {
  return [
    "default-src 'none'",
    ...['script', 'font', 'connect', 'manifest'].map((kind) => `${kind}-src 'self'`),
    // A browser decodes an SVG file only through an image element, which runs none of its scripts.
    "img-src 'self' blob:",
    `style-src 'self' 'nonce-${nonce}'`,
    ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map(
      (each) => `${each} 'none'`,
    ),
    "require-trusted-types-for 'script'",
  ].join('; ');
}

class ConsoleFiles {
  readonly #page = readFileSync(shippedFile('console/index.html'), 'utf8');
  readonly #manifest = readFileSync(shippedFile('console/manifest.webmanifest'));
  readonly #assets = new Map<string, { plain: Buffer; gzipped?: Buffer }>(
    readdirSync(shippedFile('console/assets')).map((name) => [
      name,
      { plain: readFileSync(shippedFile(`console/assets/${name}`)) },
    ]),
  );

  sendPage(reply: FastifyReply): FastifyReply {
    const nonce = randomBytes(16).toString('base64');
    return reply
      .header('content-security-policy', contentSecurityPolicy(nonce))
      .header('referrer-policy', 'no-referrer')
      .type('text/html; charset=utf-8')
      .send(this.#page.replace('STYLE_NONCE', nonce));
  }

  /** Unlike an asset, the manifest keeps its URL, where an installed app looks for updates. */
  sendManifest(reply: FastifyReply): FastifyReply {
    return reply.type('application/manifest+json').send(this.#manifest);
  }

  sendAsset(name: string, request: FastifyRequest, reply: FastifyReply): FastifyReply {
    const asset = this.#assets.get(name);
    if (!asset) throw new HoldfastError('not_found', 'There is no such file. Reload the page.');
    // An asset's name includes the hash of its content, so it can be cached forever.
    void reply
      .header('cache-control', 'public, max-age=31536000, immutable')
      .header('vary', 'Accept-Encoding, Origin')
      .type(lookup(name) ?? 'application/octet-stream');
    if (!/\bgzip\b/.test(request.headers['accept-encoding'] ?? '')) return reply.send(asset.plain);
    return reply.header('content-encoding', 'gzip').send((asset.gzipped ??= gzipSync(asset.plain)));
  }
}

/** `/` serves both the console's page and WebSocket upgrades, which go to `onSocket`. */
export function addConsoleRoutes(
  app: FastifyInstance,
  onSocket: (socket: WebSocket, request: IncomingMessage) => void,
): void {
  const files = new ConsoleFiles();
  app.route({
    method: 'GET',
    url: '/',
    handler: (_request, reply) => files.sendPage(reply),
    wsHandler: (socket, request) => onSocket(socket, request.raw),
  });
  app.get('/manifest.webmanifest', (_request, reply) => files.sendManifest(reply));
  app.get<{ Params: { name: string } }>('/assets/:name', (request, reply) =>
    files.sendAsset(request.params.name, request, reply),
  );
}
