// The web console's files. They are read once, so that an upgrade on disk can't split a page from its scripts.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { lookup } from 'mrmime';
import { HoldfastError } from '../../protocol/errors.js';
import { shippedFile } from '../../system/installation.js';

/** The terminal writes style elements of its own, which carry the nonce. */
function policy(nonce: string): string {
  return [
    "default-src 'none'",
    ...['script', 'img', 'font', 'connect'].map((kind) => `${kind}-src 'self'`),
    `style-src 'self' 'nonce-${nonce}'`,
    ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map(
      (each) => `${each} 'none'`,
    ),
    "require-trusted-types-for 'script'",
  ].join('; ');
}

export class ConsoleFiles {
  readonly #page = readFileSync(shippedFile('console/index.html'), 'utf8');
  readonly #assets = new Map<string, { plain: Buffer; packed?: Buffer }>(
    readdirSync(shippedFile('console/assets')).map((name) => [
      name,
      { plain: readFileSync(shippedFile(`console/assets/${name}`)) },
    ]),
  );

  sendPage(reply: FastifyReply): FastifyReply {
    const nonce = randomBytes(16).toString('base64');
    return reply
      .header('content-security-policy', policy(nonce))
      .header('referrer-policy', 'no-referrer')
      .type('text/html; charset=utf-8')
      .send(this.#page.replace('STYLE_NONCE', nonce));
  }

  sendAsset(name: string, request: FastifyRequest, reply: FastifyReply): FastifyReply {
    const asset = this.#assets.get(name);
    if (!asset) throw new HoldfastError('not_found', 'There is no such file. Reload the page.');
    // Its name holds the hash of its content.
    void reply
      .header('cache-control', 'public, max-age=31536000, immutable')
      .header('vary', 'Accept-Encoding, Origin')
      .type(lookup(name) ?? 'application/octet-stream');
    if (!/\bgzip\b/.test(request.headers['accept-encoding'] ?? '')) return reply.send(asset.plain);
    return reply.header('content-encoding', 'gzip').send((asset.packed ??= gzipSync(asset.plain)));
  }
}
