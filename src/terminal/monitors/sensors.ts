// Creates the sensor for each kind of monitor condition, and the progress that it starts from.
import { statSync, type BigIntStats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { constants, homedir } from 'node:os';
import { resolve } from 'node:path';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { MonitorCondition } from '../../protocol/monitor.js';
import { SIGNALS } from '../../protocol/signals.js';
import type { SandboxView } from '../../sandbox/view.js';
import { waitAtMost } from '../../system/timers.js';
import type { Found } from '../output/output-watch.js';
import { PatternFinder } from '../output/pattern-finder.js';
import { ScreenWatch } from '../screen/screen-watch.js';
import type { MonitorRecord, SensorProgress } from './monitor-record.js';
import { checkProbeHost, isReady, type NetworkCondition } from './network-probes.js';
import { outputSensor, quietSensor } from './output-sensors.js';
import { ProbeProcess, tooLateToProbe } from './probe-process.js';
import type { Observation, Sensor, SensorDeps } from './sensor.js';

type PathTest = (stats: BigIntStats | undefined, progress: SensorProgress) => Observation;

/** Accepts the protocol's names, such as `terminate`, and the system's, with or without `SIG`. */
export function parseSignalName(text: string): string {
  const fromProtocol = Object.entries(SIGNALS).find(([name]) => name === text)?.[1];
  const name = fromProtocol ?? `SIG${text.toUpperCase().replace(/^SIG/, '')}`;
  if (Object.hasOwn(constants.signals, name) || /^SIG\d+$/.test(name)) return name;
  throw new HoldfastError(
    'invalid_request',
    `${quote(text)} is not a signal. Use a name such as SIGKILL or terminate.`,
  );
}

function resolvePath(directory: string, path: string): string {
  return resolve(
    directory,
    path.replace(/^~(?=\/|$)/, () => homedir()),
  );
}

/** Changes whenever the file does. Empty for a file that does not exist. */
function signatureOf(stats: BigIntStats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : '';
}

function currentSignature(path: string, view: SandboxView | undefined): string {
  try {
    return signatureOf(view?.statSync(path) ?? statSync(path, { bigint: true }));
  } catch {
    // A file that can't be examined counts as absent.
    return '';
  }
}

/** Records the state at the time that a monitor is armed, so that only later changes match. */
export function initialProgress(
  condition: MonitorCondition,
  directory: string,
  { cursor, commandsEnded }: { cursor: number; commandsEnded: number },
  view: SandboxView | undefined,
): SensorProgress {
  if (condition.kind === 'path_changed')
    return { cursor, token: currentSignature(resolvePath(directory, condition.path), view) };
  return { cursor, token: condition.kind === 'command_finished' ? commandsEnded : undefined };
}

function holdsIf(isTrue: boolean | undefined, details?: Omit<Observation, 'result'>): Observation {
  return isTrue ? { result: 'holds', ...details } : { result: 'unmet' };
}

/** A probe that exceeds its timeout is aborted, and `evaluate` gets `undefined`. */
function polledSensor<T>(
  { host }: SensorDeps,
  stop: AbortSignal,
  probe: (signal: AbortSignal) => Promise<T>,
  evaluate: (result: T | undefined, progress: SensorProgress) => Observation,
): Sensor {
  return {
    polled: true,
    async observe(progress) {
      const abort = new AbortController();
      const timeoutMs = host.settings['monitors.probeTimeout'];
      const result = await waitAtMost(timeoutMs, probe(abort.signal), stop);
      if (result === undefined) abort.abort();
      return evaluate(result, progress);
    },
  };
}

function pathSensor(deps: SensorDeps, stop: AbortSignal, path: string, test: PathTest): Sensor {
  // One `stat` at a time, so that a hung file system blocks only one thread for this monitor.
  let pending: Promise<{ stats?: BigIntStats }> | undefined;
  const probe = (): Promise<{ stats?: BigIntStats }> =>
    (pending ??= (deps.sandbox?.view.stat(path) ?? stat(path, { bigint: true }))
      .then(
        (stats) => ({ stats }),
        // A file that can't be examined counts as absent.
        () => ({}),
      )
      .finally(() => (pending = undefined)));
  return polledSensor(deps, stop, probe, (result, progress) =>
    result ? test(result.stats, progress) : { result: 'unmet' },
  );
}

export function networkSensor(
  deps: SensorDeps,
  stop: AbortSignal,
  condition: NetworkCondition,
): Sensor {
  const hasOwnNetwork = deps.sandbox?.record.network === false;
  const inSandbox = hasOwnNetwork ? ProbeProcess.forNetwork(deps, condition) : undefined;
  const probe = async (signal: AbortSignal): Promise<boolean> => {
    // The operator may have removed the host from the list since the monitor was added.
    checkProbeHost(condition, deps.host.settings);
    return inSandbox?.succeeds(signal) ?? isReady(condition, signal);
  };
  // A host that may not be probed counts as not ready.
  const probeOrFalse = (signal: AbortSignal): Promise<boolean> => probe(signal).catch(() => false);
  return {
    ...polledSensor(deps, stop, probeOrFalse, (ready) => holdsIf(ready)),
    close: () => inSandbox?.close(),
  };
}

function screenSensor(deps: SensorDeps, stop: AbortSignal, pattern: string): Sensor {
  const finder = new PatternFinder(deps, { pattern, regex: true }, stop);
  const watch = new ScreenWatch(deps, new Map([[0, finder]]));
  let found: Found | undefined;
  return {
    async observe() {
      if (watch.stale) found = await watch.search();
      return holdsIf(found !== undefined, { match: found?.match, cursor: found?.cursor });
    },
  };
}

/** The token is the number of the question. */
function questionSensor({ store, activity, agent }: SensorDeps): Sensor {
  return {
    close: activity.watch(),
    observe() {
      const { question, questions } = store.state;
      const waits = question !== null || agent.settledState === 'idle';
      return holdsIf(waits && !store.finished, {
        match: question?.line,
        progress: { token: questions },
      });
    },
  };
}

/** The token is the ordinal of the last command that was reported. */
function commandSensor({ store }: SensorDeps): Sensor {
  return {
    observe({ token }) {
      if (store.state.shell.ended === token) return { result: 'unmet' };
      const [next] = [...store.journal.table('commands').values()]
        .filter(({ ordinal = 0 }) => ordinal > Number(token))
        .sort((a, b) => (a.ordinal ?? 0) - (b.ordinal ?? 0));
      if (!next) return { result: 'unmet' };
      return {
        result: 'happened',
        match: next.commandId,
        cursor: next.end,
        progress: { token: next.ordinal },
        more: true,
      };
    },
  };
}

function customSensor(deps: SensorDeps, stop: AbortSignal, command: string, cwd: string): Sensor {
  const probe = ProbeProcess.forCommand(deps, command, cwd);
  const run = async (signal: AbortSignal): Promise<boolean> =>
    !tooLateToProbe(deps.store) && probe.succeeds(signal);
  return {
    ...polledSensor(deps, stop, run, (succeeded) => holdsIf(succeeded)),
    close: () => probe.close(),
  };
}

export function createSensor(deps: SensorDeps, record: MonitorRecord, stop: AbortSignal): Sensor {
  const { store } = deps;
  const { condition } = record.context.definition;
  const onPath = (path: string, test: PathTest): Sensor =>
    pathSensor(deps, stop, resolvePath(record.folder, path), test);
  switch (condition.kind) {
    case 'process_exit':
      return { observe: () => holdsIf(store.finished) };
    case 'exit_code':
      return { observe: () => holdsIf(store.chart.context.exitCode === condition.exitCode) };
    case 'signal':
      return {
        observe: () => holdsIf(store.chart.context.signal === parseSignalName(condition.signal)),
      };
    case 'output_contains':
    case 'output_matches': {
      const query = { pattern: condition.pattern, regex: condition.kind === 'output_matches' };
      return outputSensor(deps, new PatternFinder(deps, query, stop), record.memo.cursor);
    }
    case 'output_quiet':
      return quietSensor(deps, condition.durationMs, record.armedAt);
    case 'screen_matches':
      return screenSensor(deps, stop, condition.pattern);
    case 'needs_input':
      return questionSensor(deps);
    case 'command_finished':
      return commandSensor(deps);
    case 'tcp_ready':
    case 'http_ready':
      return networkSensor(deps, stop, condition);
    case 'path_exists':
      return onPath(condition.path, (stats) => holdsIf(stats !== undefined));
    case 'path_size':
      return onPath(condition.path, (stats) =>
        holdsIf(stats && stats.size >= condition.minimumBytes),
      );
    case 'path_changed':
      return onPath(condition.path, (stats, progress) => {
        const token = signatureOf(stats);
        if (token === progress.token) return { result: 'unmet' };
        return { result: 'happened', progress: { token } };
      });
    case 'custom_probe':
      return customSensor(deps, stop, condition.command, record.folder);
  }
}
