// The table of settings: each one's kind, default and description. It generates the reference page.
import type { ReaderKind, SchemaKind } from './schemas.js';
import type { STRUCTURED_KINDS } from './structured-kinds.js';
import {
  count,
  duration,
  flag,
  host,
  matching,
  name,
  natsAddress,
  path,
  size,
  type ValueKind,
} from './values.js';

/** Ctrl-I, Ctrl-M and Ctrl-[ are Tab, Enter and Escape. Alt-O and Alt-[ begin other keys. */
const key = matching(
  /^(?:(?:ctrl[+-]|c-|\^)(?![im[])(?:[@-_a-z]|space)|(?:alt|m)[+-](?![o[])[!-~]|f(?:[1-9]|1[0-2])|none)$/i,
  'a key such as ctrl+space, ctrl+], alt+n or f9, or none',
);

type Kind<T> = ValueKind<T> | ((kinds: typeof STRUCTURED_KINDS) => SchemaKind<T> | ReaderKind<T>);

interface Setting<T, DefaultText> {
  kind: Kind<T>;
  /** The default as written in the file. If there is none, `description` says what happens. */
  defaultText: DefaultText;
  description: string;
}

function withDefault<T>(
  kind: ValueKind<T>,
  defaultText: string,
  description: string,
): Setting<T, string> {
  return { kind, defaultText, description };
}

function optional<T>(kind: Kind<T>, description: string): Setting<T, undefined> {
  return { kind, defaultText: undefined, description };
}

const MIB = 1 << 20;

export const SETTINGS = {
  home: optional(
    path,
    'The state directory. By default `$XDG_STATE_HOME/holdfast`, else `~/.local/state/holdfast`.',
  ),
  owner: optional(name, "Whose sessions a client acts on. By default the user's name."),
  node: optional(name, "This node's name. By default the host's name at the first start."),
  labels: optional((kinds) => kinds.pairs, "This node's labels, for `nodeLabels`."),
  logLevel: withDefault(
    matching(/^(?:debug|info|warn|error|silent)$/, 'debug, info, warn, error or silent'),
    'info',
    'How much the services log.',
  ),
  detachKey: withDefault(
    matching(/^(?:ctrl[+-]|c-|\^)[@-_a-z]$/i, 'a control key such as ctrl+\\ or ctrl+]'),
    'ctrl+\\',
    'The key that detaches from `attach` and `run`.',
  ),
  dashboardKey: withDefault(
    key,
    'ctrl+space',
    'The key that opens the [dashboard](dashboard.md#while-attached) while attached, or `none`.',
  ),
  lastSessionKey: optional(
    key,
    'A key that goes to the last session while attached. Without it, press `dashboardKey` and then `l`.',
  ),
  nextSessionKey: optional(
    key,
    'A key that goes to the next session that needs you. Without it, press `dashboardKey` and then `n`.',
  ),
  url: optional(
    matching(
      /^(?:http|ws)s?:\/\/[^\s/?#@]+(?:\/[^\s?#]*)?$/,
      'an address such as https://host:7433',
    ),
    'The gateway that clients connect to, instead of NATS.',
  ),
  token: optional(matching(/^\S+$/, 'a token'), 'The token for the gateway in `url`.'),
  'nats.url': optional(
    natsAddress,
    'An external NATS server with JetStream, or several servers of one cluster. Credentials come from the first address. By default Holdfast runs a private server.',
  ),
  'nats.nkey': optional(path, 'An NKey seed file, to log in to the NATS server.'),
  'nats.creds': optional(path, 'A credentials file, to log in to the NATS server.'),
  'nats.ca': optional(
    path,
    "The CA certificate that signed the NATS server's certificate. Setting it turns TLS on.",
  ),
  'nats.cert': optional(path, 'A client certificate for the NATS server.'),
  'nats.key': optional(path, 'The private key of `nats.cert`.'),
  'nats.server': optional(path, 'The `nats-server` program for the private server.'),
  'nats.fetch': withDefault(flag, 'true', 'Whether to download `nats-server` if it is missing.'),
  'nats.port': optional(
    count(1, 65_535),
    "The private server's port. By default a free one, kept across restarts.",
  ),
  'nats.eventStreamSize': withDefault(
    size(MIB),
    '256MiB',
    'The size of the JetStream stream that replicates events. The oldest are evicted. An existing stream is enlarged to this size, but never shrunk.',
  ),
  'nats.directorySize': withDefault(
    size(MIB),
    '256MiB',
    'The size of the session directory in JetStream, which must hold every session that the cluster keeps. It is enlarged, but never shrunk.',
  ),
  'nats.outputCopy': optional(
    size(0, 1024 * MIB),
    "How much of each session's latest output is replicated to JetStream; 0 turns this off. By default 8MiB, and 0 on the private server.",
  ),
  'nats.outputStreamSize': withDefault(
    size(MIB),
    '1GiB',
    'The total size of replicated output. The oldest is evicted. The stream is enlarged, but never shrunk.',
  ),
  'nats.replicas': withDefault(
    count(1, 5),
    '1',
    'How many servers of a NATS cluster hold each stream. Streams with fewer replicas are raised to this number.',
  ),
  'fleet.unreachableAfter': withDefault(
    duration(500),
    '15s',
    'A node that has not reported for this long is `unreachable`. Use the same value on every node.',
  ),
  'fleet.forgetAfter': optional(
    duration(500),
    'A node that has been unreachable for this long is forgotten. By default only `node.forget` does that.',
  ),
  'fleet.replace': withDefault(
    flag,
    'false',
    'Whether a supervisor with a new state directory may forget an unreachable node of the same name, even if that node has unfinished sessions.',
  ),
  'gateway.host': withDefault(host, '127.0.0.1', 'The address that the gateway listens on.'),
  'gateway.port': optional(
    count(0, 65_535),
    "The gateway's port; 0 picks a free one. By default 7433, or a free one if that is taken.",
  ),
  'gateway.cert': optional(path, "The gateway's TLS certificate, in PEM."),
  'gateway.key': optional(path, 'The private key of `gateway.cert`.'),
  'gateway.hosts': optional(
    (kinds) => kinds.listOf(host),
    'Host names that the gateway accepts, besides `localhost`, IP addresses, `gateway.host` and that of `gateway.publicUrl`.',
  ),
  'gateway.publicUrl': optional(
    matching(
      /^https?:\/\/(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:\/[\w.~%/-]*)?$/i,
      'an address such as https://holdfast.example.com',
    ),
    "The console's address in [notifications](notifications.md#links). The gateway accepts its host name. By default a running gateway's own address.",
  ),
  'gateway.origins': optional(
    (kinds) =>
      kinds.listOf(matching(/^https?:\/\/[^\s/]+$/, 'an origin such as https://app.example.com')),
    'Web origins that may use the gateway, besides its own.',
  ),
  'gateway.connections': withDefault(count(1, 1e6), '4096', 'The most connections to one gateway.'),
  'gateway.failedLogins': withDefault(
    count(1, 1e9),
    '30',
    'The most failed logins from one address per minute.',
  ),
  'gateway.ptyIdle': withDefault(
    duration(1),
    '30m',
    'A session of `pty.create` closes after this long with no input or output.',
  ),
  'supervisor.healthPort': optional(
    count(1, 65_535),
    "A port on 127.0.0.1 for the supervisor's `/healthz` and `/readyz`.",
  ),
  'supervisor.shards': optional(
    count(1, 64),
    'The number of shard threads. By default half of the cores, from 1 to 8.',
  ),
  'supervisor.shardMemory': withDefault(
    size(128 * MIB),
    '1GiB',
    'A shard whose heap exceeds this is replaced.',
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
    (kinds) => kinds.nonEmptyListOf(path),
    "The directories that sessions and workspaces must be inside; the first is the default. `{owner}` stands for the owner's name. By default any.",
  ),
  'sessions.shells': optional(
    (kinds) => kinds.nonEmptyListOf(matching(/^\/|^[^/]+$/, 'a name or an absolute path')),
    'The shells that `shell` may name; the first is the default. By default any.',
  ),
  'sandbox.profiles': optional(
    (kinds) => kinds.sandboxProfiles,
    '[Sandbox profiles](security.md#the-sandbox), besides `offline` and `online`. In a variable, as JSON.',
  ),
  'sandbox.required': optional(
    (kinds) => kinds.nonEmptyListOf(name),
    'Every session must use one of these profiles; the first is the default.',
  ),
  'sandbox.bwrap': optional(
    path,
    "bubblewrap's program. By default `bwrap` in `/usr/local/bin`, `/usr/bin` or `/bin`.",
  ),
  agents: optional(
    (kinds) => kinds.agentDefinitions,
    '[The available agents](agents.md#setting-agents-up), besides the six known ones that are on the PATH. In a variable, as JSON.',
  ),
  terminalAgents: optional(
    (kinds) => kinds.terminalAgentDefinitions,
    '[Rules](terminal-agents.md#rules) for agents that run their own interface in a terminal, besides the built-in ones. In a variable, as JSON.',
  ),
  'agent.startTimeout': withDefault(
    duration(1),
    '60s',
    'How long an agent may take to reply to each request during start-up.',
  ),
  'agent.cancelGrace': withDefault(
    duration(1),
    '10s',
    'An agent that keeps running for this long after a cancel is killed, with its tools.',
  ),
  'agent.idleTimeout': withDefault(
    duration(1),
    '10m',
    "An agent's process is ended after this long without a turn, and resumed for the next.",
  ),
  mcpServers: optional(
    (kinds) => kinds.mcpDefinitions,
    '[The MCP servers](tools.md#mcp-servers) that sessions may add. In a variable, as JSON.',
  ),
  'agent.mcpTimeout': withDefault(
    duration(1),
    '30s',
    'An MCP server that takes longer to list its tools has failed.',
  ),
  'extensions.trusted': optional(
    (kinds) => kinds.listOf(matching(/^(?:[0-9a-f]{64}|all)$/, 'a SHA-256 in lower case, or all')),
    '[The packages](tools.md#what-an-extension-may-run) that may run commands of their own. By default none.',
  ),
  'workspaces.folder': optional(
    path,
    'Where empty workspaces and worktrees are made; it may hold `{owner}`. By default `.holdfast` in the first root, else `$XDG_DATA_HOME/holdfast` or `~/.local/share/holdfast`.',
  ),

  notify: optional(
    (kinds) => kinds.notifyEntries,
    'Where to send [notifications](notifications.md). In a variable, as JSON.',
  ),
  'monitors.hosts': optional(
    (kinds) => kinds.listOf(host),
    'Hosts besides loopback that `tcp_ready` and `http_ready` may reach.',
  ),
  'monitors.probeTimeout': withDefault(duration(1), '5s', 'A probe that takes longer has failed.'),
  'limits.sessions': withDefault(count(1, 1e6), '2048', 'The most live sessions on a node.'),
  'limits.sessionsPerOwner': withDefault(
    count(1, 1e6),
    '256',
    'The most live sessions per owner on a node.',
  ),
  'limits.agentProcesses': optional(
    count(1, 1e6),
    'The most [agent processes](agents.md#how-many-run-at-once) on a node. By default one for each GiB of its memory, and at least 2.',
  ),
  'limits.tasks': withDefault(
    count(0, 1024),
    '16',
    "The most unfinished terminals and child agents per agent. With 0, agents get none of Holdfast's tools.",
  ),
  'limits.taskDepth': withDefault(count(0, 16), '2', 'The maximum nesting depth of child agents.'),
  'limits.workspaces': withDefault(
    count(1, 4096),
    '256',
    'The most workspaces per owner on a node.',
  ),
  'limits.worktrees': withDefault(count(1, 1024), '256', 'The most worktrees per workspace.'),
  'limits.checkpoints': withDefault(
    size(1024),
    '2GiB',
    "The space for one worktree's [checkpoints](review.md#checkpoints). Its changed files may take a quarter of that.",
  ),
  'limits.extension': withDefault(
    size(1024, 1024 * MIB),
    '32MiB',
    "The maximum unpacked size of an extension's archive.",
  ),
  'limits.defaultRows': withDefault(count(1, 65_535), '24', 'The height of a new terminal.'),
  'limits.defaultCols': withDefault(count(1, 65_535), '80', 'The width of a new terminal.'),
  'limits.terminalSize': withDefault(
    count(1, 65_535),
    '1000',
    'The most rows, and the most columns, that a terminal may have.',
  ),
  'limits.write': withDefault(size(1, 16 * MIB), '256KiB', 'The maximum size of one write.'),
  'limits.command': withDefault(
    size(1, 16 * MIB),
    '256KiB',
    'The maximum size of one `command` or `argv`.',
  ),
  'limits.inputQueue': withDefault(
    size(1),
    '4MiB',
    'The most input that may be queued for one session.',
  ),
  'limits.read': withDefault(size(1, 16 * MIB), '512KiB', 'The maximum size of one read.'),
  'limits.pattern': withDefault(
    size(1, MIB),
    '4KiB',
    'The maximum size of a search or wait pattern.',
  ),
  'limits.prompt': withDefault(
    size(1, 16 * MIB),
    '8MiB',
    'The maximum size of one prompt, with its attachments.',
  ),
  'limits.blob': withDefault(
    size(1, 64 * MIB),
    '8MiB',
    "The maximum size of one blob, and so of an upload or an extension's archive.",
  ),
  'limits.agentLine': withDefault(
    size(1024, 32 * MIB),
    '16MiB',
    'The maximum size of one message from an agent.',
  ),
  'limits.wait': withDefault(duration(1), '24h', 'The maximum duration of one wait.'),
  'limits.monitors': withDefault(count(1, 1024), '32', 'The most monitors per session.'),
  'limits.monitorEvents': withDefault(
    count(1, 65_536),
    '1024',
    'The most unacknowledged monitor events per session. The oldest are dropped.',
  ),
  'limits.sessionOutput': withDefault(
    size(1024),
    '256MiB',
    'Output kept for each stream of a session. An agent session also keeps this much of its events, and this much of its tool calls. The limit is fixed when the session starts.',
  ),
  'limits.nodeOutput': withDefault(
    size(1024),
    '10GiB',
    'Output kept on a node. Output of finished sessions is evicted first, then that of the largest log.',
  ),
  'limits.retention': withDefault(
    duration(1),
    '7d',
    'How long a finished session is kept, unless it is archived.',
  ),
};

export type SettingKey = keyof typeof SETTINGS;

export type Settings = {
  [Key in SettingKey]: (typeof SETTINGS)[Key] extends Setting<infer T, infer DefaultText>
    ? T | Exclude<DefaultText, string>
    : never;
} & {
  home: string;
  /** The config file that was read, if any. */
  configFile?: string;
  /** Set by `up`: the gateway's address before it crashed, so that its clients can reconnect. */
  lastGateway?: string;
  /** Set for a service: `up` has recorded the NATS server's address in the state directory. */
  localServices?: boolean;
  /**
   * Set if `nats.url` is this state directory's private server, which is verified before each
   * login.
   */
  privateHome?: string;
};

export function outputCopyBytes(settings: Settings): number {
  return settings['nats.outputCopy'] ?? 8 * MIB;
}

/** Output replication is off by default: the private server shares the node's disk. */
export function onPrivateServer(settings: Settings, natsUrl: string): Settings {
  return {
    ...settings,
    privateHome: settings.home,
    'nats.url': natsUrl,
    'nats.outputCopy': settings['nats.outputCopy'] ?? 0,
  };
}

// `Object.keys` widens the keys to `string`.
export const SETTING_KEYS = Object.keys(SETTINGS) as SettingKey[];

/** `limits.sessionOutput` is `HOLDFAST_LIMITS_SESSION_OUTPUT`. */
export function envVariableFor(key: SettingKey): string {
  return `HOLDFAST_${key.replace(/[A-Z]/g, '_$&').replace('.', '_').toUpperCase()}`;
}

/** An invalid setting. The message names the flag, variable or file that it came from. */
export class SettingsError extends Error {}
