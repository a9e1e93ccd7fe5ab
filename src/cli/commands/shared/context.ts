// What every command gets: the settings, the client, and the two places to write to.
import { agentHandle, type AgentHandle } from '../../../client/agent-handle.js';
import type { Client } from '../../../client/client.js';
import type { SessionHandle, TerminalHandle } from '../../../client/session-handle.js';
import { loadSettings } from '../../../config/load-settings.js';
import type { Settings } from '../../../config/settings.js';
import { LocalServices } from '../../../local/local-services.js';
import { toJson } from '../../../protocol/codec.js';
import type { Caller } from '../../../protocol/caller.js';
import { userName } from '../../../system/user-name.js';
import { UsageError } from './command.js';
import { printable } from '../../io/printable.js';
import { resolveSession, terminalOf } from '../../resolve-session.js';

/** Long enough for a restart, and short enough that a script learns of a supervisor that is gone. */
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
  /** A command that follows a session outlasts any outage. Others give up. */
  retryForever?: boolean;
  /** A person is typing. */
  human?: boolean;
}

export class Context {
  readonly json: boolean;
  #settings?: Promise<Settings>;
  #client?: Promise<Client>;

  constructor(private readonly options: CommonOptions) {
    this.json = options.json ?? false;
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

  /** Whether the sessions run on this machine, so that its directories and variables mean something. */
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

  client({ retryForever: patient, human }: ClientOptions = {}): Promise<Client> {
    const open = async (): Promise<Client> => {
      const settings = await this.settings();
      if (this.options.token !== undefined && !settings.url)
        throw new UsageError('--token is for a gateway. Give --url too.');
      const { connectWith } = await import('../../../client/connect.js');
      return connectWith(settings, {
        retryForMs: patient ? Infinity : RETRY_MS,
        onNotice: this.notify,
        caller: this.caller ?? (human ? { kind: 'human', id: userName() } : undefined),
      });
    };
    return (this.#client ??= open());
  }

  async session(target: string | undefined, options?: ClientOptions): Promise<SessionHandle> {
    return resolveSession(await this.client(options), target ?? '');
  }

  async terminal(target: string | undefined, options?: ClientOptions): Promise<TerminalHandle> {
    return terminalOf(await this.session(target, options));
  }

  async agent(target: string | undefined, options?: ClientOptions): Promise<AgentHandle> {
    return agentHandle(await this.session(target, options));
  }

  /** A message for the person, on stderr. */
  readonly notify = (message: string): void => {
    const end = process.stdin.isTTY && process.stdin.isRaw ? '\r\n' : '\n';
    process.stderr.write(`holdfast: ${message.split('\n').map(printable).join(end)}${end}`);
  };

  /** Resolves when the reader has taken it, and rejects with EPIPE if the reader has gone. */
  write(data: string | Uint8Array, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
    return new Promise((resolve, reject) => {
      stream.write(data, (error) => (error ? reject(error) : resolve()));
    });
  }

  /** A result, on stdout: `value` with `--json`, and else `text`, if there is any. */
  async print(value: unknown, text?: string): Promise<void> {
    const line = this.json ? toJson(value) : text;
    if (line) await this.write(`${line}\n`);
  }
}
