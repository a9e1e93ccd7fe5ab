// Generates docs/protocol.md from the method table and the protocol's schemas.
import * as z from 'zod';
import {
  exportItem,
  permissionRules,
  queuedMessage,
  turnOutcome,
} from '../../src/protocol/agent-methods.js';
import { content, question, todo, usage } from '../../src/protocol/agent-conversation.js';
import { action, capabilities, FAILURE_CODES, recovery } from '../../src/protocol/agent.js';
import { ERROR_CAUSES } from '../../src/protocol/error-causes.js';
import { ERROR_CODES } from '../../src/protocol/errors.js';
import { commonParams } from '../../src/protocol/method.js';
import { METHODS } from '../../src/protocol/methods.js';
import { condition, outcome, until } from '../../src/protocol/conditions.js';
import {
  commandFacts,
  outputLine,
  outputPosition,
  searchMatch,
} from '../../src/protocol/inspection-methods.js';
import {
  lifetime,
  monitorCondition,
  monitorDefinition,
  monitorFacts,
  notify,
} from '../../src/protocol/monitor.js';
import { inboxItem, unseen } from '../../src/protocol/inbox.js';
import { inputBlock, promptText } from '../../src/protocol/prompt.js';
import { run, screen, screenModes } from '../../src/protocol/screen.js';
import {
  activity,
  agentFacts,
  commonFacts,
  terminalFacts,
  EVENT_DATA,
  monitorEvent,
  operation,
  range,
  sessionEvent,
  sessionFacts,
} from '../../src/protocol/session.js';
import { bytes, bytesParam } from '../../src/protocol/bytes.js';
import { taskEvent } from '../../src/protocol/tooling-methods.js';
import { extension, manifest, mcpServer, pin, skill, task } from '../../src/protocol/tooling.js';
import { reviewComment, worktreeTurn } from '../../src/protocol/review-methods.js';
import { fileEntry, shipment, workspace, worktree } from '../../src/protocol/workspace.js';
import { code, table } from './markdown.js';

type Schema = z.core.JSONSchema.JSONSchema;

/** Schemas that get their own section, with its heading. Other tables link to that section. */
const SHAPES = new Map<z.ZodType, string>([
  [commonFacts, 'Session'],
  [terminalFacts, 'Terminal'],
  [agentFacts, 'Agent'],
  [activity, 'Activity'],
  [outcome, 'Outcome'],
  [screen, 'Screen'],
  [screenModes, 'Modes'],
  [run, 'Run'],
  [commandFacts, 'Command'],
  [searchMatch, 'Match'],
  [outputPosition, 'Position'],
  [outputLine, 'Line'],
  [monitorFacts, 'Monitor'],
  [monitorDefinition, 'Definition'],
  [monitorEvent, 'Monitor event'],
  [operation, 'Operation'],
  [inboxItem, 'Inbox item'],
  [unseen, 'Unseen'],
  [capabilities, 'Capabilities'],
  [turnOutcome, 'Turn outcome'],
  [action, 'Action'],
  [question, 'Question'],
  [todo, 'Todo'],
  [content, 'Content'],
  [usage, 'Usage'],
  [permissionRules, 'Rules'],
  [queuedMessage, 'Follow-up'],
  [exportItem, 'Item'],
  [recovery, 'Recovery'],
  [task, 'Task'],
  [taskEvent, 'Task event'],
  [skill, 'Skill'],
  [mcpServer, 'Server'],
  [extension, 'Extension'],
  [manifest, 'Manifest'],
  [pin, 'Pin'],
  [workspace, 'Workspace'],
  [fileEntry, 'Entry'],
  [worktree, 'Worktree'],
  [worktreeTurn, 'Worktree turn'],
  [reviewComment, 'Comment'],
  [shipment, 'Shipment'],
]);

/** Discriminated unions that get their own section: its heading, and its last column's. */
const UNIONS = [
  [condition, 'Conditions', 'Met when'],
  [monitorCondition, 'Monitor conditions', 'Met when'],
  [notify, 'Schedules', 'Emits an event for'],
  [lifetime, 'Lifetimes', 'Lasts until'],
  [inputBlock, 'Input blocks', 'Meaning'],
] as const;

function link(heading: string): string {
  return `[${heading.toLowerCase()}](#${heading.toLowerCase().replaceAll(' ', '-')})`;
}

/** How a schema is written where it is a field's type. */
const TYPE_NAMES = new Map<unknown, string>([
  ...[...SHAPES].map(([shape, heading]) => [shape, link(heading)] as const),
  ...UNIONS.map(([union, heading]) => [union, `one of the ${link(heading)}`] as const),
  [sessionFacts, link('Session')],
  [promptText, 'string or {`blobId`}'],
  [sessionEvent, '[event](#events)'],
  [until, '[condition](#conditions), or a list of up to 16'],
  [range, '[range](#range)'],
  [bytes, 'bytes'],
  [bytesParam, 'bytes'],
]);

function schemaOf(type: z.ZodType): Schema {
  return z.toJSONSchema(type, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      if (zodSchema !== type && TYPE_NAMES.has(zodSchema))
        jsonSchema.title = TYPE_NAMES.get(zodSchema);
    },
  });
}

function typeOf(schema: Schema): string {
  if (schema.title) return schema.title;
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' or ');
  if (schema.const !== undefined) return code(schema.const);
  if (schema.enum) return schema.enum.map(code).join(', ');
  // The cast is safe because no protocol schema is a tuple.
  if (schema.items) return `list of ${typeOf(schema.items as Schema)}`;
  if (schema.properties) return `{${inline(schema)}}`;
  if (schema.type !== 'object') return String(schema.type);
  return Object(schema.additionalProperties).type === 'string' ? 'map of strings' : 'map';
}

function fieldsOf(schema: Schema, omitted: string[] = []): [name: string, field: Schema][] {
  return Object.entries(schema.properties ?? {})
    .filter(([name]) => !omitted.includes(name))
    .map(([name, field]) => [
      code(schema.required?.includes(name) ? name : `${name}?`),
      // zod never emits the boolean form of a schema for a property.
      field as Schema,
    ]);
}

function inline(schema: Schema, omitted?: string[]): string {
  const choices = (field: Schema): string => (field.enum ? ` (${typeOf(field)})` : '');
  return fieldsOf(schema, omitted)
    .map(([name, field]) => name + choices(field))
    .join(', ');
}

function fieldTable(title: string, type: z.ZodType, omitted?: string[]): string {
  const rows = fieldsOf(schemaOf(type), omitted).map(([name, field]) => {
    const defaultNote =
      field.default === undefined || ['[]', '{}'].includes(JSON.stringify(field.default))
        ? ''
        : `Default ${code(Object(field.default).kind ?? field.default)}.`;
    return [name, typeOf(field), `${field.description ?? ''} ${defaultNote}`.trim()];
  });
  return rows.length > 0 ? table([title, 'Type', 'Meaning'], rows) : '';
}

export function protocolPage(): string {
  const methods = Object.entries(METHODS).map(
    ([name, { summary, params, result }]) =>
      `### ${name}\n\n${summary}\n\n${fieldTable('Param', params, Object.keys(commonParams))}\n\n${fieldTable('Result', result, ['replayed'])}`,
  );
  const shapes = [...SHAPES].map(([shape, heading]) => {
    if (shape !== terminalFacts && shape !== agentFacts)
      return `### ${heading}\n\n${fieldTable('Field', shape)}`;
    return `### ${heading}\n\nA ${link('Session')} of this kind also has:\n\n${fieldTable('Field', shape, Object.keys(commonFacts.shape))}`;
  });
  const unions = UNIONS.map(([union, heading, meaning]) => {
    const tag = union.def.discriminator;
    const rows = union.options.map((option) => [
      code(option.shape[tag].value),
      inline(schemaOf(option), [tag]),
      option.description ?? '',
    ]);
    return `### ${heading}\n\n${table([code(tag), 'Fields', meaning], rows)}`;
  });
  const failures = Object.entries(FAILURE_CODES).map(([name, meaning]) => [code(name), meaning]);
  const events = Object.entries(EVENT_DATA).map(([type, data]) => [
    code(type),
    inline(schemaOf(data)),
  ]);
  const errors = Object.entries(ERROR_CODES).map(([name, meaning]) => [code(name), meaning]);
  const causes = Object.entries(ERROR_CAUSES).map(([name, meaning]) => [code(name), meaning]);
  return `# Protocol reference

This page lists the [methods](#methods), [data shapes](#shapes), [events](#events), [error codes](#errors) and [agent failure codes](#failures) of protocol version 1. Call the methods through the [SDK](sdk.md), [HTTP or a WebSocket](gateway.md), [NATS](nats.md), or \`holdfast call\`. Their behaviour is described in [Terminals](terminals.md), [Agents](agents.md), [Approvals](approvals.md), [Workspaces](workspaces.md) and [An agent's tools](tools.md).

- A name that ends in \`?\` is optional. \`null\` counts as absent.
- Unknown params are rejected.
- Clients must ignore result fields, event types and error codes that they don't know.
- Times are milliseconds since the Unix epoch, and durations are milliseconds.

## Methods

${fieldTable('Param of every method', z.object(commonParams))}

${methods.join('\n\n')}

## Shapes

${[...shapes, ...unions].join('\n\n')}

### Range

\`{start, end}\` as byte offsets in the raw output. \`end\` is exclusive.

## Events

An event is \`{sessionId, seq, at, type, turnId?, data}\`. \`seq\` counts from 1 in each session, with no gaps.

- Lifecycle events occur at most once each, in this order: \`created\`, \`running\`, \`exited\` or \`lost\`, \`closed\`. An agent session never emits \`exited\`.
- The types from \`accepted\` to the end of the table occur only in agent sessions.
- \`stream_gap\` is not stored. The SDK and the gateway emit it in place of events that are no longer retained.

${table(['`type`', '`data`'], events)}

## Errors

${table(['`code`', 'Meaning'], errors)}

Many errors also have a \`details.cause\`, with the other details that its row names. Use these instead of matching on \`message\`, which may be reworded. Treat an unknown cause as absent.

${table(['`details.cause`', 'Meaning'], causes)}

## Failures

These codes say why an agent, a turn or a compression failed, or why Holdfast cancelled a turn.

${table(['`code`', 'Meaning'], failures)}
`;
}
