// Reads the token and body of an HTTP request, and sends JSON replies.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { toJson } from '../../protocol/codec.js';

export function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^Bearer +(\S+) *$/i.exec(headers.authorization ?? '')?.[1];
}

/** Returns the raw body, which is empty if the request has none. */
export function bodyOf({ body }: FastifyRequest): Uint8Array {
  return body instanceof Uint8Array ? body : new Uint8Array();
}

export function sendJson(reply: FastifyReply, status: number, value: object): FastifyReply {
  return reply.code(status).type('application/json; charset=utf-8').send(toJson(value));
}
