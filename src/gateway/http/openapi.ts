// Builds the gateway's OpenAPI document from the method table.
import * as z from 'zod';
import { ERROR_CODES } from '../../protocol/errors.js';
import { METHODS } from '../../protocol/methods.js';
import { sessionEvent } from '../../protocol/session.js';
import { bytes, bytesParam } from '../../protocol/bytes.js';
import { version } from '../../system/installation.js';
import { STREAM_QUERIES } from './streams.js';

const BYTES = { type: 'string', contentEncoding: 'base64' };

const EVENT = {
  type: 'object',
  required: ['sessionId', 'seq', 'at', 'type', 'data'],
  properties: {
    ...{ sessionId: { type: 'string' }, seq: { type: 'integer' }, at: { type: 'integer' } },
    ...{ type: { type: 'string' }, turnId: { type: 'string' }, data: { type: 'object' } },
  },
};

/** Explicit JSON Schemas for the zod types that do not convert well. */
const SCHEMA_OVERRIDES = new Map<unknown, object>([
  [bytes, BYTES],
  [bytesParam, BYTES],
  [sessionEvent, EVENT],
]);

const failure = z.object({
  ok: z.literal(false),
  error: z.object({
    code: z
      .string()
      .describe(
        `One of ${Object.keys(ERROR_CODES).join(', ')}, or a code added in a later version.`,
      ),
    message: z.string(),
    retryable: z.boolean(),
    details: z.record(z.string(), z.unknown()).optional(),
  }),
});

function schemaOf(type: z.ZodType): z.core.JSONSchema.JSONSchema {
  const schema = z.toJSONSchema(type, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const replacement = SCHEMA_OVERRIDES.get(zodSchema);
      if (replacement) Object.assign(jsonSchema, { anyOf: undefined }, replacement);
    },
  });
  return { ...schema, $schema: undefined };
}

function json(type: z.ZodType): object {
  return { 'application/json': { schema: schemaOf(type) } };
}

function responses(description: string, content: object): object {
  return { 200: { description, content }, default: { $ref: '#/components/responses/failure' } };
}

function stream(
  operationId: string,
  summary: string,
  query: z.ZodType,
  type: string,
  hasSessionId = true,
): object {
  const inQuery = Object.entries(schemaOf(query).properties ?? {}).map(([name, schema]) => ({
    name,
    in: 'query',
    schema,
  }));
  const inPath = hasSessionId
    ? [{ name: 'id', in: 'path', required: true, schema: { type: 'string' } }]
    : [];
  return {
    get: {
      operationId,
      summary,
      parameters: [...inPath, ...inQuery],
      responses: responses(summary, { [type]: {} }),
    },
  };
}

export function openApi(): object {
  const methods = Object.entries(METHODS).map(([name, { summary, params, result }]) => [
    `/v1/${name}`,
    {
      post: {
        ...{ operationId: name.replace('.', '_'), summary, tags: [name.split('.')[0]] },
        parameters: [
          { name: 'Idempotency-Key', in: 'header', schema: { type: 'string', maxLength: 128 } },
        ],
        requestBody: { content: json(params) },
        responses: responses('The result.', json(z.object({ ok: z.literal(true), result }))),
      },
    },
  ]);
  const [events, raw] = ['text/event-stream', 'application/octet-stream'];
  return {
    openapi: '3.1.0',
    info: { title: 'Holdfast', version: version() },
    security: [{ token: [] }],
    paths: {
      ...Object.fromEntries(methods),
      '/v1/events': stream(
        'events',
        "The events of all the owner's sessions.",
        STREAM_QUERIES.feed,
        events,
        false,
      ),
      '/v1/sessions/{id}/events': stream(
        'session_event_stream',
        "A session's events.",
        STREAM_QUERIES.events,
        events,
      ),
      '/v1/sessions/{id}/output': stream(
        'session_output',
        "A session's raw output.",
        STREAM_QUERIES.output,
        raw,
      ),
    },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: { failure: { description: 'An error.', content: json(failure) } },
    },
  };
}
