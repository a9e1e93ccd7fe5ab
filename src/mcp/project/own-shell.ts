// Which of a project's shells is a client's `main`. The shells are numbered, and each is assigned to one
// client. The supervisor stores that, so servers and gateways agree on it with no state of their own.
import type { Client } from '../../client/client.js';
import type { SessionHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { DEFAULT_SESSION } from '../../protocol/own-tools.js';
import type { Assignment, SessionFacts } from '../../protocol/session.js';
import { identityOf, isLive, type ClientIdentity } from './client-identity.js';
import type { ClientMemory } from './client-memory.js';

/** How long a client counts as live after its last sign of life, unless its process can be looked up. */
const ASSIGNED_MS = 10 * 60_000;
export const RENEW_MS = 3 * 60_000;

/** A shell is started with its first assignee as a label, so that it is never without one. */
function assignmentOf({ assignment, labels, createdAt }: SessionFacts): Assignment | undefined {
  const { assignee } = labels;
  return assignment ?? (assignee ? { assignee, expiresAt: createdAt + ASSIGNED_MS } : undefined);
}

export async function findSession(
  client: Client,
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

  /** With no identity, as for a hosted agent or a viewer, `main` is simply the project's first shell. */
  constructor(
    private readonly client: Client,
    private readonly project: { suffix: string; labels: Record<string, string> },
    private readonly memory: ClientMemory,
    private readonly identity: ClientIdentity | undefined,
  ) {
    this.#firstName = DEFAULT_SESSION + project.suffix;
    this.#assignee = JSON.stringify(identity ?? {});
    if (!identity) memory.shellName = this.#firstName;
  }

  /** For the session that is to be it. */
  get labels(): Record<string, string> {
    return this.identity ? { shell: DEFAULT_SESSION, assignee: this.#assignee } : {};
  }

  /** Whether that is the name of some client's `main`. */
  isShellName(name: string | undefined): boolean {
    return name === this.#firstName || name?.replace(/-\d+$/, '') === this.#firstName;
  }

  /** Takes over a shell that its client has left, if need be. With no `session`, the name is free for a new one. */
  async find(signal: AbortSignal): Promise<{ name: string; session?: SessionHandle }> {
    const { client, memory, identity } = this;
    const known = memory.shellName;
    if (known) {
      const session = await findSession(client, known, signal);
      if (!identity || (session && (await this.#isStillOwn(session, signal))))
        return { name: known, session };
      memory.shellName = undefined;
    }
    const { shells, freeName } = await this.#survey(signal);
    const ranked = [...shells]
      .map(([name, facts]) => ({ name, facts, rank: this.#rank(facts) }))
      .filter(({ rank }) => rank > 0)
      .sort((a, b) => b.rank - a.rank || b.facts.lastActive - a.facts.lastActive);
    for (const { name, facts } of ranked) {
      if (!(await this.#assign(facts, ASSIGNED_MS, signal))) continue;
      memory.shellName = name;
      return { name, session: await findSession(client, name, signal) };
    }
    return { name: freeName };
  }

  /** Tells other clients that this one still lives. */
  renew(signal: AbortSignal): Promise<void> {
    return this.#reassign(ASSIGNED_MS, signal);
  }

  /** Lets the client's next run have the shell at once. */
  release(signal: AbortSignal): Promise<void> {
    return this.#reassign(0, signal);
  }

  async #reassign(ttlMs: number, signal: AbortSignal): Promise<void> {
    if (!this.identity) return;
    for (const facts of (await this.#survey(signal)).shells.values())
      if (this.#isOwn(facts)) await this.#assign(facts, ttlMs, signal);
  }

  #isOwn(facts: SessionFacts): boolean {
    return assignmentOf(facts)?.assignee === this.#assignee;
  }

  async #isStillOwn({ facts }: SessionHandle, signal: AbortSignal): Promise<boolean> {
    if (!this.#isOwn(facts)) return false;
    const fresh = (assignmentOf(facts)?.expiresAt ?? 0) > Date.now() + ASSIGNED_MS - RENEW_MS;
    return fresh || this.#assign(facts, ASSIGNED_MS, signal);
  }

  /** Higher for a shell that is more likely to be this client's. 0 if it must not take the shell. */
  #rank(facts: SessionFacts): number {
    const assignment = assignmentOf(facts);
    if (!assignment) return 1;
    if (this.#isOwn(facts)) return 4;
    const [last, own] = [identityOf(assignment), this.identity];
    if (!last || last.client !== own?.client || isLive(assignment)) return 0;
    return last.machine === own.machine && last.terminal === own.terminal ? 3 : 2;
  }

  /** Returns false if another client got there first. */
  async #assign(facts: SessionFacts, ttlMs: number, signal: AbortSignal): Promise<boolean> {
    // Its node is away or its files are damaged, which the tool is about to report.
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

  /** The newest session of each name. The list finds those that run beyond a number that has become free. */
  async #survey(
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
