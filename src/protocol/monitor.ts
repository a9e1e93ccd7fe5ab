// A monitor: a standing condition, with when to tell of it and how long it lasts.
import * as z from 'zod';
import { endpoint, pattern } from './conditions.js';
import { count, positive, systemText } from './method.js';
import { monitorState } from './session.js';

/** Each check or interval may cost an event, so none comes more often. */
const period = z.number().int().min(50);

const path = systemText.min(1).max(4096);

function kind<Kind extends string, Shape extends z.ZodRawShape>(
  name: Kind,
  shape: Shape,
  meaning: string,
): z.ZodObject<{ kind: z.ZodLiteral<Kind> } & Shape, z.core.$strict> {
  return z.strictObject({ kind: z.literal(name), ...shape }).describe(meaning);
}

export const monitorCondition = z.discriminatedUnion('kind', [
  kind('process_exit', {}, "The session's process has ended, or is lost."),
  kind('exit_code', { exitCode: count.max(255) }, 'It has ended with that status.'),
  kind(
    'signal',
    { signal: z.string().min(1).max(32) },
    'That signal has ended it: `SIGKILL`, or a name that `terminal.signal` takes.',
  ),
  kind('output_contains', { pattern }, "The output's text holds it."),
  kind('output_matches', { pattern }, 'The same, for a regular expression.'),
  kind('output_quiet', { durationMs: positive }, 'Nothing was printed for that long.'),
  kind('screen_matches', { pattern }, 'The screen shows a match of the regular expression.'),
  kind('needs_input', {}, 'The foreground job waits for input.'),
  kind('command_finished', {}, 'A command has finished in the shell.'),
  kind('tcp_ready', endpoint, 'Polled: the port takes a connection.'),
  kind(
    'http_ready',
    { url: z.url({ protocol: /^https?$/ }).max(4096), status: count.min(100).max(599).optional() },
    'Polled: a GET gives that status, or by default one below 400.',
  ),
  kind('path_exists', { path }, 'Polled: the path exists.'),
  kind('path_changed', { path }, 'Polled: it was made, changed, replaced or removed.'),
  kind('path_size', { path, minimumBytes: count }, 'Polled: the file is at least so large.'),
  kind(
    'custom_probe',
    { command: systemText.min(1).max(4096) },
    'Polled: `sh` runs the command, and it succeeds.',
  ),
]);
export type MonitorCondition = z.infer<typeof monitorCondition>;

export const notify = z.discriminatedUnion('kind', [
  kind('on_match', {}, 'Each match. The default.'),
  kind('on_state_change', {}, 'Each match, and each other change of its state.'),
  kind('on_exit', {}, "The session's end, and nothing before it."),
  kind('every_check', {}, 'Each match and each check.'),
  kind('every_n_checks', { count: positive }, 'Each match, and each so many checks.'),
  kind('interval', { intervalMs: period }, 'Each match, and each time that so long has passed.'),
]);

export const lifetime = z.discriminatedUnion('kind', [
  kind('until_match', {}, 'Its first match. The default.'),
  kind('until_session_end', {}, "The session's end. It re-arms after a match."),
  kind('duration', { durationMs: positive }, 'So long has passed. It re-arms after a match.'),
]);

export const monitorDefinition = z.strictObject({
  condition: monitorCondition,
  notify: notify.default({ kind: 'on_match' }),
  lifetime: lifetime.default({ kind: 'until_match' }),
  checkIntervalMs: period.default(500),
});
export type MonitorDefinition = z.infer<typeof monitorDefinition>;

export const monitorFacts = z.object({
  monitorId: z.string(),
  state: monitorState,
  definition: monitorDefinition,
  matches: z.number().describe('How often it has matched.'),
});
export type MonitorFacts = z.infer<typeof monitorFacts>;
