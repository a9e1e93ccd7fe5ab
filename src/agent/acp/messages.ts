// Schemas for the parts of an agent's ACP messages that Holdfast reads. As ACP requires, a
// malformed optional field or list item is treated as absent.
import type { PermissionOptionKind, ToolCallStatus } from '@agentclientprotocol/sdk';
import * as z from 'zod';
import { headOf } from '../../system/truncate-text.js';

/** An optional field that counts as absent if it is malformed. */
export function lenient<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

/** A list that drops malformed items, and any items after the first `maxItems`. */
export function lenientList<T extends z.ZodType>(
  item: T,
  maxItems: number,
): z.ZodType<z.output<T>[], unknown> {
  return z
    .unknown()
    .optional()
    .transform((list) =>
      (Array.isArray(list) ? list.slice(0, maxItems) : []).flatMap(
        (each) => item.safeParse(each).data ?? [],
      ),
    );
}

/** A string, truncated to `length`. */
export function clipped(length: number): z.ZodType<string, string> {
  return z.string().transform((text) => headOf(text, length));
}

const MAX_CHOICES = 1000;
const MAX_COMMANDS = 256;
const MAX_TODOS = 100;

const id = z.string().min(1).max(512);
const label = lenient(clipped(128));
const text = lenient(z.string());
const fields = z.record(z.string(), z.unknown());
const flag = lenient(z.boolean());
const count = lenient(z.number().min(0));

export const envelope = z.object({
  id: z.union([id, z.number()]).nullish(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z
    .preprocess(
      (error) => (typeof error === 'string' ? { message: error } : error),
      z
        .object({ code: lenient(z.number()), message: text, data: z.unknown().optional() })
        .nullish(),
    )
    .optional(),
});
export type Envelope = z.infer<typeof envelope>;

export const initialized = z.object({
  protocolVersion: z.coerce.number(),
  agentInfo: lenient(z.object({ name: label })),
  authMethods: lenientList(z.object({ id, name: label, type: label }), 16),
  agentCapabilities: lenient(
    z.object({
      loadSession: flag,
      promptCapabilities: lenient(z.object({ image: flag, embeddedContext: flag })),
      mcpCapabilities: lenient(z.object({ http: flag })),
      sessionCapabilities: lenient(z.object({ resume: lenient(fields) })),
    }),
  ),
});

/** Choices may be grouped. The list is truncated before parsing, which is the expensive part. */
const choices = z
  .array(z.unknown())
  .transform((all): unknown =>
    all.slice(0, MAX_CHOICES).flatMap((each) => Object(each).options ?? each),
  )
  .pipe(lenientList(z.object({ value: id, name: label }), MAX_CHOICES));

export const configOptions = lenientList(
  z.object({ id, category: text, currentValue: id, options: choices }),
  32,
);

/** The settings in a reply to opening a session or to changing a setting. */
export const settings = z.object({
  sessionId: lenient(id),
  modes: lenient(
    z.object({ currentModeId: id, availableModes: lenientList(z.object({ id }), 64) }),
  ),
  models: lenient(
    z.object({
      currentModelId: lenient(id),
      availableModels: lenientList(z.object({ modelId: id, name: label }), MAX_CHOICES),
    }),
  ),
  configOptions,
});
export type ReportedSettings = z.output<typeof settings>;

export const tokens = z.object({
  inputTokens: count,
  outputTokens: count,
  cachedReadTokens: count,
  cachedWriteTokens: count,
  thoughtTokens: count,
  totalTokens: count,
});

const uri = lenient(clipped(4096));

const block = z.preprocess(
  (value) => (typeof value === 'string' ? { type: 'text', text: value } : value),
  z.object({
    type: label,
    text,
    data: text,
    mimeType: label,
    uri,
    name: label,
    title: label,
    resource: lenient(z.object({ uri, mimeType: label, text, blob: text })),
  }),
);
export type AcpBlock = z.output<typeof block>;

/** ACP has one block in a chunk. Some agents send a list. */
const blocks = z.preprocess((value) => [value].flat(), lenientList(block, 64));

export const toolCall = z.object({
  toolCallId: z.preprocess((value) => (typeof value === 'number' ? String(value) : value), id),
  name: label,
  title: text,
  kind: label,
  status: lenient(
    z.preprocess(
      (value) => (value === 'cancelled' || value === 'error' ? 'failed' : value),
      z.enum(['pending', 'in_progress', 'completed', 'failed'] satisfies ToolCallStatus[]),
    ),
  ),
  content: lenientList(
    z.object({
      type: label,
      content: lenient(block),
      text,
      path: text,
      oldText: text,
      newText: text,
      _meta: lenient(fields),
    }),
    1024,
  ),
  locations: lenientList(z.object({ path: z.string() }), 1024),
  rawInput: z.unknown().optional(),
  rawOutput: z.unknown().optional(),
  _meta: lenient(fields),
});
export type ToolCall = z.output<typeof toolCall>;

const optionKinds = [
  'allow_once',
  'allow_always',
  'reject_once',
  'reject_always',
] satisfies PermissionOptionKind[];

export const acpPermissionRequest = z.object({
  toolCall,
  options: lenientList(
    z.object({ optionId: id, name: lenient(clipped(256)), kind: z.enum(optionKinds) }),
    64,
  ),
  _meta: lenient(fields),
});
export type AcpPermissionRequest = z.output<typeof acpPermissionRequest>;

const todos = lenientList(
  z.object({
    content: clipped(300),
    status: z.enum(['pending', 'in_progress', 'completed']).catch('pending'),
  }),
  MAX_TODOS,
);

/** Holdfast's own update types, with which an adapter reports what ACP can't express. */
const ownUpdates = [
  /** Tokens to add to the turn's usage. */
  z.object({ sessionUpdate: z.literal('_tokens'), usage: tokens }),
  /** The number of tokens in the model's context. */
  z.object({ sessionUpdate: z.literal('_context'), used: z.number() }),
  /** A turn that the agent began by itself has ended. */
  z.object({ sessionUpdate: z.literal('_turn_end'), usage: lenient(tokens) }),
  /** The real stop reason, which overrides the one in the reply to the prompt. */
  z.object({ sessionUpdate: z.literal('_stop_reason'), stopReason: clipped(64) }),
  /** The turn has failed, though the reply to the prompt will report success. */
  z.object({
    sessionUpdate: z.literal('_failure'),
    message: clipped(1000),
    /** The failure belongs to a turn that the agent began, not to a prompt that superseded that turn. */
    unprompted: lenient(z.boolean()),
  }),
  /** Drop the next message chunk if it has this text, because it repeats the previous message. */
  z.object({ sessionUpdate: z.literal('_echo'), text: z.string() }),
  /** The agent could not connect to one of its MCP servers. */
  z.object({ sessionUpdate: z.literal('_server_failed'), server: id, error: clipped(1000) }),
] as const;

export const update = z.discriminatedUnion('sessionUpdate', [
  z.object({
    sessionUpdate: z.enum(['agent_message_chunk', 'agent_thought_chunk']),
    content: blocks,
    messageId: lenient(id),
  }),
  toolCall.extend({ sessionUpdate: z.enum(['tool_call', 'tool_call_update']) }),
  z.object({ sessionUpdate: z.literal('plan'), entries: todos }),
  z.object({
    sessionUpdate: z.literal('plan_update'),
    plan: z.object({ entries: todos, content: text }),
  }),
  z.object({ sessionUpdate: z.literal('plan_removed') }),
  z.object({
    sessionUpdate: z.literal('notice'),
    severity: z.enum(['info', 'warning', 'error']).catch('info'),
    title: z.string(),
    description: text,
  }),
  z.object({ sessionUpdate: z.literal('compaction_update'), status: label, error: text }),
  z.object({
    sessionUpdate: z.literal('usage_update'),
    used: count,
    size: count,
    cost: lenient(z.object({ amount: z.number().min(0), currency: clipped(8) })),
  }),
  z.object({ sessionUpdate: z.literal('current_mode_update'), currentModeId: id }),
  z.object({ sessionUpdate: z.literal('config_option_update'), configOptions }),
  z.object({
    sessionUpdate: z.literal('available_commands_update'),
    availableCommands: lenientList(
      z.object({
        name: z.string().max(128),
        description: label,
        input: lenient(z.object({ hint: lenient(clipped(64)) })),
      }),
      MAX_COMMANDS,
    ),
  }),
  /** Known and ignored: an echo of the prompt, the session's title, and a compression's summary. */
  z.object({
    sessionUpdate: z.enum([
      'user_message_chunk',
      'session_info_update',
      'compaction_summary_chunk',
    ]),
  }),
  ...ownUpdates,
]);
export type Update = z.output<typeof update>;
