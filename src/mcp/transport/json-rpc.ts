// Extracts request ids from JSON-RPC messages. Both transports use them to tell when a batch has no
// open request left.
import type { RequestId } from '@modelcontextprotocol/sdk/types.js';

/** The same limit that the MCP SDK applies over HTTP. */
export const MAX_BATCH = 100;

function asId(id: unknown): RequestId | undefined {
  return typeof id === 'string' || typeof id === 'number' ? id : undefined;
}

export function requestedId(message: unknown): RequestId | undefined {
  const { method, id } = Object(message);
  return method === undefined ? undefined : asId(id);
}

export function respondedId(message: unknown): RequestId | undefined {
  const { method, id } = Object(message);
  return method === undefined ? asId(id) : undefined;
}

/** A cancelled request gets no response. */
export function cancelledId(message: unknown): RequestId | undefined {
  const { method, params } = Object(message);
  return method === 'notifications/cancelled' ? asId(Object(params).requestId) : undefined;
}
