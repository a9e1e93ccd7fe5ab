// Refuses a call's patterns and monitors before the start or the write that they go with.
import type { Settings } from '../../config/settings.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import type { MonitorCondition } from '../../protocol/monitor.js';
import { compilePattern } from '../../vt/text/pattern.js';
import { checkProbeHost, portProbe } from '../monitors/network-probes.js';
import { signalNamed } from '../monitors/sensors.js';
import { noScreen } from '../../session/validity.js';

function checkPattern(pattern: string, regex: boolean | undefined, settings: Settings): void {
  const [bytes, limit] = [Buffer.byteLength(pattern), settings['limits.pattern']];
  if (bytes > limit) {
    const message = `"pattern" is ${bytes} bytes, and the limit is ${limit} (limits.pattern).`;
    throw new HoldfastError('payload_too_large', message, { param: 'pattern', limit });
  }
  if (regex) compilePattern(pattern, true);
}

function checkMonitor(condition: MonitorCondition, pty: boolean, settings: Settings): void {
  const { kind } = condition;
  if ('pattern' in condition) checkPattern(condition.pattern, kind !== 'output_contains', settings);
  if (kind === 'screen_matches' && !pty) throw noScreen();
  if (kind === 'signal') signalNamed(condition.signal);
  if (kind === 'tcp_ready' || kind === 'http_ready') checkProbeHost(condition, settings);
}

export function tooManyMonitors(settings: Settings): HoldfastError {
  return new HoldfastError(
    'capacity_exceeded',
    `A session has at most ${settings['limits.monitors']} monitors (limits.monitors). Remove one.`,
  );
}

export function checkConditions({ method, params }: Call, pty: boolean, settings: Settings): void {
  for (const each of ('until' in params && params.until) || []) {
    if ('pattern' in each) checkPattern(each.pattern, each.regex, settings);
    if (each.kind === 'screen' && !pty) throw noScreen();
    if (each.kind === 'port') checkProbeHost(portProbe(each), settings);
  }
  if (method === 'terminal.search') checkPattern(params.pattern, params.regex, settings);
  if (method === 'terminal.monitor' && params.definition)
    checkMonitor(params.definition.condition, pty, settings);
  if (method !== 'terminal.start' || !params.monitors) return;
  if (params.monitors.length > settings['limits.monitors']) throw tooManyMonitors(settings);
  for (const { condition } of params.monitors) checkMonitor(condition, pty, settings);
}
