// The `mcpServers` setting: MCP servers that run as a local command, or are reached by URL.
import * as z from 'zod/mini';
import { isPlainObject } from '../protocol/codec.js';
import { processText, program, readDefinition, type Problems } from './definitions.js';
import { listOf, mapOf, pairs, type Schema, type SchemaKind } from './schemas.js';
import { matching } from './values.js';

export type McpEndpoint =
  | { command: string; args: string[]; env: Record<string, string> }
  | { url: string; headers: Record<string, string> };

export type McpDefinition = McpEndpoint & {
  description?: string;
  /** The environment variables that an extension may set. */
  configurable?: string[];
};

const variableNames = listOf(matching(/^[A-Za-z_]\w*$/, "an environment variable's name"));

/** Treats a missing field and a JSON `null` alike. */
function orEmpty<T>(schema: Schema<T>, empty: T): Schema<T> {
  return z.pipe(
    z.nullish(schema),
    z.transform((value) => value ?? empty),
  );
}

function commandSchema(directory: string): Schema<McpDefinition> {
  return z.strictObject({
    command: program(directory),
    args: z.prefault(z.array(processText()), []),
    env: orEmpty(pairs.schema(directory), {}),
    configurable: orEmpty(variableNames.schema(directory), []),
    description: z.optional(processText()),
  });
}

function urlSchema(directory: string): Schema<McpDefinition> {
  return z.strictObject({
    url: processText().check(
      z.regex(/^https?:\/\//),
      z.refine((url) => URL.canParse(url)),
    ),
    headers: orEmpty(pairs.schema(directory), {}),
    description: z.optional(processText()),
  });
}

const NO_ENDPOINT = 'needs a command, or a url';
const BAD_DESCRIPTION = 'has a description that is not text';

const COMMAND_PROBLEMS: Problems['fields'] = {
  command: NO_ENDPOINT,
  args: 'has args that are not a list, such as [--stdio]',
  env: `has an env that is not ${pairs.expected}`,
  configurable: `has a configurable that is not ${variableNames.expected}`,
  description: BAD_DESCRIPTION,
};

const URL_PROBLEMS: Problems['fields'] = {
  url: 'has a url that is not an address such as https://host/mcp',
  headers: `has headers that are not ${pairs.expected}`,
  description: BAD_DESCRIPTION,
};

/** Returns the definition, or a description of its problem. */
export function readMcpServer(given: unknown, directory: string): McpDefinition | string {
  const hasUrl = isPlainObject(given) && 'url' in given;
  return readDefinition(hasUrl ? urlSchema(directory) : commandSchema(directory), given, {
    notAMap: 'must be a map with command or url',
    fields: hasUrl ? URL_PROBLEMS : COMMAND_PROBLEMS,
    incomplete: NO_ENDPOINT,
  });
}

export const mcpDefinitions: SchemaKind<Record<string, McpDefinition>> = mapOf(
  'command with any of args, env and configurable, or url with any headers',
  (directory) => z.union([commandSchema(directory), urlSchema(directory)]),
);
