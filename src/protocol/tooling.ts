// What an agent is given to work with: skills, MCP servers, and extensions that hold both.
import * as z from 'zod';
import { name, sha256, systemText } from './text.js';

/** The MCP server of Holdfast's own tools, which every hosted agent has. */
export const OWN_SERVER = 'holdfast';

/** Some agents name a tool `<server>_<tool>`, so that one of `holdfast_agent` could pass for Holdfast's. */
export const serverId = name.refine((id) => !/^holdfast(?:_|$)/i.test(id), "is Holdfast's own");

export const skill = z.strictObject({
  name: z
    .string()
    .max(64)
    .regex(/^[a-z0-9]+(?:-[a-z0-9]+)*$/, 'must be lower-case words with "-" between them'),
  description: z.string().trim().min(1).max(1024).describe('By this the agent chooses it.'),
  body: z
    .string()
    .max(128 << 10)
    .describe('Its instructions, in Markdown.'),
});
export type Skill = z.infer<typeof skill>;

export const mcpServer = z.object({
  serverId: z.string(),
  description: z.string().optional(),
  extensionId: z.string().optional().describe('The extension that brings it.'),
  enabled: z.boolean(),
  status: z.enum(['connecting', 'connected', 'failed', 'disabled']),
  error: z.string().optional().describe('Why it failed.'),
  tools: z.array(z.object({ name: z.string(), description: z.string().optional() })),
  checkedAt: z.number().optional().describe('When Holdfast last connected to it.'),
});
export type McpServer = z.infer<typeof mcpServer>;

export const offeredServer = mcpServer.pick({ serverId: true, description: true });

const revision = z.number().int().min(0);

export const pin = z.strictObject({
  extensionId: name,
  packageRevision: revision,
  packageDigest: sha256,
  settingsRevision: revision.optional().describe('By default the newest.'),
});
export type Pin = z.infer<typeof pin>;

function areDistinct(names: string[]): boolean {
  return new Set(names).size === names.length;
}

export const skills = z
  .array(skill)
  .max(64)
  .refine((all) => areDistinct(all.map((each) => each.name)), 'must each have a name of its own');

export const pins = z
  .array(pin)
  .max(16)
  .refine(
    (all) => areDistinct(all.map((each) => each.extensionId)),
    'must name each extension once',
  );

const VARIABLE_NAME = /^[A-Za-z_]\w{0,127}$/;

const value = systemText.max(4096);

function upTo<T extends z.ZodType>(
  most: number,
  key: z.ZodString,
  item: T,
): z.ZodRecord<z.ZodString, T> {
  return z
    .record(key, item)
    .refine((map) => Object.keys(map).length <= most, `at most ${most} are allowed`);
}

const variables = upTo(32, z.string().regex(VARIABLE_NAME), value);

const serverEntry = z
  .strictObject({
    use: serverId.optional(),
    command: value.min(1).optional(),
    args: z.array(value).max(64).optional(),
    env: variables.optional(),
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
    .describe('Directories of the archive, each with a `SKILL.md`.'),
  mcpServers: upTo(16, serverId, serverEntry)
    .default({})
    .describe("By id: `{use, env?}` for one of the operator's, or `{command, args?, env?}`."),
  settings: upTo(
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
    .describe('By name: `{description?, default?, required?, secret?}`.'),
});
export type Manifest = z.infer<typeof manifest>;

export const settingValues = upTo(
  32,
  name,
  z.union([value, z.number().transform(String), z.boolean().transform(String)], 'must be text'),
);

export const extension = z.object({
  extensionId: z.string(),
  packageRevision: z.number().describe('Counts its packages from 1.'),
  packageDigest: z.string().describe("The archive's SHA-256."),
  settingsRevision: z.number().describe('The newest; 0 if none were saved.'),
  name: z.string(),
  version: z.string().optional(),
  description: z.string().optional(),
  skills: z.array(z.string()).describe('Their names.'),
  mcpServers: z.array(z.string()).describe('Their ids.'),
  publishedAt: z.number(),
});
export type Extension = z.infer<typeof extension>;

export const task = z.object({
  taskId: z.string(),
  sessionId: z.string().describe('The agent that started it.'),
  kind: z.enum(['background_shell', 'monitor', 'child_agent']),
  state: z
    .enum(['running', 'waiting', 'completed', 'failed', 'cancelled'])
    .describe(
      "`waiting` is for an approval or for input. A child agent at rest has its last turn's state.",
    ),
  childSessionId: z.string().describe('For a monitor: the terminal that it watches.'),
  title: z.string(),
  exitCode: z.number().optional(),
  createdAt: z.number(),
  settledAt: z.number().optional(),
});
export type Task = z.infer<typeof task>;
