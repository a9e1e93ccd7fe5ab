// Decides which of a project's shells is a client's `main`. The shells are numbered, and each is
// assigned to one client. The supervisor stores the assignments, so MCP servers and gateways agree
// on them without state of their own.
import type { Client } from '../../client/client.js';
import type { SessionHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { DEFAULT_SESSION } from '../../protocol/own-tools.js';
import type { Assignment, SessionFacts } from '../../protocol/session.js';
import { identityOf, isLive, type ClientIdentity } from './client-identity.js';
import type { ClientMemory } from './client-memory.js';

/** How long an assignment lasts without renewal, when the client's process cannot be checked. */
const ASSIGNMENT_TTL_MS = 10 * 60_000;
export const RENEW_MS = 3 * 60_000;

/** A shell starts with its first assignee as a label, so that it is never briefly unassigned. */
function assignmentOf({ assignment, labels, createdAt }: SessionFacts): Assignment | undefined {
  const { assignee } = labels;
  return (
    assignment ?? (assignee ? { assignee, expiresAt: createdAt + ASSIGNMENT_TTL_MS } : undefined)
  );
}

export async function findSession(
  client: Pick<Client, 'session'>,
  name: string,
  signal: AbortSignal,
): Promise<SessionHandle | undefined> {
  try {
    return await client.session(name, { signal });
  } catch (error) {
    if (codeOf(error) === 'session_not_found') return undefined;
    throw error;
  }
}

export class OwnShell {
  readonly #firstName: string;
  readonly #assignee: string;

  /**
   * Without an identity, as for a hosted agent or a viewer, `main` is the project's first shell.
   */
  constructor(
    private readonly client: Pick<Client, 'session' | 'list' | 'call'>,
    private readonly project: { suffix: string; labels: Record<string, string> },
    private readonly memory: Pick<ClientMemory, 'shellName'>,
    private readonly identity: ClientIdentity | undefined,
  ) {
    this.#firstName = DEFAULT_SESSION + project.suffix;
    this.#assignee = JSON.stringify(identity ?? {});
    if (!identity) memory.shellName = this.#firstName;
  }

  /** The labels for a session that is started as this client's `main`. */
  get labels(): Record<string, string> {
    return this.identity ? { shell: DEFAULT_SESSION, assignee: this.#assignee } : {};
  }

  /** Whether `name` is the full name of any client's `main`. */
  isShellName(name: string | undefined): boolean {
    return name === this.#firstName || name?.replace(/-\d+$/, '') === this.#firstName;
  }

  /**
   * Finds this client's shell, taking over an abandoned one if necessary. If the result has no
   * `session`, its `name` is free for a new shell.
   */
  async find(signal: AbortSignal): Promise<{ name: string; session?: SessionHandle }> {
    const { client, memory, identity } = this;
    const known = memory.shellName;
    if (known) {
      const session = await findSession(client, known, signal);
      if (!identity || (session && (await this.#isStillOwn(session, signal))))
        return { name: known, session };
      memory.shellName = undefined;
    }
    const { shells, freeName } = await this.#listShells(signal);
    const ranked = [...shells]
      .map(([name, facts]) => ({ name, facts, rank: this.#rank(facts) }))
      .filter(({ rank }) => rank > 0)
      .sort((a, b) => b.rank - a.rank || b.facts.lastActive - a.facts.lastActive);
    for (const { name, facts } of ranked) {
      if (!(await this.#assign(facts, ASSIGNMENT_TTL_MS, signal))) continue;
      memory.shellName = name;
      return { name, session: await findSession(client, name, signal) };
    }
    return { name: freeName };
  }

  /** Extends the assignment, which shows other clients that this client is alive. */
  renew(signal: AbortSignal): Promise<void> {
    return this.#reassign(ASSIGNMENT_TTL_MS, signal);
  }

  /** Ends the assignment, so that the client's next run can take the shell at once. */
  release(signal: AbortSignal): Promise<void> {
    return this.#reassign(0, signal);
  }

  async #reassign(ttlMs: number, signal: AbortSignal): Promise<void> {
    if (!this.identity) return;
    for (const facts of (await this.#listShells(signal)).shells.values())
      if (this.#isOwn(facts)) await this.#assign(facts, ttlMs, signal);
  }

  #isOwn(facts: SessionFacts): boolean {
    return assignmentOf(facts)?.assignee === this.#assignee;
  }

  async #isStillOwn({ facts }: SessionHandle, signal: AbortSignal): Promise<boolean> {
    if (!this.#isOwn(facts)) return false;
    const fresh = (assignmentOf(facts)?.expiresAt ?? 0) > Date.now() + ASSIGNMENT_TTL_MS - RENEW_MS;
    return fresh || this.#assign(facts, ASSIGNMENT_TTL_MS, signal);
  }

  /**
   * Higher for a shell that is more likely to be this client's, and 0 for one that it must not
   * take.
   */
  #rank(facts: SessionFacts): number {
    const assignment = assignmentOf(facts);
    if (!assignment) return 1;
    if (this.#isOwn(facts)) return 4;
    const [last, own] = [identityOf(assignment), this.identity];
    if (!last || last.client !== own?.client || isLive(assignment)) return 0;
    return last.machine === own.machine && last.terminal === own.terminal ? 3 : 2;
  }

  /** Assigns by compare-and-set. Returns false if another client won. */
  async #assign(facts: SessionFacts, ttlMs: number, signal: AbortSignal): Promise<boolean> {
    // The node is unreachable or the session's files are damaged, which the tool will report.
    if (!facts.nextActions.includes('session.assign')) return true;
    const params = { assignee: this.#assignee, replacing: assignmentOf(facts)?.assignee, ttlMs };
    const { sessionId } = facts;
    const { session } = await this.client.call(
      'session.assign',
      { sessionId, ...params },
      { signal },
    );
    return this.#isOwn(session);
  }

  /**
   * Returns the newest session for each shell name, and the first free name. The listing finds
   * running shells whose numbers come after a free one.
   */
  async #listShells(
    signal: AbortSignal,
  ): Promise<{ shells: Map<string, SessionFacts>; freeName: string }> {
    const shells = new Map<string, SessionFacts>();
    const labels = { ...this.project.labels, shell: DEFAULT_SESSION };
    for await (const facts of this.client.list({ labels, lifecycle: 'running' }, { signal }))
      if (facts.name && this.isShellName(facts.name)) shells.set(facts.name, facts);
    for (let number = 1; ; number++) {
      const name = number === 1 ? this.#firstName : `${this.#firstName}-${number}`;
      const facts = shells.get(name) ?? (await findSession(this.client, name, signal))?.facts;
      if (!facts) return { shells, freeName: name };
      shells.set(name, facts);
    }
  }
}
