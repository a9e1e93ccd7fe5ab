// For each kind of condition, what looks at it, and what it starts from.
import { statSync, type BigIntStats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { constants, homedir } from 'node:os';
import { resolve } from 'node:path';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { MonitorCondition } from '../../protocol/monitor.js';
import { SIGNALS } from '../../protocol/signals.js';
import { waitAtMost } from '../../system/timers.js';
import type { SandboxView } from '../../sandbox/view.js';
import { PatternFinder } from '../output/pattern-finder.js';
import { ScreenWatch } from '../screen/screen-watch.js';
import type { TerminalSession } from '../terminal-session.js';
import type { MonitorRecord } from './monitor-record.js';
import { checkProbeHost, isReady, type NetworkCondition } from './network-probes.js';
import { outputSensor, quietSensor } from './output-sensors.js';
import { ProbeProcess, tooLateToProbe } from './probe-process.js';
import type { SensorProgress, Sensor, Observation } from './sensor.js';

export function signalNamed(given: string): string {
  const named = Object.entries(SIGNALS).find(([name]) => name === given)?.[1];
  const name = named ?? `SIG${given.toUpperCase().replace(/^SIG/, '')}`;
  if (Object.hasOwn(constants.signals, name) || /^SIG\d+$/.test(name)) return name;
  throw new HoldfastError(
    'invalid_request',
    `${quote(given)} is not a signal. Give one such as SIGKILL or terminate.`,
  );
}

function pathIn(directory: string, path: string): string {
  return resolve(
    directory,
    path.replace(/^~(?=\/|$)/, () => homedir()),
  );
}

function signatureOf(stats: BigIntStats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : '';
}

function signatureNow(path: string, view: SandboxView | undefined): string {
  try {
    return signatureOf(view?.statSync(path) ?? statSync(path, { bigint: true }));
  } catch {
    // What can't be seen counts as absent.
    return '';
  }
}

/** What is so when a monitor is armed, which is not yet a change. */
export function baseline(
  condition: MonitorCondition,
  directory: string,
  now: { cursor: number; commandsEnded: number },
  view: SandboxView | undefined,
): SensorProgress {
  const { cursor, commandsEnded } = now;
  if (condition.kind === 'path_changed')
    return { cursor, token: signatureNow(pathIn(directory, condition.path), view) };
  return { cursor, token: condition.kind === 'command_finished' ? commandsEnded : undefined };
}

function level(holds: boolean | undefined, rest?: Omit<Observation, 'result'>): Observation {
  return holds ? { result: 'holds', ...rest } : { result: 'no' };
}

/** A probe that outlasts its time limit has failed. */
function poll<T>(
  session: TerminalSession,
  stop: AbortSignal,
  probe: (signal: AbortSignal) => Promise<T>,
  judge: (result: T | undefined, memo: SensorProgress) => Observation,
): Sensor {
  return {
    polled: true,
    async observe(memo) {
      const ending = new AbortController();
      const result = await waitAtMost(
        session.host.settings['monitors.probeTimeout'],
        probe(ending.signal),
        stop,
      );
      if (result === undefined) ending.abort();
      return judge(result, memo);
    },
  };
}

function pathSensor(
  session: TerminalSession,
  stop: AbortSignal,
  path: string,
  judge: (stats: BigIntStats | undefined, memo: SensorProgress) => Observation,
): Sensor {
  // A file system that hangs holds one thread for this monitor, and no more.
  let asking: Promise<{ stats?: BigIntStats }> | undefined;
  const ask = (): Promise<{ stats?: BigIntStats }> =>
    (asking ??= (session.sandbox?.view.stat(path) ?? stat(path, { bigint: true }))
      .then(
        (stats) => ({ stats }),
        () => ({}),
      )
      .finally(() => (asking = undefined)));
  return poll(session, stop, ask, (answer, memo) =>
    answer ? judge(answer.stats, memo) : { result: 'no' },
  );
}

export function networkSensor(
  session: TerminalSession,
  stop: AbortSignal,
  condition: NetworkCondition,
): Sensor {
  const inside =
    session.sandbox?.record.network === false
      ? ProbeProcess.ofNetwork(session, condition)
      : undefined;
  const probe = async (signal: AbortSignal): Promise<boolean> => {
    // The operator's list may have shrunk since the monitor was added.
    checkProbeHost(condition, session.host.settings);
    return inside?.succeeds(signal) ?? isReady(condition, signal);
  };
  return {
    ...poll(
      session,
      stop,
      (signal) => probe(signal).catch(() => false),
      (ready) => level(ready),
    ),
    close: () => inside?.close(),
  };
}

export function sensorFor(
  session: TerminalSession,
  record: MonitorRecord,
  stop: AbortSignal,
): Sensor {
  const { condition } = record.context.definition;
  const { chart: actor, activity } = session;
  const onPath = (path: string, judge: Parameters<typeof pathSensor>[3]): Sensor =>
    pathSensor(session, stop, pathIn(record.folder, path), judge);
  switch (condition.kind) {
    case 'process_exit':
      return { observe: () => level(session.finished) };
    case 'exit_code':
      return { observe: () => level(actor.context.exitCode === condition.exitCode) };
    case 'signal':
      return { observe: () => level(actor.context.signal === signalNamed(condition.signal)) };
    case 'output_contains':
    case 'output_matches': {
      const sought = { pattern: condition.pattern, regex: condition.kind === 'output_matches' };
      return outputSensor(session, new PatternFinder(session, sought, stop), record.memo.cursor);
    }
    case 'output_quiet':
      return quietSensor(session, condition.durationMs, record.armedAt);
    case 'screen_matches': {
      const finder = new PatternFinder(session, { pattern: condition.pattern, regex: true }, stop);
      const watch = new ScreenWatch(session, new Map([[0, finder]]));
      let found: Awaited<ReturnType<ScreenWatch['search']>>;
      return {
        async observe() {
          if (watch.stale) found = await watch.search();
          return level(found !== undefined, { match: found?.match, cursor: found?.cursor });
        },
      };
    }
    case 'needs_input':
      return {
        close: activity.watch(),
        observe() {
          const { question, questions } = session.stored;
          return level(question !== null && !session.finished, {
            match: question?.line,
            memo: { token: questions },
          });
        },
      };
    case 'command_finished':
      return {
        observe({ token }) {
          if (session.stored.shell.ended === token) return { result: 'no' };
          const [next] = [...session.journal.table('commands').values()]
            .filter(({ ordinal = 0 }) => ordinal > Number(token))
            .sort((a, b) => (a.ordinal ?? 0) - (b.ordinal ?? 0));
          if (!next) return { result: 'no' };
          return {
            result: 'happened',
            match: next.commandId,
            cursor: next.end,
            memo: { token: next.ordinal },
            more: true,
          };
        },
      };
    case 'tcp_ready':
    case 'http_ready':
      return networkSensor(session, stop, condition);
    case 'path_exists':
      return onPath(condition.path, (stats) => level(stats !== undefined));
    case 'path_size':
      return onPath(condition.path, (stats) =>
        level(stats && stats.size >= condition.minimumBytes),
      );
    case 'path_changed':
      return onPath(condition.path, (stats, memo) => {
        const token = signatureOf(stats);
        return token === memo.token ? { result: 'no' } : { result: 'happened', memo: { token } };
      });
    case 'custom_probe': {
      const probe = ProbeProcess.ofCommand(session, condition.command, record.folder);
      const run = async (signal: AbortSignal): Promise<boolean> =>
        !tooLateToProbe(session) && probe.succeeds(signal);
      return {
        ...poll(session, stop, run, (succeeded) => level(succeeded)),
        close: () => probe.close(),
      };
    }
  }
}
