// A session's monitors and their events. Each step of a chart is stored with the event that it causes.
import { transition } from 'xstate';
import { monitorMachine, type MonitorInput, type Telling } from '../../../machines/monitor.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { MonitorDefinition } from '../../protocol/monitor.js';
import type { MonitorEvent } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { tooManyMonitors } from '../handlers/check-conditions.js';
import type { TerminalSession } from '../terminal-session.js';
import type { TerminalEntry } from '../stored-state.js';
import {
  expiryOf,
  isWatching,
  newMonitor,
  snapshotOf,
  stateOf,
  type MonitorRecord,
} from './monitor-record.js';
import { runMonitor } from './run-monitor.js';
import type { SensorProgress } from './sensor.js';
import { baseline } from './sensors.js';

/** A monitor that fails, as on a full disk, goes on from what is stored after this long. */
const RETRY_MS = 1000;

type Rows = NonNullable<TerminalEntry['rows']>;

type Order = Extract<MonitorInput, { type: 'pause' | 'resume' | 'remove' | 'update' }>;

interface Step extends Partial<Pick<MonitorEvent, 'cursor' | 'match'>> {
  change?: Partial<MonitorRecord>;
  entry?: TerminalEntry;
}

export class SessionMonitors {
  readonly #running = new Map<string, AbortController>();

  constructor(private readonly session: TerminalSession) {}

  get all(): MonitorRecord[] {
    return [...this.session.journal.table('monitors').values()];
  }

  get watching(): number {
    return this.session.journal.table('monitors').size && this.all.filter(isWatching).length;
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  get events(): MonitorEvent[] {
    return [...this.session.journal.table('monitorEvents').values()];
  }

  find(monitorId: string): MonitorRecord | undefined {
    return this.session.journal.table('monitors').get(monitorId);
  }

  /** Where there is no room, the oldest monitor that has done its work gives way. */
  add(definition: MonitorDefinition, receipt: (monitorId: string) => TerminalEntry): string {
    const { session, all } = this;
    const { settings } = session.host;
    const full = all.length >= settings['limits.monitors'];
    const done = full ? all.find((each) => snapshotOf(each).matches('matched')) : undefined;
    if (full && !done) throw tooManyMonitors(settings);
    const added = session.stored.monitors.added + 1;
    const directory = this.session.program.directory;
    const record = newMonitor(added, definition, directory, this.#baseline(definition, directory));
    const rows: Rows = [['monitors', record.monitorId, record]];
    if (done) rows.push(['monitors', done.monitorId]);
    session.commit({
      ...receipt(record.monitorId),
      rows,
      set: { monitors: { ...session.stored.monitors, added } },
    });
    if (done) this.#stop(done.monitorId);
    this.reconcile();
    return record.monitorId;
  }

  /** A monitor that is resumed or updated looks only at what comes from then on. */
  control(monitorId: string, order: Order, entry: TerminalEntry): void {
    const record = this.find(monitorId);
    if (!record) {
      throw new HoldfastError(
        'not_found',
        `The session has no monitor ${quote(monitorId)}. terminal.inspect lists them.`,
      );
    }
    const updates = order.type === 'update';
    const definition = updates ? order.definition : record.context.definition;
    const directory = updates ? this.session.program.directory : record.folder;
    const rearms = updates || (order.type === 'resume' && !isWatching(record));
    const change = {
      ...(rearms && {
        folder: directory,
        armedAt: steadyNow(),
        memo: this.#baseline(definition, directory),
      }),
      ...(updates && { expiresAt: expiryOf(definition) }),
    };
    if (!this.send(monitorId, order, { change, entry })) {
      throw new HoldfastError(
        'invalid_lifecycle',
        `The monitor has matched, and can't ${order.type}. Update it to watch again.`,
      );
    }
    if (rearms || order.type !== 'resume') this.#stop(monitorId);
    this.reconcile();
  }

  /** Gives false if the chart does not take the input. */
  send(
    monitorId: string,
    input: MonitorInput,
    { change, entry, cursor, match }: Step = {},
  ): boolean {
    const { session } = this;
    const before = this.find(monitorId);
    if (!before || !snapshotOf(before).can(input)) return false;
    const [next, actions] = transition(monitorMachine, snapshotOf(before), input);
    const record = next.matches('gone')
      ? undefined
      : { ...before, ...change, value: next.value, context: next.context };
    const rows: Rows = [record ? ['monitors', monitorId, record] : ['monitors', monitorId]];
    // `transition` loses the params' type, which the chart's `setup` gives.
    const told = actions.find(({ type }) => type === 'tell')?.params as Telling | undefined;
    const reason = told?.reason;
    if (!reason) {
      session.commit({ ...entry, rows });
      return true;
    }
    const counts = { ...session.stored.monitors };
    const event: MonitorEvent = {
      ...{ eventId: ++counts.lastEventId, monitorId, reason, match, at: Date.now() },
      state: stateOf(record ?? before),
      lifecycle: session.chart.lifecycle,
      cursor: cursor ?? session.output.logs.stdout.end,
    };
    const kept = session.journal.table('monitorEvents');
    const [oldest] =
      kept.size >= session.host.settings['limits.monitorEvents'] ? kept.values() : [];
    if (oldest) rows.push(['monitorEvents', String((counts.gapThrough = oldest.eventId))]);
    rows.push(['monitorEvents', String(event.eventId), event]);
    session.emit([{ type: 'monitor', data: event }], {
      ...entry,
      rows,
      set: { monitors: counts },
    });
    return true;
  }

  saveProgress(monitorId: string, memo: SensorProgress): void {
    const record = this.find(monitorId);
    if (record) this.session.commit({ rows: [['monitors', monitorId, { ...record, memo }]] });
  }

  acknowledge(eventId: number): void {
    const { session } = this;
    const counts = session.stored.monitors;
    if (eventId > counts.lastEventId) {
      throw new HoldfastError(
        'invalid_request',
        `"acknowledgeEventId" is ${eventId}, but the last event is ${counts.lastEventId}.`,
      );
    }
    const rows: Rows = this.events
      .filter((event) => event.eventId <= eventId)
      .map((event) => ['monitorEvents', String(event.eventId)]);
    const gapThrough = counts.gapThrough > eventId ? counts.gapThrough : 0;
    if (rows.length > 0 || gapThrough !== counts.gapThrough) {
      session.commit({ rows, set: { monitors: { ...counts, gapThrough } } });
    }
  }

  /** It goes by what is stored, so a restart needs nothing else. */
  reconcile(): void {
    const { session } = this;
    if (session.chart.erased) for (const monitorId of this.#running.keys()) this.#stop(monitorId);
    // Until the keeper has reported, it is not known how far the output has come.
    else if (session.link.settled) for (const record of this.all) this.#start(record);
  }

  #start(record: MonitorRecord): void {
    const { session } = this;
    const { monitorId } = record;
    if (this.#running.has(monitorId) || snapshotOf(record).matches('kept')) return;
    const stop = new AbortController();
    this.#running.set(monitorId, stop);
    const forget = (): void => void (stop.signal.aborted || this.#running.delete(monitorId));
    // It begins after whatever is now changing the session.
    Promise.resolve()
      .then(() => runMonitor(session, record, stop.signal))
      .then(forget, (error: unknown) => {
        if (stop.signal.aborted) return;
        session.host.log.error(
          { err: error, sessionId: session.id, monitorId },
          'a monitor failed',
        );
        setTimeout(() => {
          forget();
          this.reconcile();
        }, RETRY_MS);
      });
  }

  #stop(monitorId: string): void {
    this.#running.get(monitorId)?.abort();
    this.#running.delete(monitorId);
  }

  #baseline({ condition }: MonitorDefinition, directory: string): SensorProgress {
    const { output, stored, sandbox } = this.session;
    return baseline(
      condition,
      directory,
      {
        cursor: output.logs.stdout.end,
        commandsEnded: stored.shell.ended,
      },
      sandbox?.view,
    );
  }
}
