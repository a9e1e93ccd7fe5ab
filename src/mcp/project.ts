// One project's sessions, as an MCP client sees them: by short names, and with what it has been shown.
import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import type { Client } from '../client/client.js';
import type { SessionHandle } from '../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { Params } from '../protocol/methods.js';
import { isSessionId } from '../protocol/names.js';
import type { SessionFacts } from '../protocol/session.js';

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
  /** It was last shown a full-screen program. */
  fullScreen?: boolean;
}

export class Project {
  readonly #suffix: string;
  readonly #told: Map<string, Told>;

  constructor(
    readonly client: Client,
    readonly folder: string,
    private readonly startParams: (cwd: string) => StartParams,
    told = new Map<string, Told>(),
  ) {
    this.#told = told;
    this.#suffix = `-${createHash('sha256').update(folder).digest('hex').slice(0, 10)}`;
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
  told({ id, facts }: SessionHandle): Told {
    const told = this.#told.get(id) ?? { cursor: facts.unread?.start ?? facts.cursor };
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

  async get(name: string, signal: AbortSignal): Promise<SessionHandle> {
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
    try {
      const session = await this.client.start(
        {
          ...{ ...params, ...base, rows, cols, labels: this.labels },
          name: name + this.#suffix,
          title: params.command ? `${name}: ${params.command.slice(0, 200)}` : name,
        },
        { signal },
      );
      this.told(session).cursor = 0;
      return session;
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
  ): Promise<{ session: SessionHandle; started: boolean; before?: SessionFacts }> {
    if (isSessionId(name)) return { session: await this.get(name, signal), started: false };
    const found = await this.find(name, signal);
    if (found && !isFinished(found.facts.lifecycle)) return { session: found, started: false };
    try {
      return { session: await this.start(name, {}, signal), started: true, before: found?.facts };
    } catch (error) {
      if (codeOf(error) !== 'name_taken') throw error;
      return { session: await this.get(name, signal), started: false };
    }
  }
}
