// Resolves the commands of an extension's MCP servers. This is the only place that enforces the
// operator's restrictions on them.
import type { McpDefinition } from '../../config/mcp-definitions.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { ServerEntry } from '../../protocol/tooling.js';
import type { PackageRecord } from '../records.js';

/** Matches `${extensionPath}` and `${settings.NAME}` in a manifest. */
const PLACEHOLDER = /\$\{(?:(extensionPath)|settings\.([\w-]+))\}/g;

export function noSuchServer({ mcpServers = {} }: Settings, serverId: string): HoldfastError {
  const available = Object.keys(mcpServers).join(', ');
  return new HoldfastError(
    'not_found',
    `There is no MCP server ${quote(serverId)}. ${available && `Available servers: ${available}. `}The operator adds servers in the setting "mcpServers".`,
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
    ? `To allow that, the operator must add ${packageDigest} to the setting extensions.trusted and restart the services.`
    : 'The operator can allow that only if the manifest is inside the archive.';
  throw new HoldfastError(
    'forbidden',
    `The package runs its own command, and is not trusted. ${remedy}`,
  );
}

/**
 * Returns the definition of an extension's server. Throws unless the operator's settings allow it,
 * which is checked at every use because they may have changed since the package was published.
 */
export function extensionServer(
  settings: Settings,
  source: Pick<PackageRecord, 'packageDigest' | 'sealed'>,
  { use, command = '', args = [], env: envTemplates = {} }: ServerEntry,
  { values, path }: { values: Record<string, string>; path: string } = { values: {}, path: '' },
): McpDefinition {
  const fill = (text: string): string =>
    text.replace(PLACEHOLDER, (_, isPath, name) =>
      isPath ? path : Object.hasOwn(values, name) ? (values[name] ?? '') : '',
    );
  const env = Object.fromEntries(
    Object.entries(envTemplates).map(([name, text]) => [name, fill(text)]),
  );
  if (use === undefined) {
    requireTrusted(settings, source);
    return { command: fill(command), args: args.map(fill), env };
  }
  const published = publishedServer(settings, use);
  // A variable such as NODE_OPTIONS could run arbitrary code.
  const forbiddenName = Object.keys(env).find((name) => !published.configurable?.includes(name));
  if (forbiddenName)
    throw new HoldfastError(
      'forbidden',
      `An extension may not set ${forbiddenName} for the server ${use}. The operator lists the allowed variables under "configurable".`,
    );
  return 'env' in published ? { ...published, env: { ...published.env, ...env } } : published;
}
