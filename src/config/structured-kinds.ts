// The kinds of setting that are lists or maps. The table of settings receives them as an argument
// instead of importing them, so that zod loads only when such a setting or a config file is given.
import * as z from 'zod/mini';
import { agentDefinitions } from './agent-definitions.js';
import { mcpDefinitions } from './mcp-definitions.js';
import { notifyEntries } from './notify-entries.js';
import type { SandboxProfile } from './sandbox-profiles.js';
import { listOf, mapOf, nonEmptyListOf, pairs, scalar, type SchemaKind } from './schemas.js';
import { terminalAgentDefinitions } from './terminal-agents.js';
import { flag, path } from './values.js';

const sandboxProfiles: SchemaKind<Record<string, SandboxProfile>> = mapOf(
  'any of network (true or false), read and write (lists of paths)',
  (directory) =>
    z.strictObject({
      network: z.prefault(scalar(flag, directory), false),
      read: z.prefault(listOf(path).schema(directory), []),
      write: z.prefault(listOf(path).schema(directory), []),
    }),
);

export const STRUCTURED_KINDS = {
  pairs,
  listOf,
  nonEmptyListOf,
  agentDefinitions,
  mcpDefinitions,
  notifyEntries,
  sandboxProfiles,
  terminalAgentDefinitions,
};
