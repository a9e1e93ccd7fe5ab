// The options that define a monitor.
import type { Command } from 'commander';
import type { Params } from '../../protocol/methods.js';
import { UsageError } from '../commands/shared/command.js';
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
    .optionsGroup('The condition (give one):')
    .option('--exit', 'the process has ended')
    .option('--exit-code <n>', 'it has ended with this status', parseWholeNumber)
    .option('--signal <name>', 'this signal has ended it')
    .option('--match <text>', 'the output holds this')
    .option('--regex <pattern>', 'the output matches this RE2 expression')
    .option('--quiet <time>', 'nothing was printed for so long', parseDuration)
    .option('--screen <pattern>', 'the screen matches this RE2 expression')
    .option('--input', 'the program waits for input')
    .option('--finished', 'a command has finished in the shell')
    .option('--port <n>', 'this port takes a connection', parseWholeNumber)
    .option('--host <host>', 'with --port: on this host (default: localhost)')
    .option('--http <url>', 'a GET of this succeeds')
    .option('--status <n>', 'with --http: it gives this status', parseWholeNumber)
    .option('--exists <path>', "this path exists, from the session's directory")
    .option('--min-bytes <n>', 'with --exists: it is at least so large', parseWholeNumber)
    .option('--changed <path>', 'this path has changed')
    .option('--probe <command>', 'this shell command succeeds')
    .optionsGroup('When to tell (default: at a match):')
    .option('--on-change', 'also at each change of its state')
    .option('--on-exit', "only at the session's end")
    .option('--every-checks <n>', 'also at each so many checks', parseWholeNumber)
    .option('--interval <time>', 'also each time that so long has passed', parseDuration)
    .option('--check-every <time>', 'the time between checks (default: 500ms)', parseDuration)
    .optionsGroup('How long it lasts (default: until a match):')
    .option('--repeat', 'until the session ends')
    .option('--for <time>', 'for so long', parseDuration);
}

function atMostOne<T extends object>(
  what: string,
  given: (T | false | undefined)[],
): T | undefined {
  const [first, second] = given.filter((each): each is T => Boolean(each));
  if (second) throw new UsageError(`Give only one ${what}.`);
  return first;
}

/** Gives nothing if no condition is given. */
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
  const stray = [
    [host, port],
    [status, http],
    [minBytes, exists],
  ].some(([detail, main]) => detail !== undefined && main === undefined);
  if (stray)
    throw new UsageError(
      '--host goes with --port, --status with --http, and --min-bytes with --exists.',
    );
  const notify = atMostOne<Required<Definition>['notify']>('option for when to tell', [
    options.onChange && { kind: 'on_state_change' },
    options.onExit && { kind: 'on_exit' },
    everyChecks !== undefined &&
      (everyChecks === 1
        ? { kind: 'every_check' }
        : { kind: 'every_n_checks', count: everyChecks }),
    interval !== undefined && { kind: 'interval', intervalMs: interval },
  ]);
  const lifetime = atMostOne<Required<Definition>['lifetime']>('of --repeat and --for', [
    options.repeat && { kind: 'until_session_end' },
    options.for !== undefined && { kind: 'duration', durationMs: options.for },
  ]);
  return condition && { condition, notify, lifetime, checkIntervalMs: options.checkEvery };
}
