// The methods for an agent's tasks, skills, MCP servers and extensions.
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

const taskParams = { ...target, taskId: z.string().min(1).max(128) };
const extensionParams = { workspaceId, extensionId: name };
const supported = z.boolean().describe('Whether the session accepts a change to this list now.');
const lastChange = operation
  .optional()
  .describe('The operation of this call, or else of the most recent change.');

export const taskEvent = z.object({
  type: z
    .string()
    .describe('Either `output`, whose `data` has `text` and `range`, or an [event](#events) type.'),
  at: z.number().optional().describe('When the event happened. Absent for `output`.'),
  data: z.record(z.string(), z.unknown()),
});
export type TaskEvent = z.infer<typeof taskEvent>;

const servers = {
  revision: z.number(),
  supported,
  servers: z.array(mcpServer),
  availableServers: z
    .array(offeredServer)
    .describe("The MCP servers that the operator has published on the session's node."),
  operation: lastChange,
};

const pinned = {
  revision: z.number(),
  supported,
  extensions: z.array(pin).describe('The extensions in effect.'),
  requestedExtensions: z
    .array(pin)
    .describe(
      'The extensions of an apply that is in progress or has failed. Otherwise the same as `extensions`.',
    ),
  operation: lastChange,
};

const settings = {
  extensionId: z.string(),
  revision: z.number(),
  values: z.record(z.string(), z.string()).describe('The saved values, except for secrets.'),
  secrets: z.array(z.string()).describe('The names of the saved secrets.'),
  definitions: manifest.shape.settings
    .unwrap()
    .describe("The settings that the newest package's manifest defines."),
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
        .regex(/^\d{1,15}-[\w-]{1,128}$/, 'must be the nextPage of the previous call')
        .optional(),
    },
    result: { tasks: z.array(task), nextPage: z.string().optional() },
  }),

  'task.get': method({
    summary: 'Returns a task and the end of its output.',
    effect: 'query',
    validWhen: 'healthy',
    params: taskParams,
    result: {
      task,
      output: z
        .string()
        .describe("The end of the task's output. For a child agent, the answer of its last turn."),
    },
  }),

  'task.events': method({
    summary: "Reads a task's events and output, from the beginning.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...taskParams,
      after: z
        .string()
        .regex(/^\d{1,15}\.\d{1,16}$/, 'must be the cursor of the previous call')
        .optional(),
      limit: positive.max(1000).default(256),
    },
    result: {
      events: z.array(taskEvent),
      cursor: z.string().describe('Pass it as `after` to the next call.'),
      hasMore: z.boolean().describe('Whether more events can be read now.'),
      task,
    },
  }),

  'task.cancel': method({
    summary:
      'Cancels a task by closing its session or removing its monitor. Returns once that is done.',
    effect: 'relief',
    validWhen: 'open',
    slow: true,
    params: taskParams,
    result: { operationId: z.string(), task },
  }),

  'agent.skills': method({
    summary: "Lists an agent session's skills, including those of its extensions.",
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
    summary: "Lists an agent session's MCP servers, with the connection status of each.",
    effect: 'query',
    validWhen: 'healthy',
    params: target,
    result: servers,
  }),

  'agent.manageMcp': method({
    summary:
      "Adds, removes, enables, disables or restarts one of the session's MCP servers, for later turns. The operation fails if the server fails.",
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
    summary: 'Returns the extensions that the session has pinned.',
    effect: 'query',
    validWhen: 'healthy',
    params: target,
    result: pinned,
  }),

  'agent.applyExtensions': method({
    summary:
      "Replaces all of the session's extensions, between turns. They take effect once the agent has started with them.",
    effect: 'change',
    validWhen: 'open',
    params: { ...target, extensions: pins, expectedConfigRevision: expectedRevision },
    result: { ...pinned, operationId: z.string(), session: agentFacts },
  }),

  'agent.resumeExtensions': method({
    summary: 'Retries a failed `agent.applyExtensions`, or rolls it back.',
    effect: 'change',
    validWhen: 'open',
    params: {
      ...target,
      operationId: z.string().max(128).describe('The operation id of the failed apply.'),
      recoverPrevious: z
        .boolean()
        .default(false)
        .describe('Rolls back to the previous extensions instead of retrying.'),
    },
    result: { ...pinned, operationId: z.string(), session: agentFacts },
  }),

  'extension.publish': method({
    summary:
      "Stores an archive as an extension's next package revision. Existing sessions are not affected.",
    effect: 'change',
    slow: true,
    takesBlobs: true,
    params: {
      workspaceId,
      extensionId: name
        .optional()
        .describe("The extension's id. Defaults to the manifest's `name`."),
      packageDigest: sha256.describe('The SHA-256 of the archive.'),
      data: largeBytes.describe('A tar archive, with or without gzip.'),
      manifest: manifest
        .optional()
        .describe("The package's manifest. Defaults to the archive's `holdfast-extension.json`."),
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
    summary: 'Returns one package revision of an extension.',
    effect: 'query',
    params: {
      ...extensionParams,
      packageRevision: count.optional().describe('The revision to return. Defaults to the newest.'),
      packageDigest: sha256
        .optional()
        .describe("The call is rejected unless this is the package's digest."),
    },
    result: {
      extension,
      manifest,
      packageRevisions: z
        .array(z.number())
        .describe('The package revisions that are still stored.'),
    },
  }),

  'extension.settings': method({
    summary: "Returns an extension's newest settings.",
    effect: 'query',
    params: extensionParams,
    result: settings,
  }),

  'extension.saveSettings': method({
    summary: "Saves an extension's settings as a new revision. Existing sessions are not affected.",
    effect: 'change',
    params: {
      ...extensionParams,
      expectedRevision,
      values: settingValues.describe(
        'The settings to change. Omitted settings keep their values, and an empty string unsets one.',
      ),
    },
    result: { ...settings, operationId: z.string() },
  }),

  'extension.remove': method({
    summary: 'Removes an extension. Sessions that have pinned it keep their copy.',
    effect: 'relief',
    params: extensionParams,
    result: {},
  }),
};
