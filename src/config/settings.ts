// Every setting: its kind, its default and its meaning. The reference page is made from this.
import { agentDefinitions } from './agent-definitions.js';
import { mcpDefinitions } from './mcp-definitions.js';
import { sandboxProfiles } from './sandbox-profiles.js';
import {
  count,
  duration,
  flag,
  host,
  listOf,
  matching,
  name,
  natsAddress,
  pairs,
  path,
  size,
  someOf,
  type ValueKind,
} from './values.js';

interface Setting<T, Initial> {
  kind: ValueKind<T>;
  /** As it would be written in the file. Without one, `about` says what happens. */
  initial: Initial;
  about: string;
}

function withDefault<T>(kind: ValueKind<T>, initial: string, about: string): Setting<T, string> {
  return { kind, initial, about };
}

function optional<T>(kind: ValueKind<T>, about: string): Setting<T, undefined> {
  return { kind, initial: undefined, about };
}

const MIB = 1 << 20;

export const SETTINGS = {
  home: optional(
    path,
    'The state directory. By default `$XDG_STATE_HOME/holdfast`, else `~/.local/state/holdfast`.',
  ),
  owner: optional(name, "Whose sessions a client acts on. By default the user's name."),
  node: optional(name, "This node's name. By default the host's name at the first start."),
  labels: optional(pairs, "This node's labels, for `nodeLabels`."),
  logLevel: withDefault(
    matching(/^(?:debug|info|warn|error|silent)$/, 'debug, info, warn, error or silent'),
    'info',
    'How much the services log.',
  ),
  detachKey: withDefault(
    matching(/^(?:ctrl[+-]|c-|\^)[@-_a-z]$/i, 'a control key such as ctrl+\\ or ctrl+]'),
    'ctrl+\\',
    'Leaves `attach` and `run`.',
  ),
  url: optional(
    matching(
      /^(?:http|ws)s?:\/\/[^\s/?#@]+(?:\/[^\s?#]*)?$/,
      'an address such as https://host:7433',
    ),
    'A gateway for clients to use, and not NATS.',
  ),
  token: optional(matching(/^\S+$/, 'a token'), 'The token for that gateway.'),
  'nats.url': optional(
    natsAddress,
    "An outside NATS server with JetStream, or several of one cluster, with the first one's credentials. Without it, Holdfast runs a private one.",
  ),
  'nats.nkey': optional(path, "A file with a user's seed, to log in to that server."),
  'nats.creds': optional(path, "A user's credentials file, likewise."),
  'nats.ca': optional(
    path,
    "The authority that signed that server's certificate. It turns TLS on.",
  ),
  'nats.cert': optional(path, 'A client certificate for that server.'),
  'nats.key': optional(path, "That certificate's key."),
  'nats.server': optional(path, 'The `nats-server` program for the private server.'),
  'nats.fetch': withDefault(flag, 'true', 'Whether a missing `nats-server` is fetched.'),
  'nats.port': optional(
    count(1, 65_535),
    "The private server's port. By default a free one, kept across restarts.",
  ),
  'nats.eventStreamSize': withDefault(
    size(MIB),
    '256MiB',
    "The size of JetStream's copy of the events. The oldest give way. It is raised to this, and never lowered.",
  ),
  'nats.directorySize': withDefault(
    size(MIB),
    '256MiB',
    'Likewise for the directory, which must hold every session that the cluster keeps.',
  ),
  'nats.outputCopy': optional(
    size(0, 1024 * MIB),
    "How much of the end of each session's output is copied to JetStream; 0 is none. By default 8MiB, and 0 on the private server.",
  ),
  'nats.outputStreamSize': withDefault(
    size(MIB),
    '1GiB',
    'The size of all those copies together. The oldest give way. It too is only ever raised.',
  ),
  'nats.replicas': withDefault(
    count(1, 5),
    '1',
    'How many servers of a NATS cluster hold each stream. Streams with fewer are raised to it.',
  ),
  'fleet.unreachableAfter': withDefault(
    duration(500),
    '15s',
    'A node that is silent for so long is `unreachable`. Give every node the same.',
  ),
  'fleet.forgetAfter': optional(
    duration(500),
    'A node that has been unreachable for so long is forgotten. By default only `node.forget` does that.',
  ),
  'fleet.replace': withDefault(
    flag,
    'false',
    'Whether a supervisor with a new state directory may forget the silent node whose name it has, though that has unfinished sessions.',
  ),
  'gateway.host': withDefault(host, '127.0.0.1', 'The address that the gateway listens on.'),
  'gateway.port': optional(
    count(0, 65_535),
    'Its port; 0 is a free one. By default 7433, or a free one if that is taken.',
  ),
  'gateway.cert': optional(path, 'Its TLS certificate, in PEM.'),
  'gateway.key': optional(path, "That certificate's key."),
  'gateway.hosts': optional(
    listOf(host),
    'Names by which it is reached, besides `localhost`, addresses and `gateway.host`.',
  ),
  'gateway.origins': optional(
    listOf(matching(/^https?:\/\/[^\s/]+$/, 'an origin such as https://app.example.com')),
    'Web pages that may use it, besides its own.',
  ),
  'gateway.connections': withDefault(count(1, 1e6), '4096', 'The most connections to one gateway.'),
  'gateway.failedLogins': withDefault(
    count(1, 1e9),
    '30',
    'Wrong tokens from one address in a minute.',
  ),
  'gateway.ptyIdle': withDefault(
    duration(1),
    '30m',
    'A session of `pty.create` closes after so long with no input or output.',
  ),
  'supervisor.healthPort': optional(
    count(1, 65_535),
    "A port on 127.0.0.1 for the supervisor's `/healthz` and `/readyz`.",
  ),
  'supervisor.shards': optional(
    count(1, 64),
    'Worker threads. By default half of the cores, from 1 to 8.',
  ),
  'supervisor.shardMemory': withDefault(
    size(128 * MIB),
    '1GiB',
    'A shard whose heap passes this is replaced.',
  ),
  'supervisor.shardTimeout': withDefault(
    duration(500),
    '10s',
    'A shard that is stuck for this long is replaced.',
  ),
  'supervisor.keeperSessions': withDefault(
    count(1, 1000),
    '256',
    "The most sessions in one keeper, and so the most that a keeper's death can end.",
  ),
  'supervisor.closeGrace': withDefault(
    duration(),
    '2s',
    'How long a graceful close waits before it kills.',
  ),
  'sessions.roots': optional(
    someOf(path),
    "The directories within which sessions may start and workspaces may lie; the first is the default. `{owner}` stands for the owner's name. By default any.",
  ),
  'sessions.shells': optional(
    someOf(matching(/^\/|^[^/]+$/, 'a name or an absolute path')),
    'The shells that `shell` may name; the first is the default. By default any.',
  ),
  'sandbox.profiles': optional(
    sandboxProfiles,
    '[Sandbox profiles](security.md#the-sandbox), besides `offline` and `online`. In a variable, as JSON.',
  ),
  'sandbox.required': optional(
    someOf(name),
    'Every session must use one of these profiles; the first is the default.',
  ),
  'sandbox.bwrap': optional(
    path,
    "bubblewrap's program. By default `bwrap` in `/usr/local/bin`, `/usr/bin` or `/bin`.",
  ),
  agents: optional(
    agentDefinitions,
    '[The agents on offer](agents.md#setting-agents-up), besides the six known ones that are on the PATH. In a variable, as JSON.',
  ),
  'agent.startTimeout': withDefault(
    duration(1),
    '60s',
    'An agent that is starting must answer each request within this.',
  ),
  'agent.cancelGrace': withDefault(
    duration(1),
    '10s',
    'An agent that goes on for so long after a cancel is killed, with its tools.',
  ),
  'agent.idleTimeout': withDefault(
    duration(1),
    '10m',
    "An agent's process is ended after so long without a turn, and resumed for the next.",
  ),
  mcpServers: optional(
    mcpDefinitions,
    '[The MCP servers](tools.md#mcp-servers) that sessions may add. In a variable, as JSON.',
  ),
  'agent.mcpTimeout': withDefault(
    duration(1),
    '30s',
    'An MCP server that takes longer to list its tools has failed.',
  ),
  'extensions.trusted': optional(
    listOf(matching(/^(?:[0-9a-f]{64}|all)$/, 'a SHA-256 in lower case, or all')),
    '[The packages](tools.md#what-an-extension-may-run) that may run commands of their own. By default none.',
  ),
  'workspaces.folder': optional(
    path,
    'Where empty workspaces and worktrees are made; it may hold `{owner}`. By default `.holdfast` in the first root, else `$XDG_DATA_HOME/holdfast` or `~/.local/share/holdfast`.',
  ),

  'monitors.hosts': optional(
    listOf(host),
    'Hosts besides loopback that `tcp_ready` and `http_ready` may reach.',
  ),
  'monitors.probeTimeout': withDefault(duration(1), '5s', 'A probe that takes longer has failed.'),
  'limits.sessions': withDefault(count(1, 1e6), '2048', 'Live sessions on a node.'),
  'limits.sessionsPerOwner': withDefault(count(1, 1e6), '256', "One owner's, on a node."),
  'limits.agentProcesses': optional(
    count(1, 1e6),
    "[Agents' processes](agents.md#how-many-run-at-once) on a node. By default one for each GiB of its memory, and at least 2.",
  ),
  'limits.tasks': withDefault(
    count(0, 1024),
    '16',
    "One agent's unfinished terminals and child agents. With 0, agents get none of Holdfast's tools.",
  ),
  'limits.taskDepth': withDefault(
    count(0, 16),
    '2',
    'How many generations of child agents there may be.',
  ),
  'limits.workspaces': withDefault(count(1, 4096), '256', "One owner's, on a node."),
  'limits.worktrees': withDefault(count(1, 1024), '256', "One workspace's."),
  'limits.extension': withDefault(
    size(1024, 1024 * MIB),
    '32MiB',
    "An extension's archive, once it is unpacked.",
  ),
  'limits.defaultRows': withDefault(count(1, 65_535), '24', 'Of a new terminal.'),
  'limits.defaultCols': withDefault(count(1, 65_535), '80', 'Of a new terminal.'),
  'limits.terminalSize': withDefault(count(1, 65_535), '1000', 'The most rows, or columns.'),
  'limits.write': withDefault(size(1, 16 * MIB), '256KiB', 'One write.'),
  'limits.command': withDefault(size(1, 16 * MIB), '256KiB', 'One `command` or `argv`.'),
  'limits.inputQueue': withDefault(size(1), '4MiB', 'Input queued for one session.'),
  'limits.read': withDefault(size(1, 16 * MIB), '512KiB', 'One read.'),
  'limits.pattern': withDefault(size(1, MIB), '4KiB', 'One pattern.'),
  'limits.prompt': withDefault(size(1, 16 * MIB), '8MiB', 'One prompt, with its attachments.'),
  'limits.blob': withDefault(
    size(1, 64 * MIB),
    '8MiB',
    "One blob, and so one upload or one extension's archive.",
  ),
  'limits.agentLine': withDefault(size(1024, 32 * MIB), '16MiB', 'One message from an agent.'),
  'limits.wait': withDefault(duration(1), '24h', 'One wait.'),
  'limits.monitors': withDefault(count(1, 1024), '32', "A session's monitors."),
  'limits.monitorEvents': withDefault(
    count(1, 65_536),
    '1024',
    "A session's unacknowledged monitor events. The oldest give way.",
  ),
  'limits.sessionOutput': withDefault(
    size(1024),
    '256MiB',
    'Output kept for each stream of a session. An agent keeps as much of its events, and again of its tool calls. It is fixed when the session starts.',
  ),
  'limits.nodeOutput': withDefault(
    size(1024),
    '10GiB',
    'Output kept on a node. Finished sessions give way first, then the largest log.',
  ),
  'limits.retention': withDefault(
    duration(1),
    '7d',
    'How long a finished session is kept, unless it is archived.',
  ),
};

export type SettingKey = keyof typeof SETTINGS;

export type Settings = {
  [Key in SettingKey]: (typeof SETTINGS)[Key] extends Setting<infer T, infer Initial>
    ? T | Exclude<Initial, string>
    : never;
} & {
  home: string;
  /** The file that these were read from, if it exists. */
  configFile?: string;
  /** From `up`: where the gateway listened before it died, so that its clients can come back. */
  lastGateway?: string;
  /** For a service: `up` has recorded the NATS server's address in the state directory. */
  localServices?: boolean;
  /** `nats.url` is the private server of this state directory, which is verified before each login. */
  privateHome?: string;
};

export function outputCopyBytes(settings: Settings): number {
  return settings['nats.outputCopy'] ?? 8 * MIB;
}

/** That server shares the node's disk, so a copy of the output there would outlast nothing. */
export function onPrivateServer(settings: Settings, natsUrl: string): Settings {
  return {
    ...settings,
    privateHome: settings.home,
    'nats.url': natsUrl,
    'nats.outputCopy': settings['nats.outputCopy'] ?? 0,
  };
}

// `Object.keys` forgets the keys' type.
export const SETTING_KEYS = Object.keys(SETTINGS) as SettingKey[];

/** `limits.sessionOutput` is `HOLDFAST_LIMITS_SESSION_OUTPUT`. */
export function envVariableFor(key: SettingKey): string {
  return `HOLDFAST_${key.replace(/[A-Z]/g, '_$&').replace('.', '_').toUpperCase()}`;
}

/** A setting is wrong. The message says where it was given. */
export class SettingsError extends Error {}

/** `where` names the setting as it was given: a flag, a variable, or a key with its file and line. */
export function readSetting(
  key: SettingKey,
  given: unknown,
  where: string,
  directory = '.',
): unknown {
  const { kind } = SETTINGS[key];
  const value = kind.read(given, directory);
  if (value !== undefined) return value;
  // These may hold a secret.
  const shown = ['nats.url', 'url', 'token', 'agents', 'mcpServers'].includes(key)
    ? ''
    : `, not ${JSON.stringify(given).slice(0, 100)}`;
  throw new SettingsError(`${where} must be ${kind.expected}${shown}`);
}
