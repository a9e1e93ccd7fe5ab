// Rewrites the messages between codex-acp and Codex's app server. The app server can ask about
// every command and edit, but no codex-acp mode or setting selects that policy, so the relay adds
// modes that do.
import { asRecord } from '../../acp/tool-report.js';
import { unwrapCommand } from './commands.js';
import { hookCommand, hooksFor, normalizeToolName, type RelaySettings } from './hooks.js';

/**
 * The permission profiles that the relay adds. codex-acp offers each profile as a mode, so without
 * the relay these modes are missing and no turn can start.
 */
export const PROFILES = { asking: 'holdfast', auto: 'holdfast-auto' };

const ASKING = { approvalPolicy: 'untrusted', approvalsReviewer: 'user' };
const REVIEWING = { approvalPolicy: 'on-request', approvalsReviewer: 'auto_review' };
const NO_SANDBOX = ':danger-full-access';
const PROTECTED = ['.git', '.codex', '.agents', '.aws'];
const TOOL_ITEMS = ['commandExecution', 'fileChange', 'mcpToolCall'];

type Fields = Record<string, unknown>;

export interface Message {
  id?: string | number;
  method?: string;
  params?: Fields;
  result?: Fields;
  error?: { code: number; message: string };
}

export interface RelayContext {
  settings: RelaySettings;
  /** The path of the relay's program, which also runs the hooks. */
  path: string;
  shell?: string;
  tempDirs: string[];
  exists(path: string): boolean;
  /**
   * Whether the user, the administrator or the repository has `.rules` files for Codex's commands.
   */
  hasExecRules(): boolean;
  /** Sends the relay's own request to the app server. */
  call(method: string, params: object): Promise<Fields>;
}

function asRecords(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(asRecord) : [];
}

function mapValues(table: unknown, change: (value: Fields) => Fields): Fields {
  return Object.fromEntries(
    Object.entries(asRecord(table)).map(([name, value]) => [name, change(asRecord(value))]),
  );
}

export function deepMerge(base: unknown, overrides: Fields): Fields {
  const result = { ...asRecord(base) };
  for (const [key, value] of Object.entries(overrides))
    result[key] = asRecord(value) === value ? deepMerge(result[key], asRecord(value)) : value;
  return result;
}

/**
 * Returns overrides that make Codex ask about every tool of these servers or apps, including
 * read-only and pre-approved tools.
 */
function promptOverrides(servers: unknown): Fields {
  return mapValues(servers, ({ tools, links }) => ({
    default_tools_approval_mode: 'prompt',
    tools: mapValues(tools, () => ({ approval_mode: 'prompt' })),
    ...(asRecord(links) === links && {
      links: mapValues(links, () => ({ default_tools_approval_mode: 'prompt' })),
    }),
  }));
}

/**
 * Returns the user's own permission profile, which is kept because it may deny reads. Full access
 * is replaced by Codex's default sandbox.
 */
function userProfile({ default_permissions: profile, sandbox_mode: mode }: Fields): unknown {
  if (!profile) return mode === 'read-only' ? ':read-only' : undefined;
  return profile === ':workspace' || profile === NO_SANDBOX ? undefined : profile;
}

/**
 * A PermissionRequest hook can allow a call before Holdfast is asked. Disabling it would lose its
 * denials.
 */
function rejectApprovingHooks(hooks: Fields[]): void {
  const found = hooks.find(
    ({ eventName, enabled, async, trustStatus }) =>
      eventName === 'permissionRequest' &&
      enabled &&
      !async &&
      (trustStatus === 'trusted' || trustStatus === 'managed'),
  );
  if (found)
    throw new Error(
      `The PermissionRequest hook in ${found.sourcePath} could allow what the session forbids. ` +
        'Make the hook async, turn it off, or do without plan mode and deny and ask rules.',
    );
}

export class Relay {
  /** The method of each codex-acp request that awaits a reply, by request id. */
  readonly #pending = new Map<Message['id'], string>();
  #threadId: unknown;
  /** The profile for every turn, if Holdfast's own profiles do not apply. */
  #fixedProfile: unknown;

  constructor(private readonly context: RelayContext) {}

  /** @throws if the request must not reach the app server. */
  async toServer(message: Message): Promise<Message> {
    const { id, method, params = {}, result } = message;
    // codex-acp's only way to deny also ends the turn, which would make every rule denial fatal.
    if (result?.decision === 'cancel') return { id, result: { decision: 'decline' } };
    if (method === undefined || id === undefined) return message;
    const opensThread = /^thread\/(?:start|resume|fork)$/.test(method);
    const changed = opensThread
      ? await this.#rewriteThreadOpen(params)
      : method === 'turn/start' && this.#rewriteTurnStart(params);
    this.#pending.set(id, opensThread ? 'open' : method);
    return changed ? { ...message, params: changed } : message;
  }

  toClient(message: Message): Message {
    const { id, method, params = {}, result } = message;
    if (method !== undefined)
      return { ...message, params: this.#rewriteServerMessage(method, params) };
    const repliedMethod = this.#pending.get(id);
    this.#pending.delete(id);
    if (repliedMethod === 'open') this.#threadId ??= asRecord(result?.thread).id;
    if (repliedMethod !== 'permissionProfile/list' || !result || result.nextCursor) return message;
    const ownProfiles = Object.values(PROFILES).map((name) => ({ id: name, allowed: true }));
    return { id, result: { ...result, data: [...asRecords(result.data), ...ownProfiles] } };
  }

  #rewriteTurnStart({ permissions, sandboxPolicy: _, ...params }: Fields): Fields {
    // Codex's automatic reviewer ignores the session's rules, and sees only what leaves the
    // sandbox.
    const mayReview = !this.context.settings.restricted && this.#fixedProfile !== NO_SANDBOX;
    const reviews = permissions === PROFILES.auto && mayReview;
    const profile = this.#fixedProfile ?? PROFILES[reviews ? 'auto' : 'asking'];
    return { ...params, ...(reviews ? REVIEWING : ASKING), permissions: profile };
  }

  async #rewriteThreadOpen(params: Fields): Promise<Fields> {
    const { settings, call, tempDirs } = this.context;
    // An ephemeral thread generates a title, which Holdfast does not use. It has tools but nobody
    // to ask.
    if (params.ephemeral) throw new Error('Holdfast allows no side threads.');
    const { cwd, trusted } = settings;
    const { config: stored } = await call('config/read', trusted ? { cwd } : {});
    const requested = { ...asRecord(params.config), projects: await this.#projectTrust() };
    const config = deepMerge(stored, requested);
    this.#fixedProfile =
      userProfile(config) ?? ((await this.#hasSandbox()) ? undefined : NO_SANDBOX);
    if (settings.skills) await call('skills/extraRoots/set', { extraRoots: [settings.skills] });
    const overrides = deepMerge(requested, {
      default_permissions: ':read-only',
      permissions: {
        [PROFILES.asking]: this.#workspaceProfile([cwd, ...tempDirs]),
        [PROFILES.auto]: this.#workspaceProfile(tempDirs.filter((dir) => dir !== cwd)),
      },
      mcp_servers: promptOverrides(config.mcp_servers),
      apps: {
        ...promptOverrides(config.apps),
        _default: { default_tools_approval_mode: 'prompt' },
      },
      plugins: mapValues(config.plugins, (each) => ({
        mcp_servers: promptOverrides(each.mcp_servers),
      })),
    });
    return {
      ...params,
      ...ASKING,
      // Opening a thread with write access makes Codex record its directory as trusted.
      permissions: ':read-only',
      config: deepMerge(overrides, await this.#hookOverrides(config)),
    };
  }

  /**
   * Checks that Codex's own sandbox can start. Inside Holdfast's sandbox or a container it may not,
   * and every approved command would then fail.
   */
  async #hasSandbox(): Promise<boolean> {
    const { stderr, exitCode } = await this.context
      .call('command/exec', { command: ['true'], cwd: '/', sandboxPolicy: { type: 'readOnly' } })
      .catch((error: Error) => ({ stderr: error.message, exitCode: 1 }));
    return exitCode === 0 || !/\bbwrap: /.test(String(stderr));
  }

  /** Returns the trust level of each project directory. codex-acp would trust any that has none. */
  async #projectTrust(): Promise<Fields> {
    const { cwd, projectDirs, trusted } = this.context.settings;
    const { layers } = await this.context.call('config/read', { cwd, includeLayers: true });
    const wouldLoad = asRecords(layers).some(
      ({ name, disabledReason }) => asRecord(name).type === 'project' && !disabledReason,
    );
    // In a directory marked untrusted, rather than unknown, Codex also skips AGENTS.md.
    if (!trusted && !wouldLoad) return {};
    const level = { trust_level: trusted ? 'trusted' : 'untrusted' };
    return Object.fromEntries([cwd, ...projectDirs].map((dir) => [dir, level]));
  }

  /**
   * Returns Codex's default sandbox profile, with one change. To stop a command from creating a
   * protected path such as `.git`, Codex creates an empty placeholder, which is left behind if
   * Codex is killed. So in `dirs`, only the paths that already exist are protected.
   */
  #workspaceProfile(dirs: string[]): Fields {
    const missing = dirs
      .flatMap((dir) => PROTECTED.map((name) => `${dir}/${name}`))
      .filter((path) => !this.context.exists(path));
    const filesystem = Object.fromEntries(missing.map((path) => [path, 'write']));
    return { extends: ':workspace', filesystem };
  }

  /**
   * Codex runs a hook only if it is given the hook's hash. Each hook is enabled only when needed.
   */
  async #hookOverrides(config: Fields): Promise<Fields> {
    const { settings, path, call, hasExecRules } = this.context;
    const { data } = await call('hooks/list', { cwds: [settings.cwd] });
    const listed =
      asRecord(config.features).hooks === false ? [] : asRecords(asRecords(data)[0]?.hooks);
    if (settings.restricted) rejectApprovingHooks(listed);
    const servers = Object.keys(asRecord(config.mcp_servers)).map(normalizeToolName);
    // A plugin's server is not in this list, so Codex can't be made to ask about its tools.
    const asks = (job: string): boolean =>
      servers.some((name) => `${normalizeToolName(job)}__`.startsWith(`rule_mcp__${name}__`));
    const state: Fields = {};
    for (const { job } of hooksFor(settings.tools)) {
      const enabled = job === 'mark' ? hasExecRules() : !asks(job);
      const hook = listed.find(({ command }) => command === hookCommand(path, job));
      if (hook) state[String(hook.key)] = { enabled, trusted_hash: hook.currentHash };
      else if (job === 'guard' ? settings.tools.length > 0 : enabled)
        throw new Error(
          "Codex's hooks are turned off, and without them it would act unasked " +
            `${job === 'mark' ? 'where its own .rules files allow a command' : "against the session's rules"}. ` +
            'Set features.hooks to true in its config.toml.',
        );
    }
    return Object.keys(state).length > 0
      ? { 'hooks.state': deepMerge(asRecord(config.hooks).state, state) }
      : { features: { view_image: false } };
  }

  #rewriteServerMessage(method: string, params: Fields): Fields {
    const item = asRecord(params.item);
    // codex-acp would report a failed turn's error as the answer, but forwards a retried error
    // intact.
    if (method === 'error' && !params.willRetry)
      return { ...params, willRetry: true, error: { ...asRecord(params.error), final: true } };
    if (method === 'item/commandExecution/requestApproval') return this.#withRealCommand(params);
    const isTool = TOOL_ITEMS.includes(String(item.type));
    if (!isTool && method !== 'item/commandExecution/outputDelta') return params;
    return {
      ...params,
      // codex-acp hides a sub-agent's tool calls, and then asks about them by id alone.
      threadId: this.#threadId ?? params.threadId,
      ...(item.type === 'commandExecution' && { item: this.#withRealCommand(item) }),
    };
  }

  /**
   * Restores the real command. codex-acp would show Codex's guess at its purpose, such as "read a
   * file".
   */
  #withRealCommand(fields: Fields): Fields {
    if (typeof fields.command !== 'string') return fields;
    const line = unwrapCommand(fields.command, this.context.shell);
    return {
      ...fields,
      // codex-acp strips one shell wrapper, and undoes only this kind of quoting.
      command: `sh -c "${line.replace(/["\\]/g, '\\$&')}"`,
      commandActions: [{ type: 'unknown', command: line }],
    };
  }
}
