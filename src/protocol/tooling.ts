// The schemas for an agent's skills, MCP servers and tasks, and for extensions, which package
// skills and servers.
import * as z from 'zod';
import { name, sha256, systemText } from './text.js';

/** The MCP server of Holdfast's own tools, which every hosted agent has. */
export const OWN_SERVER = 'holdfast';

/**
 * Some agents name a tool `<server>_<tool>`, so the tools of a server called `holdfast_agent` could
 * pass for Holdfast's own.
 */
export const serverId = name.refine(
  (id) => !/^holdfast(?:_|$)/i.test(id),
  "is reserved for Holdfast's own server",
);

export const skill = z.strictObject({
  name: z
    .string()
    .max(64)
    .regex(/^[a-z0-9]+(?:-[a-z0-9]+)*$/, 'must be lower-case words with "-" between them'),
  description: z
    .string()
    .trim()
    .min(1)
    .max(1024)
    .describe('What the skill is for. The agent uses this to decide when to load it.'),
  body: z
    .string()
    .max(128 << 10)
    .describe("The skill's instructions, in Markdown."),
});
export type Skill = z.infer<typeof skill>;

export const mcpServer = z.object({
  serverId: z.string(),
  description: z.string().optional(),
  extensionId: z.string().optional().describe('The extension that provides the server.'),
  enabled: z.boolean(),
  status: z.enum(['connecting', 'connected', 'failed', 'disabled']),
  error: z.string().optional().describe('Why the connection failed.'),
  tools: z.array(z.object({ name: z.string(), description: z.string().optional() })),
  checkedAt: z.number().optional().describe('When Holdfast last connected to the server.'),
});
export type McpServer = z.infer<typeof mcpServer>;

export const offeredServer = mcpServer.pick({ serverId: true, description: true });

const revision = z.number().int().min(0);

export const pin = z.strictObject({
  extensionId: name,
  packageRevision: revision,
  packageDigest: sha256,
  settingsRevision: revision
    .optional()
    .describe("The revision of the extension's settings. Defaults to the newest."),
});
export type Pin = z.infer<typeof pin>;

function areDistinct(names: string[]): boolean {
  return new Set(names).size === names.length;
}

export const skills = z
  .array(skill)
  .max(64)
  .refine((all) => areDistinct(all.map((each) => each.name)), 'must have distinct names');

export const pins = z
  .array(pin)
  .max(16)
  .refine(
    (all) => areDistinct(all.map((each) => each.extensionId)),
    'must name each extension once',
  );

const VARIABLE_NAME = /^[A-Za-z_]\w{0,127}$/;

const value = systemText.max(4096);

function boundedRecord<T extends z.ZodType>(
  maxKeys: number,
  key: z.ZodString,
  item: T,
): z.ZodRecord<z.ZodString, T> {
  return z
    .record(key, item)
    .refine((map) => Object.keys(map).length <= maxKeys, `at most ${maxKeys} are allowed`);
}

const serverEnv = boundedRecord(32, z.string().regex(VARIABLE_NAME), value);

const serverEntry = z
  .strictObject({
    use: serverId.optional(),
    command: value.min(1).optional(),
    args: z.array(value).max(64).optional(),
    env: serverEnv.optional(),
  })
  .refine(
    ({ use, command, args }) => (use === undefined ? command !== undefined : !(command ?? args)),
    'must have either "use", or "command" with any "args"',
  );
export type ServerEntry = z.infer<typeof serverEntry>;

export const manifest = z.strictObject({
  name,
  version: z.string().max(64).optional(),
  description: z.string().max(1024).optional(),
  skills: z
    .array(value.min(1))
    .max(64)
    .default([])
    .describe("The skills' directories in the archive. Each has a `SKILL.md`."),
  mcpServers: boundedRecord(16, serverId, serverEntry)
    .default({})
    .describe(
      "The MCP servers, keyed by id. Each is `{use, env?}` to use one of the operator's servers, or `{command, args?, env?}`.",
    ),
  settings: boundedRecord(
    32,
    name,
    z.strictObject({
      description: z.string().max(256).optional(),
      default: value.optional(),
      required: z.boolean().optional(),
      secret: z.boolean().optional(),
    }),
  )
    .default({})
    .describe(
      "The extension's settings, keyed by name. Each is `{description?, default?, required?, secret?}`.",
    ),
});
export type Manifest = z.infer<typeof manifest>;

export const settingValues = boundedRecord(
  32,
  name,
  z.union([value, z.number().transform(String), z.boolean().transform(String)], 'must be text'),
);

export const extension = z.object({
  extensionId: z.string(),
  packageRevision: z.number().describe("The package's revision, starting at 1."),
  packageDigest: z.string().describe("The archive's SHA-256."),
  settingsRevision: z
    .number()
    .describe('The newest settings revision, or 0 if no settings were saved.'),
  name: z.string(),
  version: z.string().optional(),
  description: z.string().optional(),
  skills: z.array(z.string()).describe("The names of the extension's skills."),
  mcpServers: z.array(z.string()).describe("The ids of the extension's MCP servers."),
  publishedAt: z.number(),
});
export type Extension = z.infer<typeof extension>;

export const task = z.object({
  taskId: z.string(),
  sessionId: z.string().describe('The agent session that started the task.'),
  kind: z.enum(['background_shell', 'monitor', 'child_agent']),
  state: z
    .enum(['running', 'waiting', 'completed', 'failed', 'cancelled'])
    .describe(
      '`waiting` means that the task needs an approval or input. An idle child agent has the state of its last turn.',
    ),
  childSessionId: z
    .string()
    .describe("The task's session. For a monitor, the terminal that it watches."),
  title: z.string(),
  exitCode: z.number().optional(),
  createdAt: z.number(),
  settledAt: z.number().optional(),
});
export type Task = z.infer<typeof task>;
