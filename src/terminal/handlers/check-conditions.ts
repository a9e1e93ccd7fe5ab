// Validates a call's patterns, wait conditions and monitors before the call has any effect.
import type { Settings } from '../../config/settings.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import type { MonitorCondition } from '../../protocol/monitor.js';
import { noScreen } from '../../session/validity.js';
import { compilePattern } from '../../vt/text/pattern.js';
import { checkProbeHost, portProbe } from '../monitors/network-probes.js';
import { parseSignalName } from '../monitors/sensors.js';
import { tooManyMonitors } from '../monitors/session-monitors.js';

function checkPattern(pattern: string, regex: boolean | undefined, settings: Settings): void {
  const [bytes, limit] = [Buffer.byteLength(pattern), settings['limits.pattern']];
  if (bytes > limit) {
    const message = `"pattern" is ${bytes} bytes, and the limit is ${limit} (limits.pattern).`;
    throw new HoldfastError(
      'payload_too_large',
      message,
      because('too_many_bytes', { param: 'pattern', limit }),
    );
  }
  if (regex) compilePattern(pattern, true);
}

function checkMonitor(condition: MonitorCondition, pty: boolean, settings: Settings): void {
  const { kind } = condition;
  if ('pattern' in condition) checkPattern(condition.pattern, kind !== 'output_contains', settings);
  if (kind === 'screen_matches' && !pty) throw noScreen();
  if (kind === 'signal') parseSignalName(condition.signal);
  if (kind === 'tcp_ready' || kind === 'http_ready') checkProbeHost(condition, settings);
}

export function checkConditions({ method, params }: Call, pty: boolean, settings: Settings): void {
  for (const condition of ('until' in params && params.until) || []) {
    if ('pattern' in condition) checkPattern(condition.pattern, condition.regex, settings);
    if (['screen', 'idle', 'blocked'].includes(condition.kind) && !pty) throw noScreen();
    if (condition.kind === 'port') checkProbeHost(portProbe(condition), settings);
  }
  if (method === 'terminal.search') {
    const { pattern, regex, ignoreCase } = params;
    checkPattern(regex && ignoreCase ? `(?i)${pattern}` : pattern, regex, settings);
  }
  if (method === 'terminal.monitor' && params.definition)
    checkMonitor(params.definition.condition, pty, settings);
  if (method !== 'terminal.start' || !params.monitors) return;
  if (params.monitors.length > settings['limits.monitors']) throw tooManyMonitors(settings);
  for (const { condition } of params.monitors) checkMonitor(condition, pty, settings);
}
