// The options for creating a session, and their conversion to the params of `terminal.start`.
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Params } from '../../protocol/methods.js';
import { UsageError } from '../io/usage-error.js';
import { resolveSession, terminalOf } from '../resolve-session.js';
import type { Lookup } from './lookup.js';
import { collectPairs, parseDuration, parseName, parseWholeNumber } from './option-values.js';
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
    .option('-n, --name <name>', 'name the session', parseName)
    .option('--title <text>', "set the session's title")
    .option('-l, --label <key=value>', 'add a label (repeatable)', collectPairs)
    .option('--node <name>', 'run on this node', parseName)
    .option('--node-label <key=value>', 'run on a node with this label (repeatable)', collectPairs)
    .option('--cwd <directory>', 'working directory (default: the current one)')
    .option('-w, --workspace <workspace>', 'start in this workspace; --cwd is then relative to it')
    .option('-e, --env <key=value>', 'set an environment variable (repeatable)', collectPairs)
    .option(
      '--sandbox <profile>',
      'run in a sandbox (offline, online or a configured profile), without your environment',
    );
}

export function addStartOptions(command: Command): Command {
  return addCreationOptions(
    command.option('-c, --command <text>', 'run this command line in a shell'),
  )
    .option('--shell <shell>', 'shell to use for --command or an interactive session')
    .option('--clean', "skip the shell's login files")
    .option('--keep-env', "track the shell's environment, so that --from can copy it")
    .option('--from <session>', "copy another shell session's directory and environment")
    .option('--pty', 'use a terminal')
    .option('--no-pty', 'use pipes instead of a terminal')
    .option('--rows <n>', 'terminal height', parseWholeNumber)
    .option('--cols <n>', 'terminal width', parseWholeNumber)
    .option(
      '--idle-timeout <time>',
      'close the session after this long without input or output',
      parseDuration,
    )
    .option('--max-runtime <time>', 'close the session after this long', parseDuration)
    .passThroughOptions();
}

/**
 * Returns this process's environment, for a session to inherit. Without `cwd`, the node sets PWD.
 */
export function ownEnvironment(cwd: string | undefined, pty: boolean): Record<string, string> {
  const passed = Object.entries({ ...process.env, PWD: cwd }).filter(
    (entry): entry is [string, string] =>
      entry[1] !== undefined &&
      !entry[0].startsWith('HOLDFAST_') &&
      !(pty && TERMINAL_VARIABLES.test(entry[0])),
  );
  return Object.fromEntries(passed);
}

/** The umask can only be read by setting it. */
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
  lookup: Lookup,
  { cwd, workspace }: CreationOptions,
): Promise<WorkingDirectory> {
  if (workspace === undefined) return { cwd: (await lookup.isLocal()) ? resolve(cwd ?? '.') : cwd };
  return {
    workspaceId: (await resolveWorkspace(lookup, workspace)).workspaceId,
    cwdRelative: cwd,
  };
}

async function inheritedFrom(
  lookup: Lookup,
  { from, cwd = '.', workspace, env: overrides, sandbox }: StartOptions,
): Promise<Pick<Params<'terminal.start'>, 'cwd' | 'env' | 'onlyEnv' | 'node'> | undefined> {
  if (from === undefined) return undefined;
  if (workspace !== undefined)
    throw new UsageError("--from and --workspace can't be used together.");
  const options = { purpose: 'change', notify: lookup.notify } as const;
  const source = terminalOf(await resolveSession(await lookup.client(), from, undefined, options));
  const shell = await source.call('terminal.environment', {});
  // An environment could carry secrets into a sandbox, or make a program run outside one.
  if (shell.session.sandbox !== sandbox)
    throw new UsageError('--from needs the same --sandbox as the session that it copies.');
  if (!shell.env) {
    throw new UsageError(
      `The environment of ${from} is not known. Start that session with --keep-env, and run a command in it first.`,
    );
  }
  // A sandbox exposes its directory, so a sandboxed program must not be able to choose that
  // directory.
  const base = sandbox === undefined ? shell.cwd : shell.session.cwd;
  return {
    cwd: resolve(base, cwd),
    env: { ...shell.env, ...overrides },
    onlyEnv: true,
    node: shell.session.node,
  };
}

export async function startParams(
  lookup: Lookup,
  argv: string[],
  options: StartOptions,
  pty: boolean,
): Promise<Params<'terminal.start'>> {
  const { command, name, title, rows, cols, sandbox } = options;
  if (argv.length > 0 && (command ?? options.shell) !== undefined) {
    throw new UsageError(
      '--command and --shell can\'t be used with a program. Use either "-- PROGRAM ARGS" or --command.',
    );
  }
  const local = await lookup.isLocal();
  const directory = await workingDirectoryOf(lookup, options);
  const inherited = await inheritedFrom(lookup, options);
  const interactive = argv.length === 0 && command === undefined;
  return {
    ...{ command, name, title, rows, cols, pty, sandbox, ...directory },
    argv: argv.length > 0 ? argv : undefined,
    shell: options.shell ?? ((local && interactive && process.env.SHELL) || undefined),
    profile: options.clean ? 'clean' : 'user',
    keepEnvironment: options.keepEnv,
    env: options.env,
    callerEnv: local && !inherited ? ownEnvironment(directory.cwd, pty) : undefined,
    umask: local ? ownUmask() : undefined,
    labels: options.label,
    node: options.node,
    nodeLabels: options.nodeLabel,
    idleTimeoutMs: options.idleTimeout,
    maxRuntimeMs: options.maxRuntime,
    ...inherited,
  };
}
