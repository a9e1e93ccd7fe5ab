// The parts of the agent's messages that Holdfast uses. As ACP asks, an optional field that is
// malformed counts as absent, and so does a malformed item of a list.
import type { PermissionOptionKind, ToolCallStatus } from '@agentclientprotocol/sdk';
import * as z from 'zod';

function maybe<T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> {
  return schema.optional().catch(undefined);
}

function some<T extends z.ZodType>(item: T, most: number): z.ZodType<z.output<T>[], unknown> {
  return z
    .unknown()
    .optional()
    .transform((list) =>
      (Array.isArray(list) ? list.slice(0, most) : []).flatMap(
        (each) => item.safeParse(each).data ?? [],
      ),
    );
}

const MAX_CHOICES = 1000;

const id = z.string().min(1).max(512);
const label = maybe(z.string().transform((text) => text.slice(0, 128)));
const fields = z.record(z.string(), z.unknown());
const flag = maybe(z.boolean());

export const envelope = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([id, z.number()]).nullish(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z
    .object({ code: maybe(z.number()), message: maybe(z.string()), data: z.unknown().optional() })
    .nullish(),
});
export type Envelope = z.infer<typeof envelope>;

export const initialized = z.object({
  protocolVersion: z.number(),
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
  z.object({ id, category: maybe(z.string()), currentValue: id, options: choices }),
  32,
);
export type ConfigOptions = z.output<typeof configOptions>;

export const opened = z.object({
  sessionId: maybe(id),
  modes: maybe(z.object({ currentModeId: id, availableModes: some(z.object({ id }), 64) })),
  configOptions,
});

export const toolCall = z.object({
  toolCallId: id,
  name: label,
  title: maybe(z.string()),
  kind: label,
  status: maybe(
    z.enum(['pending', 'in_progress', 'completed', 'failed'] satisfies ToolCallStatus[]),
  ),
  content: some(
    z.object({
      content: maybe(z.object({ text: maybe(z.string()) })),
      path: maybe(z.string()),
      oldText: maybe(z.string()),
      newText: maybe(z.string()),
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
  options: some(z.object({ optionId: id, kind: z.enum(optionKinds) }), 64),
  _meta: maybe(fields),
});
export type PermissionRequest = z.output<typeof permissionRequest>;

const update = z.discriminatedUnion('sessionUpdate', [
  z.object({
    sessionUpdate: z.enum(['agent_message_chunk', 'agent_thought_chunk']),
    content: z.object({ text: maybe(z.string()) }),
    messageId: maybe(id),
    _meta: maybe(
      z.object({
        parentToolCallId: maybe(id),
        contextCompression: maybe(z.object({ newTokenCount: maybe(z.number()) })),
      }),
    ),
  }),
  toolCall.extend({ sessionUpdate: z.enum(['tool_call', 'tool_call_update']) }),
  z.object({ sessionUpdate: z.literal('usage_update'), used: z.number(), size: z.number() }),
  z.object({ sessionUpdate: z.literal('current_mode_update'), currentModeId: id }),
  z.object({ sessionUpdate: z.literal('config_option_update'), configOptions }),
  z.object({
    sessionUpdate: z.literal('available_commands_update'),
    availableCommands: some(z.object({ name: z.string() }), MAX_CHOICES),
  }),
]);
export type Update = z.output<typeof update>;

export const notification = z.object({ sessionId: z.string(), update });
