// The routes that go on for as long as a session does: server-sent events, and raw output.
import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { ofKind } from '../../client/session-handle.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isProvisional, streamEnd } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import { invalidParams } from '../../protocol/parse-call.js';
import { EVENT_DATA, STREAMS, type SessionEvent } from '../../protocol/session.js';
import type { GatewayParts } from '../parts.js';
import { checkOutputCursor } from '../shared-output.js';
import { toPublicError, type AuthenticatedRequest } from '../auth/authenticated-request.js';

/** Proxies drop a connection that is silent for long. */
const HEARTBEAT_MS = 15_000;

interface Streaming {
  parts: GatewayParts;
  visit: AuthenticatedRequest;
  request: FastifyRequest;
  reply: FastifyReply;
}

const place = z
  .string()
  .regex(/^\d{1,15}$/, 'must be a whole number')
  .transform(Number);

export const STREAM_QUERIES = {
  events: z.strictObject({
    after: place.default(0).describe('The last `seq` seen. `Last-Event-ID` wins over it.'),
  }),
  feed: z.strictObject({
    position: z.string().optional().describe("An event's id. `Last-Event-ID` wins over it."),
    types: z
      .string()
      .refine(
        (given) => given.split(',').every((type) => Object.hasOwn(EVENT_DATA, type)),
        'must be types of event, such as exited',
      )
      .optional()
      .describe('Only these event types, with commas between them.'),
  }),
  output: z.strictObject({
    cursor: place.default(0),
    follow: z
      .enum(['', '1', 'true', '0', 'false'])
      .default('false')
      .describe('Go on until the session has finished.'),
    stream: z.enum(STREAMS).default('stdout'),
  }),
};

function queryOf<Schema extends z.ZodType>(
  { request }: Streaming,
  schema: Schema,
  resumeParam?: string,
): z.output<Schema> {
  const resumed = resumeParam && request.headers['last-event-id'];
  // An empty value, as in `?cursor=&follow=1`, counts as absent. For `follow` it means yes.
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

function sessionIdOf({ request }: Streaming): unknown {
  return Object(request.params).id;
}

/** Sends the pieces no faster than they are read. A failure cuts the response off, so that it is seen. */
async function respond(
  { parts, visit, reply }: Streaming,
  headers: OutgoingHttpHeaders,
  pieces: AsyncIterable<string | Uint8Array>,
  heartbeat?: string,
): Promise<void> {
  const response = reply.hijack().raw;
  response.writeHead(200, { ...headers, 'x-accel-buffering': 'no' }).flushHeaders();
  const beating =
    heartbeat &&
    setInterval(() => response.writableNeedDrain || response.write(heartbeat), HEARTBEAT_MS);
  try {
    for await (const piece of pieces)
      if (!response.write(piece)) await once(response, 'drain', visit);
    response.end();
  } catch (error) {
    if (!visit.signal.aborted) toPublicError(parts, error);
    response.destroy();
  } finally {
    if (beating) clearInterval(beating);
  }
}

function respondWithEvents(streaming: Streaming, pieces: AsyncIterable<string>): Promise<void> {
  return respond(streaming, { 'content-type': 'text/event-stream' }, pieces, ':\n\n');
}

function sent(id: string | number, event: SessionEvent): string {
  return `id: ${id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

export async function streamEvents(streaming: Streaming): Promise<void> {
  const { visit, reply } = streaming;
  const { after } = queryOf(streaming, STREAM_QUERIES.events, 'after');
  const session = await visit.follow(sessionIdOf(streaming));
  // This is what tells a browser not to connect again.
  if (session.facts.lifecycle === 'closed' && after >= session.facts.lastSeq)
    return reply.code(204).send();
  async function* pieces(): AsyncGenerator<string> {
    let gap = '';
    const onGap = (through: number): void =>
      void (gap = `event: gap\ndata: {"through":${through}}\n\n`);
    for await (const event of session.events({ after, onGap, signal: visit.signal })) {
      yield gap + sent(event.seq, event);
      gap = '';
    }
  }
  await respondWithEvents(streaming, pieces());
}

export async function streamFeed(streaming: Streaming): Promise<void> {
  const { visit } = streaming;
  const query = queryOf(streaming, STREAM_QUERIES.feed, 'position');
  const params = { position: query.position, types: query.types?.split(',') };
  // It is the table's result for that method.
  const first = (await visit.call('session.feed', params)) as Result<'session.feed'>;
  const text = ({ events, positions, gap }: Result<'session.feed'>): string =>
    (gap ? 'event: gap\ndata: {}\n\n' : '') +
    events.map((event, at) => sent(positions[at] ?? '', event)).join('');
  async function* pieces(): AsyncGenerator<string> {
    yield text(first);
    for await (const page of visit.patient.feed({ ...params, position: first.position }, visit))
      yield text(page);
  }
  await respondWithEvents(streaming, pieces());
}

export async function streamOutput(streaming: Streaming): Promise<void> {
  const { parts, visit } = streaming;
  const { cursor, follow, stream } = queryOf(streaming, STREAM_QUERIES.output);
  const session = ofKind(await visit.follow(sessionIdOf(streaming)), 'terminal');
  checkOutputCursor(session.facts, stream, cursor);
  const end = follow === '0' || follow === 'false' ? streamEnd(session.facts, stream) : Infinity;
  const first = await session.read({ format: 'raw', stream, cursor, maxBytes: 1 }, visit);
  // A follower waits for what only the node has.
  const start = isProvisional(first) && end === Infinity ? cursor : first.range.start;
  async function* pieces(): AsyncGenerator<Uint8Array> {
    if (start >= end) return;
    for await (const { offset, data, gap } of parts.outputs.read(
      session,
      stream,
      start,
      visit.signal,
    )) {
      // Raw bytes have no way to tell of a hole.
      if (gap) throw new HoldfastError('cursor_gap', 'Output was evicted before it was sent.');
      yield data.subarray(0, end - offset);
      if (offset + data.length >= end) return;
    }
  }
  await respond(
    streaming,
    { 'content-type': 'application/octet-stream', 'holdfast-cursor': start },
    pieces(),
  );
}
