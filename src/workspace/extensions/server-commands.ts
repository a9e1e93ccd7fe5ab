// What an extension's MCP servers run. This is the one place that holds them to what the operator permits.
import type { McpDefinition } from '../../config/mcp-definitions.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { ServerEntry } from '../../protocol/tooling.js';
import type { PackageRecord } from '../workspace-store.js';

const PLACEHOLDER = /\$\{(?:(extensionPath)|settings\.([\w-]+))\}/g;

export function noSuchServer({ mcpServers = {} }: Settings, serverId: string): HoldfastError {
  const others = Object.keys(mcpServers).join(', ');
  return new HoldfastError(
    'not_found',
    `There is no MCP server ${quote(serverId)}. ${others && `Those here are ${others}. `}The operator adds them in the setting "mcpServers".`,
  );
}

export function publishedServer(settings: Settings, serverId: string): McpDefinition {
  const { mcpServers = {} } = settings;
  const definition = Object.hasOwn(mcpServers, serverId) && mcpServers[serverId];
  if (definition) return definition;
  throw noSuchServer(settings, serverId);
}

export function referencedSettings({ command = '', args = [], env = {} }: ServerEntry): string[] {
  return [command, ...args, ...Object.values(env)].flatMap((text) =>
    [...text.matchAll(PLACEHOLDER)].flatMap(([, , name]) => name ?? []),
  );
}

function requireTrusted(
  settings: Settings,
  { packageDigest, sealed }: Pick<PackageRecord, 'packageDigest' | 'sealed'>,
): void {
  const trusted = settings['extensions.trusted'] ?? [];
  if (trusted.includes('all') || (sealed && trusted.includes(packageDigest))) return;
  const remedy = sealed
    ? `The operator permits that by adding ${packageDigest} to the setting extensions.trusted, and restarting the services.`
    : 'For the operator to permit that, its manifest must be in the archive.';
  throw new HoldfastError('forbidden', `The package would run a command of its own. ${remedy}`);
}

/** Throws unless the settings permit it, which they may have ceased to since it was published. */
export function extensionServer(
  settings: Settings,
  source: Pick<PackageRecord, 'packageDigest' | 'sealed'>,
  { use, command = '', args = [], env: given = {} }: ServerEntry,
  { values, path }: { values: Record<string, string>; path: string } = { values: {}, path: '' },
): McpDefinition {
  const fill = (text: string): string =>
    text.replace(PLACEHOLDER, (_, isPath, name) =>
      isPath ? path : Object.hasOwn(values, name) ? (values[name] ?? '') : '',
    );
  const env = Object.fromEntries(Object.entries(given).map(([name, text]) => [name, fill(text)]));
  if (use === undefined) {
    requireTrusted(settings, source);
    return { command: fill(command), args: args.map(fill), env };
  }
  const published = publishedServer(settings, use);
  // One such as NODE_OPTIONS would run any code.
  const barred = Object.keys(env).find((name) => !published.configurable?.includes(name));
  if (barred)
    throw new HoldfastError(
      'forbidden',
      `An extension may not set ${barred} for the server ${use}. The operator lists those that it may under "configurable".`,
    );
  return 'env' in published ? { ...published, env: { ...published.env, ...env } } : published;
}
