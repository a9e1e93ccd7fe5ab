// The parts of the agent's messages that Holdfast uses. As ACP asks, an optional field that is
// malformed counts as absent, and so does a malformed item of a list.
import type { PermissionOptionKind, ToolCallStatus } from '@agentclientprotocol/sdk';
import * as z from 'zod';
import { headOf } from '../../system/text-ends.js';

export function maybe<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

export function some<T extends z.ZodType>(
  item: T,
  most: number,
): z.ZodType<z.output<T>[], unknown> {
  return z
    .unknown()
    .optional()
    .transform((list) =>
      (Array.isArray(list) ? list.slice(0, most) : []).flatMap(
        (each) => item.safeParse(each).data ?? [],
      ),
    );
}

/** Text that is cut to `length`. */
export function clipped(length: number): z.ZodType<string, string> {
  return z.string().transform((text) => headOf(text, length));
}

const MAX_CHOICES = 1000;
const MAX_COMMANDS = 256;
const MAX_TODOS = 100;

const id = z.string().min(1).max(512);
const label = maybe(clipped(128));
const text = maybe(z.string());
const fields = z.record(z.string(), z.unknown());
const flag = maybe(z.boolean());
const count = maybe(z.number().min(0));

export const envelope = z.object({
  id: z.union([id, z.number()]).nullish(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z
    .preprocess(
      (error) => (typeof error === 'string' ? { message: error } : error),
      z.object({ code: maybe(z.number()), message: text, data: z.unknown().optional() }).nullish(),
    )
    .optional(),
});
export type Envelope = z.infer<typeof envelope>;

export const initialized = z.object({
  protocolVersion: z.coerce.number(),
  agentInfo: maybe(z.object({ name: label })),
  authMethods: some(z.object({ id, name: label, type: label }), 16),
  agentCapabilities: maybe(
    z.object({
      loadSession: flag,
      promptCapabilities: maybe(z.object({ image: flag, embeddedContext: flag })),
      mcpCapabilities: maybe(z.object({ http: flag })),
      sessionCapabilities: maybe(z.object({ resume: maybe(fields) })),
    }),
  ),
});

/** Choices may come in groups. They are counted before any is parsed, which costs far more. */
const choices = z
  .array(z.unknown())
  .transform((all): unknown =>
    all.slice(0, MAX_CHOICES).flatMap((each) => Object(each).options ?? each),
  )
  .pipe(some(z.object({ value: id, name: label }), MAX_CHOICES));

export const configOptions = some(
  z.object({ id, category: text, currentValue: id, options: choices }),
  32,
);

/** The settings that the answer to an opening, or to a change of one of them, may hold. */
export const settings = z.object({
  sessionId: maybe(id),
  modes: maybe(z.object({ currentModeId: id, availableModes: some(z.object({ id }), 64) })),
  models: maybe(
    z.object({
      currentModelId: maybe(id),
      availableModels: some(z.object({ modelId: id, name: label }), MAX_CHOICES),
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

const uri = maybe(clipped(4096));

const block = z.preprocess(
  (given) => (typeof given === 'string' ? { type: 'text', text: given } : given),
  z.object({
    type: label,
    text,
    data: text,
    mimeType: label,
    uri,
    name: label,
    title: label,
    resource: maybe(z.object({ uri, mimeType: label, text, blob: text })),
  }),
);
export type Block = z.output<typeof block>;

/** ACP has one block in a chunk. Some agents send a list. */
const blocks = z.preprocess((given) => [given].flat(), some(block, 64));

export const toolCall = z.object({
  toolCallId: z.preprocess((given) => (typeof given === 'number' ? String(given) : given), id),
  name: label,
  title: text,
  kind: label,
  status: maybe(
    z.preprocess(
      (given) => (given === 'cancelled' || given === 'error' ? 'failed' : given),
      z.enum(['pending', 'in_progress', 'completed', 'failed'] satisfies ToolCallStatus[]),
    ),
  ),
  content: some(
    z.object({
      type: label,
      content: maybe(block),
      text,
      path: text,
      oldText: text,
      newText: text,
      _meta: maybe(fields),
    }),
    1024,
  ),
  locations: some(z.object({ path: z.string() }), 1024),
  rawInput: z.unknown().optional(),
  rawOutput: z.unknown().optional(),
  _meta: maybe(fields),
});
export type ToolCall = z.output<typeof toolCall>;

const optionKinds = [
  'allow_once',
  'allow_always',
  'reject_once',
  'reject_always',
] satisfies PermissionOptionKind[];

export const permissionRequest = z.object({
  toolCall,
  options: some(
    z.object({ optionId: id, name: maybe(clipped(256)), kind: z.enum(optionKinds) }),
    64,
  ),
  _meta: maybe(fields),
});
export type PermissionRequest = z.output<typeof permissionRequest>;

const todos = some(
  z.object({
    content: clipped(300),
    status: z.enum(['pending', 'in_progress', 'completed']).catch('pending'),
  }),
  MAX_TODOS,
);

/** What an adapter can say of an agent's message where ACP has no words for it. */
const ownUpdates = [
  /** Tokens to add to the turn's, with the fields of ACP's `usage`. */
  z.object({ sessionUpdate: z.literal('_tokens'), usage: tokens }),
  /** How many tokens the context holds now. */
  z.object({ sessionUpdate: z.literal('_context'), used: z.number() }),
  /** A turn that the agent began itself is over. */
  z.object({ sessionUpdate: z.literal('_turn_end'), usage: maybe(tokens) }),
  /** The turn's true stop reason, which wins over the one in the answer to the prompt. */
  z.object({ sessionUpdate: z.literal('_stop_reason'), stopReason: clipped(64) }),
  /** The turn has failed, though the answer to the prompt will not say so. */
  z.object({
    sessionUpdate: z.literal('_failure'),
    message: clipped(1000),
    /** It is about a turn that the agent began, and so not about a prompt that has since taken its place. */
    unprompted: maybe(z.boolean()),
  }),
  /** The next chunk of the answer, if it has this text, only repeats the message before it. */
  z.object({ sessionUpdate: z.literal('_echo'), text: z.string() }),
  /** The agent could not connect to one of the MCP servers that it was given. */
  z.object({ sessionUpdate: z.literal('_server_failed'), server: id, error: clipped(1000) }),
] as const;

export const update = z.discriminatedUnion('sessionUpdate', [
  z.object({
    sessionUpdate: z.enum(['agent_message_chunk', 'agent_thought_chunk']),
    content: blocks,
    messageId: maybe(id),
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
    cost: maybe(z.object({ amount: z.number().min(0), currency: clipped(8) })),
  }),
  z.object({ sessionUpdate: z.literal('current_mode_update'), currentModeId: id }),
  z.object({ sessionUpdate: z.literal('config_option_update'), configOptions }),
  z.object({
    sessionUpdate: z.literal('available_commands_update'),
    availableCommands: some(
      z.object({
        name: z.string().max(128),
        description: label,
        input: maybe(z.object({ hint: maybe(clipped(64)) })),
      }),
      MAX_COMMANDS,
    ),
  }),
  /** These repeat the prompt, name the agent's own session, or stream a compression's summary. */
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
