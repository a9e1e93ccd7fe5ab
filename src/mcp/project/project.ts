// One project's sessions as one MCP client sees them. It maps the client's short names to sessions,
// and starts sessions with the project's labels.
import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { agentHandle, type AgentHandle } from '../../client/agent-handle.js';
import type { Client } from '../../client/client.js';
import {
  ofKind,
  type CommonHandle,
  type SessionHandle,
  type TerminalHandle,
} from '../../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import { DEFAULT_SESSION } from '../../protocol/own-tools.js';
import type { SessionFacts } from '../../protocol/session.js';
import type { ClientIdentity } from './client-identity.js';
import { ClientMemory, type ReportedState } from './client-memory.js';
import { OwnShell, findSession } from './own-shell.js';

/** Wide enough that few lines wrap. */
const DEFAULT_SIZE = { rows: 40, cols: 120 };

export type StartParams = Params<'terminal.start'>;

export interface ProjectOptions {
  directory: string;
  /** Returns the default params for a session that starts in `cwd`. */
  startParams(cwd: string): StartParams;
  /** Without an identity, the client has no shell of its own. */
  identity?: ClientIdentity;
  memory?: ClientMemory;
  /** For an agent that Holdfast hosts: the suffix of its sessions' names. */
  hostedSuffix?: string;
}

export class Project {
  readonly memory: ClientMemory;
  readonly ownShell: OwnShell;
  /** The labels on all of the project's sessions. */
  readonly labels: Record<string, string>;
  readonly hosted: boolean;
  readonly #suffix: string;

  constructor(
    readonly client: Client,
    private readonly options: ProjectOptions,
  ) {
    const { directory, identity, memory = new ClientMemory(), hostedSuffix } = options;
    const suffix =
      hostedSuffix ?? `-${createHash('sha256').update(directory).digest('hex').slice(0, 10)}`;
    this.#suffix = suffix;
    this.hosted = hostedSuffix !== undefined;
    this.labels = { project: directory.slice(-256) };
    this.memory = memory;
    this.ownShell = new OwnShell(client, { suffix, labels: this.labels }, memory, identity);
  }

  /** Returns the short name, or the id for another project's session or another client's shell. */
  nameOf({ name, sessionId }: SessionFacts): string {
    if (this.ownShell.isShellName(name))
      return name === this.memory.shellName ? DEFAULT_SESSION : sessionId;
    return name?.endsWith(this.#suffix) ? name.slice(0, -this.#suffix.length) : sessionId;
  }

  reported({ facts }: CommonHandle<SessionFacts>): ReportedState {
    return this.memory.reported(facts);
  }

  async find(name: string, signal: AbortSignal): Promise<SessionHandle | undefined> {
    const session =
      name === DEFAULT_SESSION
        ? (await this.ownShell.find(signal)).session
        : await findSession(this.client, isSessionId(name) ? name : name + this.#suffix, signal);
    if (session) this.reported(session);
    return session;
  }

  async terminal(name: string, signal: AbortSignal): Promise<TerminalHandle> {
    return ofKind(await this.session(name, signal), 'terminal');
  }

  async agent(name: string, signal: AbortSignal): Promise<AgentHandle> {
    return agentHandle(await this.session(name, signal));
  }

  async session(name: string, signal: AbortSignal): Promise<SessionHandle> {
    const session = await this.find(name, signal);
    if (session) return session;
    throw new HoldfastError(
      'session_not_found',
      name === DEFAULT_SESSION
        ? `You have no session ${quote(name)} yet: exec starts it. The list tool shows the project's sessions.`
        : `This project has no session ${quote(name)}. The list tool shows its sessions.`,
    );
  }

  /**
   * Returns a new session's directory and default environment. `cwd` is relative to the project.
   */
  startParamsFor(cwd: string | undefined): StartParams {
    return { cwd, ...this.options.startParams(resolve(this.options.directory, cwd ?? '.')) };
  }

  /** `params` must already include the result of `startParamsFor`. */
  async start(name: string, params: StartParams, signal: AbortSignal): ReturnType<Client['start']> {
    const { command, rows = DEFAULT_SIZE.rows, cols = DEFAULT_SIZE.cols } = params;
    const title = command ? `${name}: ${command.slice(0, 200)}` : name;
    const keepEnvironment = command === undefined || undefined;
    const session = await this.#createNamed(name, signal, (naming) =>
      this.client.start({ ...params, ...naming, title, rows, cols, keepEnvironment }, { signal }),
    );
    this.reported(session).cursor = 0;
    return session;
  }

  createAgent(
    name: string,
    params: Params<'agent.create'>,
    signal: AbortSignal,
  ): ReturnType<Client['createAgent']> {
    const { cwd, callerEnv } = this.startParamsFor(params.cwd);
    return this.#createNamed(name, signal, (naming) =>
      this.client.createAgent({ ...params, ...naming, cwd, callerEnv, title: name }, { signal }),
    );
  }

  /** Calls `create` with the full name and the labels for a short name. */
  async #createNamed<T extends { id: string }>(
    name: string,
    signal: AbortSignal,
    create: (naming: { name: string; labels: Record<string, string> }) => Promise<T>,
  ): Promise<T> {
    const { ownShell, memory } = this;
    for (;;) {
      const own = name === DEFAULT_SESSION ? await ownShell.find(signal) : undefined;
      const labels = { ...this.labels, ...(own && ownShell.labels) };
      try {
        const session = await create({ name: own?.name ?? name + this.#suffix, labels });
        memory.shellName = own?.name ?? memory.shellName;
        memory.running.add(session.id);
        return session;
      } catch (error) {
        if (codeOf(error) !== 'name_taken') throw error;
        // Another client has just taken the free shell number, so try the next.
        if (own && !own.session) continue;
        throw new HoldfastError(
          'name_taken',
          `The session ${quote(name)} is already running. Close it, or use another name.`,
        );
      }
    }
  }
}
