// A session's monitors and their events. This runs machines/monitor.ts, and stores each transition
// atomically with the event that it emits.
import type { MonitorInput } from '../../../machines/monitor.js';
import type { Settings } from '../../config/settings.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { MonitorDefinition } from '../../protocol/monitor.js';
import type { MonitorEvent } from '../../protocol/session.js';
import type { SessionServices } from '../../session/session-services.js';
import { steadyNow } from '../../system/clock.js';
import type { ProcessLink } from '../process/process-link.js';
import type { TerminalEntry, TerminalStore } from '../stored-state.js';
import {
  expiryOf,
  isWatching,
  monitorDriver,
  newMonitor,
  stateOf,
  type MonitorRecord,
  type SensorProgress,
} from './monitor-record.js';
import { runMonitor, type TransitionDetails } from './run-monitor.js';
import type { SensorDeps } from './sensor.js';
import { initialProgress } from './sensors.js';

/** A monitor whose loop fails, as on a full disk, restarts from its stored record after this long. */
const RETRY_MS = 1000;

type Rows = NonNullable<TerminalEntry['rows']>;

type ControlInput = Extract<MonitorInput, { type: 'pause' | 'resume' | 'remove' | 'update' }>;

export function tooManyMonitors(settings: Settings): HoldfastError {
  return new HoldfastError(
    'capacity_exceeded',
    `A session can have at most ${settings['limits.monitors']} monitors (limits.monitors). Remove one first.`,
  );
}

export class SessionMonitors {
  readonly #running = new Map<string, AbortController>();

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'settings' | 'log'>,
    private readonly link: Pick<ProcessLink, 'settled'>,
    private readonly sensorDeps: SensorDeps,
  ) {}

  get all(): MonitorRecord[] {
    return [...this.store.journal.table('monitors').values()];
  }

  get watchingCount(): number {
    // Every reply asks for this, and most sessions have no monitors.
    return this.store.journal.table('monitors').size && this.all.filter(isWatching).length;
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  /** The events that have not been acknowledged. */
  get events(): MonitorEvent[] {
    return [...this.store.journal.table('monitorEvents').values()];
  }

  find(monitorId: string): MonitorRecord | undefined {
    return this.store.journal.table('monitors').get(monitorId);
  }

  /** Returns the new monitor's id. At the limit, it replaces the oldest monitor that has matched. */
  add(definition: MonitorDefinition, receipt: (monitorId: string) => TerminalEntry): string {
    const { store, all } = this;
    const { settings } = this.services;
    const full = all.length >= settings['limits.monitors'];
    const replaced = full
      ? all.find((record) => monitorDriver.snapshot(record).matches('matched'))
      : undefined;
    if (full && !replaced) throw tooManyMonitors(settings);
    const added = store.state.monitors.added + 1;
    const { directory } = this.sensorDeps.program;
    const progress = this.#initialProgress(definition, directory);
    const record = newMonitor(added, definition, directory, progress);
    const rows: Rows = [['monitors', record.monitorId, record]];
    if (replaced) rows.push(['monitors', replaced.monitorId]);
    store.commit({
      ...receipt(record.monitorId),
      rows,
      set: { monitors: { ...store.state.monitors, added } },
    });
    if (replaced) this.#stop(replaced.monitorId);
    this.reconcile();
    return record.monitorId;
  }

  /**
   * Applies a caller's action. A monitor that is resumed or updated sees only what happens
   * afterwards.
   */
  control(monitorId: string, input: ControlInput, entry: TerminalEntry): void {
    const record = this.find(monitorId);
    if (!record) {
      throw new HoldfastError(
        'not_found',
        `The session has no monitor ${quote(monitorId)}. terminal.inspect lists its monitors.`,
        because('no_such_object', { kind: 'monitor' }),
      );
    }
    const isUpdate = input.type === 'update';
    const definition = isUpdate ? input.definition : record.context.definition;
    const directory = isUpdate ? this.sensorDeps.program.directory : record.folder;
    const rearms = isUpdate || (input.type === 'resume' && !isWatching(record));
    const change = {
      ...(rearms && {
        folder: directory,
        armedAt: steadyNow(),
        memo: this.#initialProgress(definition, directory),
      }),
      ...(isUpdate && { expiresAt: expiryOf(definition) }),
    };
    if (!this.send(monitorId, input, { change, entry })) {
      throw new HoldfastError(
        'invalid_lifecycle',
        `The monitor has matched, and can't ${input.type}. Update it to watch again.`,
      );
    }
    // The loop reads the definition only when it starts, so it is restarted.
    if (rearms || input.type !== 'resume') this.#stop(monitorId);
    this.reconcile();
  }

  /** Returns false if the monitor does not exist, or its chart does not accept the input. */
  send(monitorId: string, input: MonitorInput, details: TransitionDetails = {}): boolean {
    const { change, entry, cursor, match } = details;
    const before = this.find(monitorId);
    if (!before) return false;
    return monitorDriver.send(before, input, (next, effects) => {
      const isGone = monitorDriver.snapshot(next).matches('gone');
      const record = isGone ? undefined : { ...before, ...change, ...next };
      const rows: Rows = [record ? ['monitors', monitorId, record] : ['monitors', monitorId]];
      const reason = effects.find((effect) => effect.type === 'emitEvent')?.params.reason;
      if (!reason) return this.store.commit({ ...entry, rows });
      // The protocol has no state for a monitor that is gone, so its event shows its last state.
      const state = stateOf(record ?? before);
      this.#emit({ monitorId, reason, match, state, cursor }, rows, entry);
    });
  }

  saveProgress(monitorId: string, progress: SensorProgress): void {
    const record = this.find(monitorId);
    if (!record) return;
    this.store.commit({ rows: [['monitors', monitorId, { ...record, memo: progress }]] });
  }

  /** Deletes the events up to and including `eventId`. */
  acknowledge(eventId: number): void {
    const counters = this.store.state.monitors;
    if (eventId > counters.lastEventId) {
      throw new HoldfastError(
        'invalid_request',
        `"acknowledgeEventId" is ${eventId}, but the last event is ${counters.lastEventId}.`,
      );
    }
    const rows: Rows = this.events
      .filter((event) => event.eventId <= eventId)
      .map((event) => ['monitorEvents', String(event.eventId)]);
    const gapThrough = counters.gapThrough > eventId ? counters.gapThrough : 0;
    if (rows.length > 0 || gapThrough !== counters.gapThrough) {
      this.store.commit({ rows, set: { monitors: { ...counters, gapThrough } } });
    }
  }

  /** Starts a loop for each stored monitor that lacks one. That is all that a restart needs. */
  reconcile(): void {
    if (this.store.chart.erased) {
      for (const monitorId of this.#running.keys()) this.#stop(monitorId);
    } else if (this.link.settled) {
      // Before that, the end of the output is unknown.
      for (const record of this.all) this.#start(record);
    }
  }

  /** Adds the event to the table, and drops the oldest if the table is full. */
  #emit(
    fields: Pick<MonitorEvent, 'monitorId' | 'reason' | 'match' | 'state'> & { cursor?: number },
    rows: Rows,
    entry: TerminalEntry | undefined,
  ): void {
    const { store } = this;
    const counters = { ...store.state.monitors };
    const event: MonitorEvent = {
      eventId: ++counters.lastEventId,
      ...fields,
      at: Date.now(),
      lifecycle: store.chart.lifecycle,
      cursor: fields.cursor ?? this.sensorDeps.output.logs.stdout.end,
    };
    const table = store.journal.table('monitorEvents');
    const full = table.size >= this.services.settings['limits.monitorEvents'];
    const [dropped] = full ? table.values() : [];
    if (dropped) {
      counters.gapThrough = dropped.eventId;
      rows.push(['monitorEvents', String(dropped.eventId)]);
    }
    rows.push(['monitorEvents', String(event.eventId), event]);
    store.emit([{ type: 'monitor', data: event }], { ...entry, rows, set: { monitors: counters } });
  }

  #start(record: MonitorRecord): void {
    const { monitorId } = record;
    if (this.#running.has(monitorId) || monitorDriver.snapshot(record).matches('kept')) return;
    const stop = new AbortController();
    this.#running.set(monitorId, stop);
    // After an abort, the entry may belong to a newer loop.
    const onEnded = (): void => {
      if (!stop.signal.aborted) this.#running.delete(monitorId);
    };
    // The loop starts in a microtask, so that it does not re-enter the change that is in progress.
    Promise.resolve()
      .then(() => runMonitor(this.sensorDeps, this, record, stop.signal))
      .then(onEnded, (error: unknown) => {
        if (stop.signal.aborted) return;
        const fields = { err: error, sessionId: this.store.id, monitorId };
        this.services.log.error(fields, 'a monitor failed; restarting it');
        setTimeout(() => {
          onEnded();
          this.reconcile();
        }, RETRY_MS);
      });
  }

  #stop(monitorId: string): void {
    this.#running.get(monitorId)?.abort();
    this.#running.delete(monitorId);
  }

  #initialProgress({ condition }: MonitorDefinition, directory: string): SensorProgress {
    const { output, sandbox } = this.sensorDeps;
    const current = { cursor: output.logs.stdout.end, commandsEnded: this.store.state.shell.ended };
    return initialProgress(condition, directory, current, sandbox?.view);
  }
}
