// The value of the setting `mcpServers`.
import { isPlainObject } from '../protocol/codec.js';
import { quote } from '../protocol/errors.js';
import { isText, programIn } from './agent-definitions.js';
import { listOf, mapOf, matching, pairs, type ValueKind } from './values.js';

export type McpEndpoint =
  | { command: string; args: string[]; env: Record<string, string> }
  | { url: string; headers: Record<string, string> };

export type McpDefinition = McpEndpoint & {
  description?: string;
  /** The variables that an extension may set. */
  configurable?: string[];
};

const FIELDS = {
  command: ['command', 'args', 'env', 'configurable', 'description'],
  url: ['url', 'headers', 'description'],
};

const variableNames = listOf(matching(/^[A-Za-z_]\w*$/, "a variable's name"));

/** Gives what is wrong with it, if anything is. */
export function readMcpServer(given: unknown, directory: string): McpDefinition | string {
  if (!isPlainObject(given)) return 'must be a map with command or url';
  const known = FIELDS['url' in given ? 'url' : 'command'];
  const unknown = Object.keys(given).find((field) => !known.includes(field));
  if (unknown !== undefined)
    return `has ${quote(unknown)}, which is not one of ${known.join(', ')}`;
  const { url, args = [], description } = given;
  if (description !== undefined && !isText(description))
    return 'has a description that is not text';
  const [env, headers] = [given.env, given.headers].map((each) =>
    pairs.read(each ?? {}, directory),
  );
  if (!env || !headers)
    return `has ${env ? 'headers that are' : 'an env that is'} not ${pairs.expected}`;
  if (url !== undefined)
    return isText(url) && /^https?:\/\//.test(url) && URL.canParse(url)
      ? { url, headers, description }
      : 'has a url that is not an address such as https://host/mcp';
  const command = programIn(given.command, directory);
  if (!command) return 'needs a command, or a url';
  if (!Array.isArray(args) || !args.every(isText))
    return 'has args that are not a list, such as [--stdio]';
  const configurable = variableNames.read(given.configurable ?? [], directory);
  if (!configurable) return `has a configurable that is not ${variableNames.expected}`;
  return { command, args, env, configurable, description };
}

export const mcpDefinitions: ValueKind<Record<string, McpDefinition>> = mapOf(
  'command with any of args, env and configurable, or url with any headers',
  (given, directory) => {
    const read = readMcpServer(given, directory);
    return typeof read === 'string' ? undefined : read;
  },
);
