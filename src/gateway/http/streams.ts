// The streaming routes: server-sent events, and a terminal's raw output.
import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { ofKind } from '../../client/session-handle.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isProvisional, streamEnd } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import { invalidParams } from '../../protocol/parse-call.js';
import { EVENT_DATA, STREAMS, type SessionEvent } from '../../protocol/session.js';
import type { Logger } from '../../system/logger.js';
import type { AuthenticatedRequest } from '../auth/authenticated-request.js';
import { toPublicError } from '../public-error.js';
import { checkOutputCursor, type OutputReader } from '../shared-output.js';
import { authOf } from './request-hooks.js';

/** Proxies drop a connection that stays idle for long. */
const HEARTBEAT_MS = 15_000;

interface StreamRequest {
  outputs: OutputReader;
  log: Logger;
  auth: AuthenticatedRequest;
  request: FastifyRequest;
  reply: FastifyReply;
}

const wholeNumber = z
  .string()
  .regex(/^\d{1,15}$/, 'must be a whole number')
  .transform(Number);

export const STREAM_QUERIES = {
  events: z.strictObject({
    after: wholeNumber
      .default(0)
      .describe('The last `seq` seen. `Last-Event-ID` takes precedence.'),
  }),
  feed: z.strictObject({
    position: z.string().optional().describe("An event's id. `Last-Event-ID` takes precedence."),
    types: z
      .string()
      .refine(
        (given) => given.split(',').every((type) => Object.hasOwn(EVENT_DATA, type)),
        'must be event types, such as exited',
      )
      .optional()
      .describe('Only these event types, with commas between them.'),
  }),
  output: z.strictObject({
    cursor: wholeNumber.default(0),
    follow: z
      .enum(['', '1', 'true', '0', 'false'])
      .default('false')
      .describe('Keep streaming until the session has finished.'),
    stream: z.enum(STREAMS).default('stdout'),
  }),
};

function queryOf<Schema extends z.ZodType>(
  { request }: StreamRequest,
  schema: Schema,
  resumeParam?: string,
): z.output<Schema> {
  const resumed = resumeParam && request.headers['last-event-id'];
  // An empty value, as in `?cursor=&follow=1`, counts as absent. An empty `follow` means true.
  const given = Object.entries(request.query ?? {}).filter(
    ([name, value]) => value !== '' || name === 'follow',
  );
  const parsed = schema.safeParse({
    ...Object.fromEntries(given),
    ...(resumed && { [resumeParam]: resumed }),
  });
  if (parsed.success) return parsed.data;
  throw invalidParams(resumed ? 'The query, with Last-Event-ID' : 'The query', parsed.error);
}

function sessionIdOf({ request }: StreamRequest): unknown {
  return Object(request.params).id;
}

/**
 * Streams the pieces with backpressure. A failure destroys the response, so the client cannot
 * mistake it for a complete one.
 */
async function respond(
  { log, auth, reply }: StreamRequest,
  headers: OutgoingHttpHeaders,
  pieces: AsyncIterable<string | Uint8Array>,
  heartbeat?: string,
): Promise<void> {
  const response = reply.hijack().raw;
  response.writeHead(200, { ...headers, 'x-accel-buffering': 'no' }).flushHeaders();
  const heartbeatTimer =
    heartbeat &&
    setInterval(() => {
      if (!response.writableNeedDrain) response.write(heartbeat);
    }, HEARTBEAT_MS);
  try {
    for await (const piece of pieces)
      if (!response.write(piece)) await once(response, 'drain', auth);
    response.end();
  } catch (error) {
    // Called only to log an unexpected error: the headers are sent, so no reply is possible.
    if (!auth.signal.aborted) toPublicError(log, error);
    response.destroy();
  } finally {
    if (heartbeatTimer) clearInterval(heartbeatTimer);
  }
}

function respondWithEvents(context: StreamRequest, pieces: AsyncIterable<string>): Promise<void> {
  return respond(context, { 'content-type': 'text/event-stream' }, pieces, ':\n\n');
}

function formatEvent(id: string | number, event: SessionEvent): string {
  return `id: ${id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

async function streamEvents(context: StreamRequest): Promise<void> {
  const { auth, reply } = context;
  const { after } = queryOf(context, STREAM_QUERIES.events, 'after');
  const session = await auth.follow(sessionIdOf(context));
  // Status 204 tells a browser's EventSource not to reconnect.
  if (session.facts.lifecycle === 'closed' && after >= session.facts.lastSeq)
    return reply.code(204).send();
  async function* pieces(): AsyncGenerator<string> {
    let gap = '';
    const onGap = (through: number): void =>
      void (gap = `event: gap\ndata: {"through":${through}}\n\n`);
    for await (const event of session.events({ after, onGap, signal: auth.signal })) {
      yield gap + formatEvent(event.seq, event);
      gap = '';
    }
  }
  await respondWithEvents(context, pieces());
}

async function streamFeed(context: StreamRequest): Promise<void> {
  const { auth } = context;
  const query = queryOf(context, STREAM_QUERIES.feed, 'position');
  const params = { position: query.position, types: query.types?.split(',') };
  // `call` is untyped, and returns the method table's result for the method.
  const first = (await auth.call('session.feed', params)) as Result<'session.feed'>;
  const formatPage = ({ events, positions, gap }: Result<'session.feed'>): string =>
    (gap ? 'event: gap\ndata: {}\n\n' : '') +
    events.map((event, at) => formatEvent(positions[at] ?? '', event)).join('');
  async function* pieces(): AsyncGenerator<string> {
    yield formatPage(first);
    for await (const page of auth.retryingClient.feed(
      { ...params, position: first.position },
      auth,
    ))
      yield formatPage(page);
  }
  await respondWithEvents(context, pieces());
}

async function streamOutput(context: StreamRequest): Promise<void> {
  const { outputs, auth } = context;
  const { cursor, follow, stream } = queryOf(context, STREAM_QUERIES.output);
  const session = ofKind(await auth.follow(sessionIdOf(context)), 'terminal');
  checkOutputCursor(session.facts, stream, cursor);
  const end = follow === '0' || follow === 'false' ? streamEnd(session.facts, stream) : Infinity;
  const first = await session.read({ format: 'raw', stream, cursor, maxBytes: 1 }, auth);
  // A replica may lack the start of the output. A follower waits for the node instead of skipping
  // it.
  const start = isProvisional(first) && end === Infinity ? cursor : first.range.start;
  async function* pieces(): AsyncGenerator<Uint8Array> {
    if (start >= end) return;
    for await (const { offset, data, gap } of outputs.read(session, stream, start, auth.signal)) {
      // A raw byte stream has no way to report a gap.
      if (gap) throw new HoldfastError('cursor_gap', 'Output was evicted before it was sent.');
      yield data.subarray(0, end - offset);
      if (offset + data.length >= end) return;
    }
  }
  await respond(
    context,
    { 'content-type': 'application/octet-stream', 'holdfast-cursor': start },
    pieces(),
  );
}

export function addStreamRoutes(app: FastifyInstance, outputs: OutputReader, log: Logger): void {
  const routes = {
    '/v1/events': streamFeed,
    '/v1/sessions/:id/events': streamEvents,
    '/v1/sessions/:id/output': streamOutput,
  };
  for (const [url, stream] of Object.entries(routes))
    app.get(url, (request, reply) =>
      stream({ outputs, log, auth: authOf(request), request, reply }),
    );
}
