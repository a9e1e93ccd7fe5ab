// The rows of the table for an agent's tasks, skills, MCP servers and extensions.
import * as z from 'zod';
import { count, expectedRevision, method, name, positive, target } from './method.js';
import { largeBytes } from './prompt.js';
import { agentFacts, operation } from './session.js';
import { sha256 } from './text.js';
import {
  extension,
  manifest,
  mcpServer,
  offeredServer,
  pin,
  pins,
  serverId,
  settingValues,
  task,
} from './tooling.js';
import { workspaceId } from './workspace.js';

const oneTask = { ...target, taskId: z.string().min(1).max(128) };
const oneExtension = { workspaceId, extensionId: name };
const supported = z.boolean().describe('It can be changed now.');
const lastChange = operation.optional().describe("The newest change's, or this call's.");

export const taskEvent = z.object({
  type: z.string().describe("`output`, with `text` and `range`, or an [event](#events)'s type."),
  at: z.number().optional().describe('Absent for `output`.'),
  data: z.record(z.string(), z.unknown()),
});
export type TaskEvent = z.infer<typeof taskEvent>;

const servers = {
  revision: z.number(),
  supported,
  servers: z.array(mcpServer),
  availableServers: z.array(offeredServer).describe("The operator's, on the session's node."),
  operation: lastChange,
};

const pinned = {
  revision: z.number(),
  supported,
  extensions: z.array(pin).describe('Those in effect.'),
  requestedExtensions: z
    .array(pin)
    .describe('Those of an apply that is under way or has failed; else the same.'),
  operation: lastChange,
};

const settings = {
  extensionId: z.string(),
  revision: z.number(),
  values: z.record(z.string(), z.string()).describe('Those that were saved, less the secret ones.'),
  secrets: z.array(z.string()).describe('The secret ones that were saved, by name.'),
  definitions: manifest.shape.settings
    .unwrap()
    .describe("As the newest package's manifest has them."),
};

export const TOOLING_METHODS = {
  'task.list': method({
    summary: 'Lists the terminals, monitors and agents that an agent has started, newest first.',
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...target,
      limit: positive.max(100).default(100),
      page: z
        .string()
        .regex(/^\d{1,15}-[\w-]{1,128}$/, 'must be the nextPage of the call before')
        .optional(),
    },
    result: { tasks: z.array(task), nextPage: z.string().optional() },
  }),

  'task.get': method({
    summary: 'Gives a task, with the end of its output.',
    effect: 'query',
    validWhen: 'healthy',
    params: oneTask,
    result: { task, output: z.string().describe("For an agent: its last turn's answer.") },
  }),

  'task.events': method({
    summary: "Reads a task's events and its output, from the start on.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...oneTask,
      after: z
        .string()
        .regex(/^\d{1,15}\.\d{1,16}$/, 'must be the cursor of the call before')
        .optional(),
      limit: positive.max(1000).default(256),
    },
    result: {
      events: z.array(taskEvent),
      cursor: z.string().describe('The next `after`.'),
      hasMore: z.boolean().describe('More can be read now.'),
      task,
    },
  }),

  'task.cancel': method({
    summary: "Closes a task's session or removes its monitor, and answers once that is done.",
    effect: 'relief',
    validWhen: 'open',
    slow: true,
    params: oneTask,
    result: { operationId: z.string(), task },
  }),

  'agent.skills': method({
    summary: "Lists the session's own skills, and those of its extensions.",
    effect: 'query',
    validWhen: 'healthy',
    params: target,
    result: {
      skills: z.array(
        z.object({ name: z.string(), description: z.string(), extensionId: z.string().optional() }),
      ),
    },
  }),

  'agent.mcp': method({
    summary: "Lists the session's MCP servers, with what came of connecting to each.",
    effect: 'query',
    validWhen: 'healthy',
    params: target,
    result: servers,
  }),

  'agent.manageMcp': method({
    summary: 'Changes one, for the turns after this call. The operation fails if the server does.',
    effect: 'change',
    validWhen: 'open',
    params: {
      ...target,
      action: z.enum(['add', 'remove', 'enable', 'disable', 'restart']),
      serverId,
      expectedRevision,
    },
    result: { ...servers, operationId: z.string(), session: agentFacts },
  }),

  'agent.extensions': method({
    summary: 'Gives the extensions that the session has pinned.',
    effect: 'query',
    validWhen: 'healthy',
    params: target,
    result: pinned,
  }),

  'agent.applyExtensions': method({
    summary:
      'Replaces them all, between turns. They take effect once the agent has started with them.',
    effect: 'change',
    validWhen: 'open',
    params: { ...target, extensions: pins, expectedConfigRevision: expectedRevision },
    result: { ...pinned, operationId: z.string(), session: agentFacts },
  }),

  'agent.resumeExtensions': method({
    summary: 'Tries a failed apply again, or rolls it back.',
    effect: 'change',
    validWhen: 'open',
    params: {
      ...target,
      operationId: z.string().max(128).describe("The apply's."),
      recoverPrevious: z.boolean().default(false).describe('Go back to the earlier extensions.'),
    },
    result: { ...pinned, operationId: z.string(), session: agentFacts },
  }),

  'extension.publish': method({
    summary: "Stores an archive as an extension's next package. No session changes.",
    effect: 'change',
    slow: true,
    takesBlobs: true,
    params: {
      workspaceId,
      extensionId: name.optional().describe("By default the manifest's `name`."),
      packageDigest: sha256.describe("The archive's."),
      data: largeBytes.describe('A tar archive, with or without gzip.'),
      manifest: manifest.optional().describe("By default the archive's `holdfast-extension.json`."),
    },
    result: { extension, operationId: z.string() },
  }),

  'extension.list': method({
    summary: "Lists a workspace's extensions, each with its newest package.",
    effect: 'query',
    params: { workspaceId },
    result: { extensions: z.array(extension) },
  }),

  'extension.get': method({
    summary: 'Gives one package of an extension.',
    effect: 'query',
    params: {
      ...oneExtension,
      packageRevision: count.optional().describe('By default the newest.'),
      packageDigest: sha256.optional().describe("Refused unless it is that package's."),
    },
    result: {
      extension,
      manifest,
      packageRevisions: z.array(z.number()).describe('Those that are kept.'),
    },
  }),

  'extension.settings': method({
    summary: "Gives an extension's newest settings.",
    effect: 'query',
    params: oneExtension,
    result: settings,
  }),

  'extension.saveSettings': method({
    summary: 'Saves them as a new revision. No session changes.',
    effect: 'change',
    params: {
      ...oneExtension,
      expectedRevision,
      values: settingValues.describe('Those left out stay as they are. Empty text unsets one.'),
    },
    result: { ...settings, operationId: z.string() },
  }),

  'extension.remove': method({
    summary: 'Removes an extension. Sessions that have pinned it keep their copy.',
    effect: 'relief',
    params: oneExtension,
    result: {},
  }),
};
