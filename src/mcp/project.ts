// One project's sessions, as an MCP client sees them: by short names, and with what it has been shown.
import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { agentHandle, type AgentHandle } from '../client/agent-handle.js';
import type { Client } from '../client/client.js';
import {
  ofKind,
  type CommonHandle,
  type SessionHandle,
  type TerminalHandle,
} from '../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { Params } from '../protocol/methods.js';
import { isSessionId } from '../protocol/names.js';
import type { SessionFacts, TerminalFacts } from '../protocol/session.js';

/** Wide enough that few lines wrap. */
const SIZE = { rows: 40, cols: 120 };

const SESSIONS_REMEMBERED = 1024;

export type StartParams = Params<'terminal.start'>;

/** What the client has been told of a session. */
export interface Told {
  /** The output before this. */
  cursor: number;
  /** A command that it knows to be under way, and has yet to hear the end of. */
  commandId?: string;
  /** It knows that the program waits for input. A question need not come with any output. */
  asking?: boolean;
  /** It was last shown a full-screen program. */
  fullScreen?: boolean;
  /** Of an agent: the turn whose answer `cursor` is in, and the approvals that were open. */
  turnId?: string;
  actionIds?: string[];
  /** Of an agent: its events up to this one. */
  seq?: number;
}

export class Project {
  readonly #suffix: string;
  readonly #told: Map<string, Told>;

  constructor(
    readonly client: Client,
    readonly folder: string,
    private readonly startParams: (cwd: string) => StartParams,
    told = new Map<string, Told>(),
    suffix = `-${createHash('sha256').update(folder).digest('hex').slice(0, 10)}`,
  ) {
    this.#told = told;
    this.#suffix = suffix;
  }

  /** All its sessions have these. */
  get labels(): Record<string, string> {
    return { project: this.folder.slice(-256) };
  }

  /** Another project's session goes by its id. */
  nameOf({ name, sessionId }: SessionFacts): string {
    return name?.endsWith(this.#suffix) ? name.slice(0, -this.#suffix.length) : sessionId;
  }

  /** After a restart of this process, it goes on from the session's furthest read. */
  told({ id, facts }: CommonHandle<SessionFacts>): Told {
    const told = this.#told.get(id) ?? {
      cursor: facts.kind === 'agent' ? 0 : (facts.unread?.start ?? facts.cursor),
    };
    this.#told.delete(id);
    this.#told.set(id, told);
    for (const oldest of this.#told.keys())
      if (this.#told.size > SESSIONS_REMEMBERED) this.#told.delete(oldest);
    return told;
  }

  async find(name: string, signal: AbortSignal): Promise<SessionHandle | undefined> {
    try {
      const session = await this.client.session(isSessionId(name) ? name : name + this.#suffix, {
        signal,
      });
      this.told(session);
      return session;
    } catch (error) {
      if (codeOf(error) === 'session_not_found') return undefined;
      throw error;
    }
  }

  async get(name: string, signal: AbortSignal): Promise<TerminalHandle> {
    return ofKind(await this.any(name, signal), 'terminal');
  }

  async agent(name: string, signal: AbortSignal): Promise<AgentHandle> {
    return agentHandle(await this.any(name, signal));
  }

  async any(name: string, signal: AbortSignal): Promise<SessionHandle> {
    const session = await this.find(name, signal);
    if (session) return session;
    throw new HoldfastError(
      'session_not_found',
      `This project has no session ${quote(name)}. The list tool shows those that it has.`,
    );
  }

  async start(name: string, params: StartParams, signal: AbortSignal): ReturnType<Client['start']> {
    const base = this.startParams(resolve(this.folder, params.cwd ?? '.'));
    const { rows = SIZE.rows, cols = SIZE.cols } = params;
    const session = await this.#named(name, (whole) =>
      this.client.start(
        {
          ...{ ...params, ...base, rows, cols, labels: this.labels, name: whole },
          title: params.command ? `${name}: ${params.command.slice(0, 200)}` : name,
        },
        { signal },
      ),
    );
    this.told(session).cursor = 0;
    return session;
  }

  createAgent(
    name: string,
    params: Params<'agent.create'>,
    signal: AbortSignal,
  ): ReturnType<Client['createAgent']> {
    const { cwd = params.cwd, callerEnv } = this.startParams(
      resolve(this.folder, params.cwd ?? '.'),
    );
    const own = { cwd, callerEnv, labels: this.labels, title: name };
    return this.#named(name, (whole) =>
      this.client.createAgent({ ...params, ...own, name: whole }, { signal }),
    );
  }

  async #named<T>(name: string, create: (whole: string) => Promise<T>): Promise<T> {
    try {
      return await create(name + this.#suffix);
    } catch (error) {
      if (codeOf(error) !== 'name_taken') throw error;
      throw new HoldfastError(
        'name_taken',
        `The session ${quote(name)} is running already. Close it, or use another name.`,
      );
    }
  }

  /** Starts a shell of that name if none is running. `before` is the one that had ended, if any. */
  async shell(
    name: string,
    signal: AbortSignal,
  ): Promise<{ session: TerminalHandle; started: boolean; before?: TerminalFacts }> {
    if (isSessionId(name)) return { session: await this.get(name, signal), started: false };
    const found = await this.find(name, signal);
    if (found && !isFinished(found.facts.lifecycle))
      return { session: ofKind(found, 'terminal'), started: false };
    const before = found?.facts.kind === 'terminal' ? found.facts : undefined;
    try {
      return { session: await this.start(name, {}, signal), started: true, before };
    } catch (error) {
      if (codeOf(error) !== 'name_taken') throw error;
      return { session: await this.get(name, signal), started: false };
    }
  }
}
