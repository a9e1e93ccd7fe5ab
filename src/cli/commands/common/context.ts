// What every command receives: the settings, a client that connects on first use, and the output.
import { agentHandle, type AgentHandle } from '../../../client/agent-handle.js';
import type { Client } from '../../../client/client.js';
import type { SessionHandle, TerminalHandle } from '../../../client/session-handle.js';
import type { WorktreeHandle } from '../../../client/worktree-handle.js';
import { loadSettings } from '../../../config/load-settings.js';
import type { Settings } from '../../../config/settings.js';
import { LocalServices } from '../../../local/local-services.js';
import type { Caller } from '../../../protocol/caller.js';
import { userName } from '../../../system/user-name.js';
import { StandardOutput } from '../../io/output.js';
import { UsageError } from '../../io/usage-error.js';
import type { Lookup } from '../../options/lookup.js';
import { resolveWorktree } from '../../options/resolve-workspace.js';
import type { Purpose } from '../../partial-names.js';
import { resolveSession, terminalOf, type LookupOptions } from '../../resolve-session.js';

/** Long enough to outlast a restart, and short enough that a script soon learns of an outage. */
const RETRY_MS = 15_000;

export interface CommonOptions {
  json?: boolean;
  config?: string;
  home?: string;
  nats?: string;
  owner?: string;
  url?: string;
  token?: string;
  as?: Pick<Caller, 'kind'> & Partial<Caller>;
}

export interface ServiceOptions {
  node?: string;
  label?: Record<string, string>;
  host?: string;
  port?: string;
  cert?: string;
  key?: string;
}

interface ClientOptions {
  /** Retry through any outage, as commands that follow a session do. */
  retryForever?: boolean;
  /** Identify the caller as a human, which matters for leases and approvals. */
  human?: boolean;
  /** Do not start the services, retry, or print notices, as for a shell prompt. */
  passive?: boolean;
  /** Called with the cause when an outage starts, and with `undefined` when it ends. */
  onTrouble?: (cause: string | undefined) => void;
}

export class Context extends StandardOutput implements Lookup {
  #settings?: Promise<Settings>;
  #client?: Promise<Client>;

  constructor(
    private readonly options: CommonOptions,
    private readonly purpose: Purpose = 'change',
  ) {
    super(options.json ?? false);
  }

  /** How this command resolves its session arguments. */
  get lookupOptions(): LookupOptions {
    return { purpose: this.purpose, notify: this.notify };
  }

  settings(service: ServiceOptions = {}): Promise<Settings> {
    const { config, home, nats, owner, url, token } = this.options;
    const flags = {
      home: { name: '--home', value: home },
      'nats.url': { name: '--nats', value: nats },
      owner: { name: '--owner', value: owner },
      node: { name: '--node', value: service.node },
      labels: { name: '--label', value: service.label },
      url: { name: '--url', value: url },
      token: { name: '--token', value: token },
      'gateway.host': { name: '--host', value: service.host },
      'gateway.port': { name: '--port', value: service.port },
      'gateway.cert': { name: '--cert', value: service.cert },
      'gateway.key': { name: '--key', value: service.key },
    };
    return (this.#settings ??= loadSettings({ config, flags }));
  }

  async local(): Promise<LocalServices> {
    return new LocalServices(await this.settings(), this.notify);
  }

  async isLocal(): Promise<boolean> {
    const settings = await this.settings();
    return (settings['nats.url'] ?? settings.url) === undefined;
  }

  get as(): CommonOptions['as'] {
    return this.options.as;
  }

  get caller(): Caller | undefined {
    return this.as && { kind: this.as.kind, id: this.as.id ?? userName() };
  }

  client({ retryForever, human, passive, onTrouble }: ClientOptions = {}): Promise<Client> {
    const open = async (): Promise<Client> => {
      const settings = await this.settings();
      if (this.options.token !== undefined && !settings.url)
        throw new UsageError('--token needs a gateway. Add --url.');
      const { connectWith } = await import('../../../client/connect.js');
      return connectWith(settings, {
        retryForMs: retryForever ? Infinity : RETRY_MS,
        onNotice: this.notify,
        onTrouble,
        ...(passive && { startServices: false, retryForMs: 0, onNotice: undefined }),
        caller: this.caller ?? (human ? { kind: 'human', id: userName() } : undefined),
      });
    };
    return (this.#client ??= open());
  }

  async session(target: string | undefined, options?: ClientOptions): Promise<SessionHandle> {
    const human = options?.human && process.stdin.isTTY;
    const lookup = { ...this.lookupOptions, human };
    return resolveSession(await this.client(options), target ?? '', undefined, lookup);
  }

  async terminal(target: string | undefined, options?: ClientOptions): Promise<TerminalHandle> {
    return terminalOf(await this.session(target, options));
  }

  async agent(target: string | undefined, options?: ClientOptions): Promise<AgentHandle> {
    return agentHandle(await this.session(target, options));
  }

  async worktree(target: string | undefined, options?: ClientOptions): Promise<WorktreeHandle> {
    return (await this.client(options)).worktree(await resolveWorktree(this, target));
  }
}
