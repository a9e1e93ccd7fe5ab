// The options of `holdfast monitor` that define a monitor, and their conversion to a definition.
import type { Command } from 'commander';
import type { Params } from '../../protocol/methods.js';
import { UsageError } from '../io/usage-error.js';
import { parseDuration, parseWholeNumber } from './option-values.js';

type Definition = NonNullable<Params<'terminal.monitor'>['definition']>;

export interface MonitorOptions {
  exit?: boolean;
  exitCode?: number;
  signal?: string;
  match?: string;
  regex?: string;
  quiet?: number;
  screen?: string;
  input?: boolean;
  finished?: boolean;
  port?: number;
  host?: string;
  http?: string;
  status?: number;
  exists?: string;
  minBytes?: number;
  changed?: string;
  probe?: string;
  onChange?: boolean;
  onExit?: boolean;
  everyChecks?: number;
  interval?: number;
  repeat?: boolean;
  for?: number;
  checkEvery?: number;
}

export function addMonitorOptions(command: Command): Command {
  return command
    .optionsGroup('Condition (choose one):')
    .option('--exit', 'the process exits')
    .option('--exit-code <n>', 'the process exits with this code', parseWholeNumber)
    .option('--signal <name>', 'the process is killed by this signal')
    .option('--match <text>', 'the output contains this text')
    .option('--regex <pattern>', 'the output matches this RE2 pattern')
    .option('--quiet <time>', 'there is no output for this long', parseDuration)
    .option('--screen <pattern>', 'the screen matches this RE2 pattern')
    .option('--input', 'the program waits for input')
    .option('--finished', 'a command finishes in the shell')
    .option('--port <n>', 'this port accepts connections', parseWholeNumber)
    .option('--host <host>', 'with --port: the host (default: localhost)')
    .option('--http <url>', 'a GET request to this URL succeeds')
    .option('--status <n>', 'with --http: the expected HTTP status', parseWholeNumber)
    .option('--exists <path>', "this path exists (relative to the session's directory)")
    .option('--min-bytes <n>', 'with --exists: the minimum file size', parseWholeNumber)
    .option('--changed <path>', 'this path changes')
    .option('--probe <command>', 'this shell command succeeds')
    .optionsGroup('When to emit an event (default: on a match):')
    .option('--on-change', "also when the monitor's state changes")
    .option('--on-exit', 'only when the session ends')
    .option('--every-checks <n>', 'also after every n checks', parseWholeNumber)
    .option('--interval <time>', 'also at this interval', parseDuration)
    .option('--check-every <time>', 'time between checks (default: 500ms)', parseDuration)
    .optionsGroup('Lifetime (default: until the first match):')
    .option('--repeat', 'keep monitoring until the session ends')
    .option('--for <time>', 'keep monitoring for this long', parseDuration);
}

function atMostOne<T extends object>(
  what: string,
  given: (T | false | undefined)[],
): T | undefined {
  const [first, second] = given.filter((each): each is T => Boolean(each));
  if (second) throw new UsageError(`Use only one ${what}.`);
  return first;
}

/** Returns `undefined` if no condition was given. */
export function monitorDefinitionOf(options: MonitorOptions): Definition | undefined {
  const { exitCode, signal, match, regex, quiet, screen, port, host, http, status } = options;
  const { exists, minBytes, changed, probe, everyChecks, interval } = options;
  const condition = atMostOne<Definition['condition']>('condition', [
    options.exit && { kind: 'process_exit' },
    exitCode !== undefined && { kind: 'exit_code', exitCode },
    signal !== undefined && { kind: 'signal', signal },
    match !== undefined && { kind: 'output_contains', pattern: match },
    regex !== undefined && { kind: 'output_matches', pattern: regex },
    quiet !== undefined && { kind: 'output_quiet', durationMs: quiet },
    screen !== undefined && { kind: 'screen_matches', pattern: screen },
    options.input && { kind: 'needs_input' },
    options.finished && { kind: 'command_finished' },
    port !== undefined && { kind: 'tcp_ready', host, port },
    http !== undefined && { kind: 'http_ready', url: http, status },
    exists !== undefined &&
      (minBytes === undefined
        ? { kind: 'path_exists', path: exists }
        : { kind: 'path_size', path: exists, minimumBytes: minBytes }),
    changed !== undefined && { kind: 'path_changed', path: changed },
    probe !== undefined && { kind: 'custom_probe', command: probe },
  ]);
  const hasOrphanOption = [
    [host, port],
    [status, http],
    [minBytes, exists],
  ].some(([detail, main]) => detail !== undefined && main === undefined);
  if (hasOrphanOption)
    throw new UsageError(
      '--host needs --port, --status needs --http, and --min-bytes needs --exists.',
    );
  const notify = atMostOne<Required<Definition>['notify']>(
    'of --on-change, --on-exit, --every-checks and --interval',
    [
      options.onChange && { kind: 'on_state_change' },
      options.onExit && { kind: 'on_exit' },
      everyChecks !== undefined &&
        (everyChecks === 1
          ? { kind: 'every_check' }
          : { kind: 'every_n_checks', count: everyChecks }),
      interval !== undefined && { kind: 'interval', intervalMs: interval },
    ],
  );
  const lifetime = atMostOne<Required<Definition>['lifetime']>('of --repeat and --for', [
    options.repeat && { kind: 'until_session_end' },
    options.for !== undefined && { kind: 'duration', durationMs: options.for },
  ]);
  return condition && { condition, notify, lifetime, checkIntervalMs: options.checkEvery };
}
