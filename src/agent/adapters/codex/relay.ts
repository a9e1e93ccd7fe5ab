// Rewrites what codex-acp and Codex's app server say to each other. The app server can ask about every
// command and edit, but no mode or setting of codex-acp selects that policy, so Holdfast adds modes that do.
import { asRecord } from '../../acp/tool-report.js';
import { unwrapCommand } from './commands.js';
import { hookCommand, hooksFor, normalizeToolName, type RelaySettings } from './hooks.js';

/** codex-acp offers each permission profile as a mode. Without the relay these are missing, and no turn starts. */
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
  /** The relay's own program, which is also the hooks'. */
  path: string;
  shell?: string;
  tempDirs: string[];
  exists(path: string): boolean;
  /** The user, the administrator or the repository has rules for Codex's commands. */
  hasExecRules(): boolean;
  /** A request of the relay's own to the app server. */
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

export function deepMerge(base: unknown, over: Fields): Fields {
  const all = { ...asRecord(base) };
  for (const [key, value] of Object.entries(over))
    all[key] = asRecord(value) === value ? deepMerge(all[key], asRecord(value)) : value;
  return all;
}

/** The overrides that have Codex ask about each tool of these servers or apps, read-only and approved ones too. */
function promptOverrides(servers: unknown): Fields {
  return mapValues(servers, ({ tools, links }) => ({
    default_tools_approval_mode: 'prompt',
    tools: mapValues(tools, () => ({ approval_mode: 'prompt' })),
    ...(asRecord(links) === links && {
      links: mapValues(links, () => ({ default_tools_approval_mode: 'prompt' })),
    }),
  }));
}

/** A profile may deny reads, and so stays. Full access gives way to the sandbox that Codex has by default. */
function userProfile({ default_permissions: profile, sandbox_mode: mode }: Fields): unknown {
  if (!profile) return mode === 'read-only' ? ':read-only' : undefined;
  return profile === ':workspace' || profile === NO_SANDBOX ? undefined : profile;
}

/** Such a hook can allow a call before Holdfast is asked. Turning it off would also lose its denials. */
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
  /** The methods of codex-acp's requests that await an answer. */
  readonly #pending = new Map<Message['id'], string>();
  #threadId: unknown;
  /** The profile for every turn, where Holdfast's own do not apply. */
  #fixedProfile: unknown;

  constructor(private readonly around: RelayContext) {}

  /** @throws if the request must not reach the app server. */
  async toServer(message: Message): Promise<Message> {
    const { id, method, params = {}, result } = message;
    // codex-acp's only "no" also ends the turn, which would make a rule's denial fatal.
    if (result?.decision === 'cancel') return { id, result: { decision: 'decline' } };
    if (method === undefined || id === undefined) return message;
    const opens = /^thread\/(?:start|resume|fork)$/.test(method);
    const changed = opens
      ? await this.#opening(params)
      : method === 'turn/start' && this.#turn(params);
    this.#pending.set(id, opens ? 'open' : method);
    return changed ? { ...message, params: changed } : message;
  }

  toClient(message: Message): Message {
    const { id, method, params = {}, result } = message;
    if (method !== undefined) return { ...message, params: this.#restated(method, params) };
    const answered = this.#pending.get(id);
    this.#pending.delete(id);
    if (answered === 'open') this.#threadId ??= asRecord(result?.thread).id;
    if (answered !== 'permissionProfile/list' || !result || result.nextCursor) return message;
    const ours = Object.values(PROFILES).map((name) => ({ id: name, allowed: true }));
    return { id, result: { ...result, data: [...asRecords(result.data), ...ours] } };
  }

  #turn({ permissions, sandboxPolicy: _, ...params }: Fields): Fields {
    // Codex's reviewer knows nothing of the session's rules, and sees only what leaves the sandbox.
    const mayReview = !this.around.settings.restricted && this.#fixedProfile !== NO_SANDBOX;
    const reviews = permissions === PROFILES.auto && mayReview;
    const profile = this.#fixedProfile ?? PROFILES[reviews ? 'auto' : 'asking'];
    return { ...params, ...(reviews ? REVIEWING : ASKING), permissions: profile };
  }

  async #opening(params: Fields): Promise<Fields> {
    const { settings, call, tempDirs } = this.around;
    // Such a thread makes up a title, which Holdfast has no use for. It has tools, and nobody to ask.
    if (params.ephemeral) throw new Error('Holdfast allows no side threads.');
    const { cwd, trusted } = settings;
    const { config: stored } = await call('config/read', trusted ? { cwd } : {});
    const given = { ...asRecord(params.config), projects: await this.#projects() };
    const config = deepMerge(stored, given);
    this.#fixedProfile =
      userProfile(config) ?? ((await this.#hasSandbox()) ? undefined : NO_SANDBOX);
    if (settings.skills) await call('skills/extraRoots/set', { extraRoots: [settings.skills] });
    const overrides = deepMerge(given, {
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
      // Opened with the right to write, a thread has Codex store that its directory is trusted.
      permissions: ':read-only',
      config: deepMerge(overrides, await this.#hookOverrides(config)),
    };
  }

  /** Inside Holdfast's sandbox or a container, Codex's own may not start, and each approved command would fail. */
  async #hasSandbox(): Promise<boolean> {
    const { stderr, exitCode } = await this.around
      .call('command/exec', { command: ['true'], cwd: '/', sandboxPolicy: { type: 'readOnly' } })
      .catch((error: Error) => ({ stderr: error.message, exitCode: 1 }));
    return exitCode === 0 || !/\bbwrap: /.test(String(stderr));
  }

  /** Replaces the choice of codex-acp, which trusts any directory of which nothing is said. */
  async #projects(): Promise<Fields> {
    const { cwd, projectDirs, trusted } = this.around.settings;
    const { layers } = await this.around.call('config/read', { cwd, includeLayers: true });
    const wouldLoad = asRecords(layers).some(
      ({ name, disabledReason }) => asRecord(name).type === 'project' && !disabledReason,
    );
    // Where the directory is called untrusted, and not merely unknown, Codex also leaves out AGENTS.md.
    if (!trusted && !wouldLoad) return {};
    const level = { trust_level: trusted ? 'trusted' : 'untrusted' };
    return Object.fromEntries([cwd, ...projectDirs].map((dir) => [dir, level]));
  }

  /**
   * Codex's default sandbox. That keeps a command from making a missing `.git` or the like by making an
   * empty one itself, which stays if Codex is killed. In `dirs` it protects only those that exist.
   */
  #workspaceProfile(dirs: string[]): Fields {
    const missing = dirs
      .flatMap((dir) => PROTECTED.map((name) => `${dir}/${name}`))
      .filter((path) => !this.around.exists(path));
    const filesystem = Object.fromEntries(missing.map((path) => [path, 'write']));
    return { extends: ':workspace', filesystem };
  }

  /** Codex runs a hook only if it is given the hook's hash. Each is turned on only where it is needed. */
  async #hookOverrides(config: Fields): Promise<Fields> {
    const { settings, path, call, hasExecRules } = this.around;
    const { data } = await call('hooks/list', { cwds: [settings.cwd] });
    const listed =
      asRecord(config.features).hooks === false ? [] : asRecords(asRecords(data)[0]?.hooks);
    if (settings.restricted) rejectApprovingHooks(listed);
    const servers = Object.keys(asRecord(config.mcp_servers)).map(normalizeToolName);
    // A plugin's server is not among them, and so can't be made to ask.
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

  #restated(method: string, params: Fields): Fields {
    const item = asRecord(params.item);
    // codex-acp would give a failed turn's error as its answer. One that is retried it passes on whole.
    if (method === 'error' && !params.willRetry)
      return { ...params, willRetry: true, error: { ...asRecord(params.error), final: true } };
    if (method === 'item/commandExecution/requestApproval') return this.#withLine(params);
    const isTool = TOOL_ITEMS.includes(String(item.type));
    if (!isTool && method !== 'item/commandExecution/outputDelta') return params;
    return {
      ...params,
      // codex-acp hides a sub-agent's tool calls, and then asks about them by their ids alone.
      threadId: this.#threadId ?? params.threadId,
      ...(item.type === 'commandExecution' && { item: this.#withLine(item) }),
    };
  }

  /** codex-acp shows Codex's guess at what a command does, such as reading a file, in place of the command. */
  #withLine(fields: Fields): Fields {
    if (typeof fields.command !== 'string') return fields;
    const line = unwrapCommand(fields.command, this.around.shell);
    return {
      ...fields,
      // It takes off one shell, and undoes no other quoting than this.
      command: `sh -c "${line.replace(/["\\]/g, '\\$&')}"`,
      commandActions: [{ type: 'unknown', command: line }],
    };
  }
}
