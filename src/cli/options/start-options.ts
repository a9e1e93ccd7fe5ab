// The options that `run` and `start` share, and the `terminal.start` that they make.
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Params } from '../../protocol/methods.js';
import { UsageError } from '../commands/shared/command.js';
import type { Context } from '../commands/shared/context.js';
import { collectPairs, parseName, parseDuration, parseWholeNumber } from './option-values.js';
import { resolveWorkspace } from './resolve-workspace.js';

export interface CreationOptions {
  name?: string;
  title?: string;
  label?: Record<string, string>;
  cwd?: string;
  workspace?: string;
  env?: Record<string, string>;
  sandbox?: string;
  node?: string;
  nodeLabel?: Record<string, string>;
}

export interface StartOptions extends CreationOptions {
  command?: string;
  shell?: string;
  clean?: boolean;
  keepEnv?: boolean;
  from?: string;
  pty?: boolean;
  rows?: number;
  cols?: number;
  idleTimeout?: number;
  maxRuntime?: number;
}

/** These describe the caller's terminal, and the session has one of its own. */
const TERMINAL_VARIABLES = /^(?:TERM|COLUMNS|LINES)$/;

export function addCreationOptions(command: Command): Command {
  return command
    .option('-n, --name <name>', 'a name to call the session by', parseName)
    .option('--title <text>', 'its title')
    .option('-l, --label <key=value>', 'add a label (repeatable)', collectPairs)
    .option('--node <name>', 'run it on this node', parseName)
    .option(
      '--node-label <key=value>',
      'run it on a node with this label (repeatable)',
      collectPairs,
    )
    .option('--cwd <directory>', 'its directory (default: this one)')
    .option(
      '-w, --workspace <workspace>',
      'start it in this workspace, of which --cwd is then a directory',
    )
    .option('-e, --env <key=value>', 'set a variable (repeatable)', collectPairs)
    .option(
      '--sandbox <profile>',
      'run it in a sandbox, as offline or online, without your variables',
    );
}

export function addStartOptions(command: Command): Command {
  return addCreationOptions(command.option('-c, --command <text>', 'run this through the shell'))
    .option('--shell <shell>', 'the shell for --command, or for an interactive session')
    .option('--clean', "do not read the shell's login files")
    .option('--keep-env', "follow an interactive shell's variables, for --from")
    .option('--from <session>', "start in that shell's directory, with its variables")
    .option('--pty', 'give it a terminal')
    .option('--no-pty', 'give it pipes')
    .option('--rows <n>', "the terminal's height", parseWholeNumber)
    .option('--cols <n>', "the terminal's width", parseWholeNumber)
    .option(
      '--idle-timeout <time>',
      'close it after so long with no input or output',
      parseDuration,
    )
    .option('--max-runtime <time>', 'close it so long after its start', parseDuration)
    .passThroughOptions();
}

/** Without `cwd`, the node says where the session is. */
export function ownEnvironment(cwd: string | undefined, pty: boolean): Record<string, string> {
  const passed = Object.entries({ ...process.env, PWD: cwd }).filter(
    (entry): entry is [string, string] =>
      entry[1] !== undefined &&
      !entry[0].startsWith('HOLDFAST_') &&
      !(pty && TERMINAL_VARIABLES.test(entry[0])),
  );
  return Object.fromEntries(passed);
}

/** It can only be read by setting it. */
export function ownUmask(): number {
  const umask = process.umask(0o077);
  process.umask(umask);
  return umask;
}

export type WorkingDirectory = Pick<
  Params<'terminal.start'>,
  'cwd' | 'workspaceId' | 'cwdRelative'
>;

export async function workingDirectoryOf(
  context: Context,
  { cwd, workspace }: CreationOptions,
): Promise<WorkingDirectory> {
  if (workspace === undefined)
    return { cwd: (await context.isLocal()) ? resolve(cwd ?? '.') : cwd };
  return {
    workspaceId: (await resolveWorkspace(context, workspace)).workspaceId,
    cwdRelative: cwd,
  };
}

async function inheritedFrom(
  context: Context,
  { from, cwd = '.', workspace, env: given, sandbox }: StartOptions,
): Promise<Pick<Params<'terminal.start'>, 'cwd' | 'env' | 'onlyEnv' | 'node'> | undefined> {
  if (from === undefined) return undefined;
  if (workspace !== undefined) throw new UsageError('Give either --from or --workspace.');
  const shell = await (await context.terminal(from)).call('terminal.environment', {});
  // Variables could carry secrets into a sandbox, or run a program outside it.
  if (shell.session.sandbox !== sandbox)
    throw new UsageError('--from needs the same --sandbox as that shell has.');
  if (!shell.env) {
    throw new UsageError(
      `The variables of ${from} are not known. Start it with --keep-env; if it was, run any command in it.`,
    );
  }
  // A sandbox is built around its directory, which what runs in it must not choose.
  const base = sandbox === undefined ? shell.cwd : shell.session.cwd;
  return {
    cwd: resolve(base, cwd),
    env: { ...shell.env, ...given },
    onlyEnv: true,
    node: shell.session.node,
  };
}

export async function startParams(
  context: Context,
  argv: string[],
  options: StartOptions,
  pty: boolean,
): Promise<Params<'terminal.start'>> {
  const { command, name, title, rows, cols, sandbox } = options;
  if (argv.length > 0 && (command ?? options.shell) !== undefined) {
    throw new UsageError('A program is run directly. Give either that, or --command and --shell.');
  }
  const local = await context.isLocal();
  const place = await workingDirectoryOf(context, options);
  const inherited = await inheritedFrom(context, options);
  const interactive = argv.length === 0 && command === undefined;
  return {
    ...{ command, name, title, rows, cols, pty, sandbox, ...place },
    argv: argv.length > 0 ? argv : undefined,
    shell: options.shell ?? ((local && interactive && process.env.SHELL) || undefined),
    profile: options.clean ? 'clean' : 'user',
    keepEnvironment: options.keepEnv,
    env: options.env,
    callerEnv: local && !inherited ? ownEnvironment(place.cwd, pty) : undefined,
    umask: local ? ownUmask() : undefined,
    labels: options.label,
    node: options.node,
    nodeLabels: options.nodeLabel,
    idleTimeoutMs: options.idleTimeout,
    maxRuntimeMs: options.maxRuntime,
    ...inherited,
  };
}
