// The schemas for monitors: the condition to watch, when to notify, and how long to keep watching.
import * as z from 'zod';
import { endpoint, pattern } from './conditions.js';
import { count, positive, systemText } from './method.js';
import { monitorState } from './session.js';

/** Each check or interval may emit an event, so their frequency is limited. */
const period = z.number().int().min(50);

const path = systemText.min(1).max(4096);

function kind<Kind extends string, Shape extends z.ZodRawShape>(
  name: Kind,
  shape: Shape,
  description: string,
): z.ZodObject<{ kind: z.ZodLiteral<Kind> } & Shape, z.core.$strict> {
  return z.strictObject({ kind: z.literal(name), ...shape }).describe(description);
}

export const monitorCondition = z.discriminatedUnion('kind', [
  kind('process_exit', {}, "The session's process has ended, or is lost."),
  kind('exit_code', { exitCode: count.max(255) }, 'The process has exited with this exit code.'),
  kind(
    'signal',
    { signal: z.string().min(1).max(32) },
    'The process was ended by this signal, given as `SIGKILL` or as a name that `terminal.signal` accepts.',
  ),
  kind('output_contains', { pattern }, "The output's text contains the pattern."),
  kind('output_matches', { pattern }, "The output's text matches the regular expression."),
  kind('output_quiet', { durationMs: positive }, 'There has been no output for `durationMs`.'),
  kind('screen_matches', { pattern }, 'The screen matches the regular expression.'),
  kind('needs_input', {}, 'The foreground job is waiting for input.'),
  kind('command_finished', {}, 'A command has finished in the shell.'),
  kind('tcp_ready', endpoint, 'Polled: the port accepts a connection.'),
  kind(
    'http_ready',
    { url: z.url({ protocol: /^https?$/ }).max(4096), status: count.min(100).max(599).optional() },
    'Polled: a GET request returns `status`, or by default any status below 400.',
  ),
  kind('path_exists', { path }, 'Polled: the path exists.'),
  kind('path_changed', { path }, 'Polled: the path was created, changed, replaced or removed.'),
  kind(
    'path_size',
    { path, minimumBytes: count },
    'Polled: the file has at least `minimumBytes` bytes.',
  ),
  kind(
    'custom_probe',
    { command: systemText.min(1).max(4096) },
    'Polled: the command succeeds when run by `sh`.',
  ),
]);
export type MonitorCondition = z.infer<typeof monitorCondition>;

export const notify = z.discriminatedUnion('kind', [
  kind('on_match', {}, 'Notifies on each match. This is the default.'),
  kind(
    'on_state_change',
    {},
    "Notifies on each match and on every other change of the monitor's state.",
  ),
  kind('on_exit', {}, 'Notifies only when the session ends.'),
  kind('every_check', {}, 'Notifies on each match and each check.'),
  kind(
    'every_n_checks',
    { count: positive },
    'Notifies on each match and after every `count` checks.',
  ),
  kind('interval', { intervalMs: period }, 'Notifies on each match and every `intervalMs`.'),
]);

export const lifetime = z.discriminatedUnion('kind', [
  kind('until_match', {}, 'The monitor ends at its first match. This is the default.'),
  kind(
    'until_session_end',
    {},
    'The monitor lasts until the session ends, and re-arms after each match.',
  ),
  kind(
    'duration',
    { durationMs: positive },
    'The monitor lasts for `durationMs`, and re-arms after each match.',
  ),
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
  matches: z.number().describe('How many times the monitor has matched.'),
});
export type MonitorFacts = z.infer<typeof monitorFacts>;
