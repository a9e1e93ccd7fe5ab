// A terminal's visitors: people and programs that attach for a while. A visitor can change the size
// and the ssh-agent. The original values are stored, and are restored however the visit ends.
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { SessionServices } from '../../session/session-services.js';
import { pointSshAgentLink, readSshAgentLink, sshAgentLink } from '../../store/ssh-agent-link.js';
import type { Size } from '../../store/timing-file.js';
import { isAlive } from '../../system/process-identity.js';
import { oneAtATime, waitAtMost } from '../../system/timers.js';
import type { ProcessLink } from '../process/process-link.js';
import type { TerminalStore, Visitor, Visits } from '../stored-state.js';
import type { SessionLease } from './session-lease.js';

const MAX_VISITORS = 256;

/** How often visitors are checked for having died or timed out, and a failed resize is retried. */
const CHECK_INTERVAL_MS = 500;

/** How long a call waits for the resize if the keeper has stalled. */
const APPLY_TIMEOUT_MS = 2000;

type VisitParams = Parsed<'terminal.visit'>;

interface Deps {
  lease: Pick<SessionLease, 'allows'>;
  link: Pick<ProcessLink, 'whenSettled'>;
  keeper: Pick<KeeperLink, 'attached' | 'request'>;
}

export class Visitors {
  /** Renewals are not stored, so after a restart each visitor gets its full time again. */
  readonly #renewedAt = new Map<string, number>();
  /** A resize that is in progress. The chart learns the new size only from the keeper's report. */
  #pendingSize?: Size;
  /** The terminal matches the stored visits. */
  #applied = false;
  #timer?: NodeJS.Timeout;
  readonly #apply = oneAtATime(() => this.#applyStored());

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'layout' | 'log'>,
    private readonly deps: Deps,
  ) {}

  get #visits(): Visits {
    return this.store.state.visits ?? { visitors: [] };
  }

  /** The size that the terminal has while it has no visitor. */
  get #ownSize(): Size {
    const { rows, cols } = this.#visits.ownSize ?? this.#pendingSize ?? this.store.chart.context;
    return { rows, cols };
  }

  /** Continues from the stored visits, after the session is loaded. */
  resume(): void {
    if (this.store.state.visits) this.#scheduleCheck();
  }

  async handle(params: VisitParams): Promise<Result<'terminal.visit'>['visitors']> {
    const { action, visitorId = '' } = params;
    if (this.store.finished) return [];
    // After a restart, only the keeper knows the current size.
    if (params.rows ?? params.cols) await this.deps.link.whenSettled();
    this.#removeExpired();
    const known = this.#visits.visitors.some((each) => each.visitorId === visitorId);
    if (action === 'leave') this.#remove((each) => each.visitorId === visitorId);
    else if (action === 'renew' && known) this.#renewedAt.set(visitorId, performance.now());
    else if (action !== 'list') this.#join(visitorId, params);
    if (!this.#applied) await waitAtMost(APPLY_TIMEOUT_MS, this.#apply());
    return this.#visits.visitors.map(({ visitorId, shownIn }) => ({ visitorId, shownIn }));
  }

  /** Changes the terminal's own size. That takes effect at once, and outlasts the visits. */
  resize({ rows, cols }: Partial<Size>): Promise<unknown> {
    const own = this.#ownSize;
    const size = { rows: rows ?? own.rows, cols: cols ?? own.cols };
    const visits = this.#visits;
    if (visits.ownSize) {
      const visitors = visits.visitors.map((each) => ({ ...each, size: undefined }));
      this.#save({ ...visits, ownSize: size, visitors });
    }
    return this.#requestResize(size);
  }

  /** Adds a visitor, or replaces the one with this id. */
  #join(visitorId: string, params: VisitParams): void {
    const { store } = this;
    const { rows, cols, ttlMs, shownIn, caller } = params;
    const visits = this.#visits;
    const others = visits.visitors.filter((each) => each.visitorId !== visitorId);
    if (others.length >= MAX_VISITORS)
      throw new HoldfastError(
        'capacity_exceeded',
        `The session has ${MAX_VISITORS} visitors, which is the limit. Detach one first.`,
      );
    const own = this.#ownSize;
    const resizes = (rows ?? cols) !== undefined && store.description.pty;
    const size =
      resizes && this.deps.lease.allows(caller)
        ? { rows: rows ?? own.rows, cols: cols ?? own.cols }
        : undefined;
    // A visitor inside another session has such a link as its socket, and two links could form a
    // loop.
    const offersAgent =
      dirname(params.sshAgent ?? this.#sshAgentLink) !== dirname(this.#sshAgentLink);
    const ownSshAgent =
      visits.ownSshAgent ?? (offersAgent ? readSshAgentLink(this.#sshAgentLink) : undefined);
    const sshAgent = offersAgent && ownSshAgent ? params.sshAgent : undefined;
    // A process that this node can't see, as on another machine, is tracked only by its renewals.
    const process = params.process && isAlive(params.process) ? params.process : undefined;
    this.#save({
      ownSize: size ? own : visits.ownSize,
      ownSshAgent,
      visitors: [...others, { visitorId, ttlMs, size, sshAgent, shownIn, process }],
    });
    this.#renewedAt.set(visitorId, performance.now());
  }

  #removeExpired(): void {
    const now = performance.now();
    this.#remove(({ visitorId, ttlMs, process }) => {
      const renewedAt = this.#renewedAt.get(visitorId) ?? now;
      this.#renewedAt.set(visitorId, renewedAt);
      return now - renewedAt >= ttlMs || (process !== undefined && !isAlive(process));
    });
  }

  #remove(shouldRemove: (visitor: Visitor) => boolean): void {
    const visits = this.#visits;
    const removed = visits.visitors.filter(shouldRemove);
    if (removed.length === 0) return;
    this.#save({ ...visits, visitors: visits.visitors.filter((each) => !removed.includes(each)) });
    for (const { visitorId } of removed) this.#renewedAt.delete(visitorId);
  }

  #save(visits: Visits): void {
    this.store.commit({ set: { visits } });
    this.#applied = false;
    this.#scheduleCheck();
  }

  #scheduleCheck(): void {
    const { store } = this;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (store.finished || !store.state.visits) return;
      this.#scheduleCheck();
      store.runInBackground(() => this.#removeExpired());
      if (!this.#applied) void this.#apply();
    }, CHECK_INTERVAL_MS);
  }

  /** Makes the size and the ssh-agent match the stored visits. Idempotent, so a crash may repeat it. */
  async #applyStored(): Promise<void> {
    const { store } = this;
    const { visits } = store.state;
    if (!visits || store.finished) return;
    const { visitors, ownSize, ownSshAgent } = visits;
    const size = visitors.findLast((each) => each.size)?.size;
    const sshAgent = visitors.findLast((each) => each.sshAgent)?.sshAgent;
    try {
      // If the login that started the session has ended, the last visitor's agent is better than
      // none.
      const target = sshAgent ?? (ownSshAgent && existsSync(ownSshAgent) && ownSshAgent);
      if (target) pointSshAgentLink(this.#sshAgentLink, target);
      if (ownSize && !this.deps.keeper.attached) return;
      if (ownSize) await this.#requestResize(size ?? ownSize);
      if (store.state.visits !== visits) return;
      if (visitors.length === 0) store.commit({ set: { visits: null } });
      this.#applied = true;
    } catch (error) {
      // The periodic check retries.
      this.services.log.debug(
        { err: error, sessionId: store.id },
        "applying a visitor's size or ssh-agent failed; retrying",
      );
    }
  }

  async #requestResize(size: Size): Promise<void> {
    this.#pendingSize = size;
    try {
      await this.deps.keeper.request({ type: 'resize', ...size });
    } finally {
      if (this.#pendingSize === size) this.#pendingSize = undefined;
    }
  }

  get #sshAgentLink(): string {
    return sshAgentLink(this.services.layout, this.store.id);
  }
}
