// A terminal's visitors: people and programs that look in for a while. What a visitor changes, the
// size and the ssh-agent, is stored with what it replaced, and is put back however the visit ends.
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { pointSshAgentLink, readSshAgentLink, sshAgentLink } from '../../store/ssh-agent-link.js';
import type { Size } from '../../store/timing-file.js';
import { isAlive } from '../../system/process-identity.js';
import { oneAtATime, waitAtMost } from '../../system/timers.js';
import type { Visitor, Visits } from '../stored-state.js';
import type { TerminalSession } from '../terminal-session.js';

const MAX_VISITORS = 256;

/** How often visitors are checked for having died or timed out, and a failed resize is repeated. */
const CHECK_MS = 500;

/** A caller does not wait longer for a keeper that has stalled. */
const APPLY_MS = 2000;

type Visit = Parsed<'terminal.visit'>;

export class Visitors {
  /** Renewals are not stored. After a restart each visitor has its whole time again. */
  readonly #renewedAt = new Map<string, number>();
  /** The last size that the keeper was asked for, which the chart learns only from its answer. */
  #requested?: Size;
  #applied = false;
  #timer?: NodeJS.Timeout;
  readonly #apply = oneAtATime(() => this.#applyStored());

  constructor(private readonly session: TerminalSession) {}

  get #visits(): Visits {
    return this.session.stored.visits ?? { visitors: [] };
  }

  /** The size that the terminal has while it has no visitor. */
  get #ownSize(): Size {
    const { rows, cols } = this.#visits.ownSize ?? this.#requested ?? this.session.chart.context;
    return { rows, cols };
  }

  /** Goes on from what is stored. */
  resume(): void {
    if (this.session.stored.visits) this.#scheduleCheck();
  }

  async handle(params: Visit): Promise<Result<'terminal.visit'>['visitors']> {
    const { action, visitorId = '' } = params;
    if (this.session.finished) return [];
    // Only the keeper knows of a resize that an outage cut short.
    if (params.rows ?? params.cols) await this.session.link.whenSettled();
    this.#dropGone();
    const known = this.#visits.visitors.some((each) => each.visitorId === visitorId);
    if (action === 'leave') this.#drop((each) => each.visitorId === visitorId);
    else if (action === 'renew' && known) this.#renewedAt.set(visitorId, performance.now());
    else if (action !== 'list') this.#join(visitorId, params);
    if (!this.#applied) await waitAtMost(APPLY_MS, this.#apply());
    return this.#visits.visitors.map(({ visitorId, shownIn }) => ({ visitorId, shownIn }));
  }

  /** A resize that is no visitor's. It takes effect at once, and outlasts the visits. */
  resize({ rows, cols }: Partial<Size>): Promise<unknown> {
    const own = this.#ownSize;
    const size = { rows: rows ?? own.rows, cols: cols ?? own.cols };
    const visits = this.#visits;
    if (visits.ownSize) {
      const visitors = visits.visitors.map((each) => ({ ...each, size: undefined }));
      this.#store({ ...visits, ownSize: size, visitors });
    }
    return this.#request(size);
  }

  #join(visitorId: string, params: Visit): void {
    const { session } = this;
    const { rows, cols, ttlMs, shownIn, caller } = params;
    const visits = this.#visits;
    const others = visits.visitors.filter((each) => each.visitorId !== visitorId);
    if (others.length >= MAX_VISITORS)
      throw new HoldfastError(
        'capacity_exceeded',
        `The session has ${MAX_VISITORS} visitors, which is the most. Detach one.`,
      );
    const own = this.#ownSize;
    const resizes = (rows ?? cols) !== undefined && session.description.pty;
    const size =
      resizes && session.lease.allows(caller)
        ? { rows: rows ?? own.rows, cols: cols ?? own.cols }
        : undefined;
    // From inside a session the socket is such a link itself, and two of them could make a loop.
    const offered = dirname(params.sshAgent ?? this.#link) !== dirname(this.#link);
    const ownSshAgent = visits.ownSshAgent ?? (offered ? readSshAgentLink(this.#link) : undefined);
    const sshAgent = offered && ownSshAgent ? params.sshAgent : undefined;
    // One that this node can't see, as on another machine, has only its time to go by.
    const process = params.process && isAlive(params.process) ? params.process : undefined;
    this.#store({
      ownSize: size ? own : visits.ownSize,
      ownSshAgent,
      visitors: [...others, { visitorId, ttlMs, size, sshAgent, shownIn, process }],
    });
    this.#renewedAt.set(visitorId, performance.now());
  }

  #dropGone(): void {
    const now = performance.now();
    this.#drop(({ visitorId, ttlMs, process }) => {
      const renewedAt = this.#renewedAt.get(visitorId) ?? now;
      this.#renewedAt.set(visitorId, renewedAt);
      return now - renewedAt >= ttlMs || (process !== undefined && !isAlive(process));
    });
  }

  #drop(isGone: (visitor: Visitor) => boolean): void {
    const visits = this.#visits;
    const gone = visits.visitors.filter(isGone);
    if (gone.length === 0) return;
    this.#store({ ...visits, visitors: visits.visitors.filter((each) => !gone.includes(each)) });
    for (const { visitorId } of gone) this.#renewedAt.delete(visitorId);
  }

  #store(visits: Visits): void {
    this.session.commit({ set: { visits } });
    this.#applied = false;
    this.#scheduleCheck();
  }

  #scheduleCheck(): void {
    const { session } = this;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (session.finished || !session.stored.visits) return;
      this.#scheduleCheck();
      session.runInBackground(() => this.#dropGone());
      if (!this.#applied) void this.#apply();
    }, CHECK_MS);
  }

  /** Brings the terminal in line with what is stored. It is idempotent, so a crash may repeat it. */
  async #applyStored(): Promise<void> {
    const { session } = this;
    const { visits } = session.stored;
    if (!visits || session.finished) return;
    const { visitors, ownSize, ownSshAgent } = visits;
    const size = visitors.findLast((each) => each.size)?.size;
    const sshAgent = visitors.findLast((each) => each.sshAgent)?.sshAgent;
    try {
      // If the login that started the session is over, the last visitor's agent is better than none.
      const target = sshAgent ?? (ownSshAgent && existsSync(ownSshAgent) && ownSshAgent);
      if (target) pointSshAgentLink(this.#link, target);
      if (ownSize && !session.link.attached) return;
      if (ownSize) await this.#request(size ?? ownSize);
      if (session.stored.visits !== visits) return;
      if (visitors.length === 0) session.commit({ set: { visits: null } });
      this.#applied = true;
    } catch (error) {
      // The next check tries again.
      session.host.log.debug({ err: error, sessionId: session.id }, 'a visit was not applied');
    }
  }

  async #request(size: Size): Promise<void> {
    this.#requested = size;
    try {
      await this.session.link.request({ type: 'resize', ...size });
    } finally {
      if (this.#requested === size) this.#requested = undefined;
    }
  }

  get #link(): string {
    return sshAgentLink(this.session.host.layout, this.session.id);
  }
}
