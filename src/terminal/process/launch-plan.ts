// Turns `terminal.start`'s params into a program to spawn. Whatever would fail only after the fork
// is checked here, so that the start fails with a clear error.
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import { resolveAllowedShell } from '../../config/allowed-shells.js';
import type { Program } from '../../keeper/wire.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import type { SandboxView } from '../../sandbox/view.js';
import { baseEnvironment } from '../../session/base-environment.js';
import { findProgram } from '../../system/find-program.js';
import type { AgentCatalog } from '../agents/agent-rules.js';
import { withHooks } from '../agents/launch-hooks.js';
import { defaultShell } from '../shell/default-shell.js';
import { shellStart } from '../shell/startup.js';

interface LaunchPlan {
  program: Omit<Program, 'rows' | 'cols'>;
  shell?: string;
  /** Files to write into the shell directory before the spawn, by name. */
  files: Record<string, string>;
}

/** Linux's limit on one argument or environment variable. */
const MAX_STRING_BYTES = (128 << 10) - 1;

function noSuchProgram(name: string, view: SandboxView | undefined): never {
  const where = name.includes('/') ? 'is not an executable file' : "is not on the session's PATH";
  const hint = /^\w+ /.test(name) ? ' Give a shell line as the command (-c).' : '';
  throw new HoldfastError(
    'startup_failed',
    `The program ${quote(name)} ${where}${view ? ', in its sandbox' : ''}.${hint}`,
  );
}

/** Returns the interpreter on a script's `#!` line. */
function interpreterOf(path: string, view: SandboxView | undefined): string | undefined {
  const head = Buffer.alloc(256);
  try {
    // A running session may have replaced the file with a pipe or a link since it was found.
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      if (fstatSync(fd).isFile() && view?.isVisible(fd) !== false) readSync(fd, head);
    } finally {
      closeSync(fd);
    }
  } catch {
    // A program may be executable and not readable.
    return undefined;
  }
  return /^#![ \t]*([^ \t\n\0]+)/.exec(head.toString())?.[1];
}

export function checkSize({ args, env }: LaunchPlan['program']): void {
  const strings = [...args, ...Object.entries(env).map(([name, value]) => `${name}=${value}`)];
  if (strings.every((string) => Buffer.byteLength(string) <= MAX_STRING_BYTES)) return;
  throw new HoldfastError(
    'payload_too_large',
    'An argument or environment variable exceeds the system limit of 128 KiB. Pass it in a file.',
    because('argument_too_large', { limit: MAX_STRING_BYTES }),
  );
}

interface LaunchContext {
  sessionId: string;
  cwd: string;
  /** The session's shell directory, as the program sees it. */
  directory: string;
  /** The key for the shell's marks. Absent with pipes, where a shell gets no hooks. */
  key?: string;
  /** The shells that the operator allows. */
  shells?: string[];
  view?: SandboxView;
  agents: AgentCatalog;
}

export function planLaunch(
  params: Parsed<'terminal.start'>,
  { sessionId, cwd, directory, key, shells, view, agents }: LaunchContext,
): LaunchPlan {
  const base = baseEnvironment(sessionId, cwd, view !== undefined);
  const env = { ...base, ...params.callerEnv, ...params.env };
  const find = (
    name: string,
    path?: string,
    accepts?: (found: string) => boolean,
  ): string | undefined =>
    findProgram(
      name,
      path,
      cwd,
      (found) => view?.exists(found) !== false && accepts?.(found) !== false,
    );
  if (params.argv) {
    const [file = '', ...args] = params.argv;
    const interpreter = interpreterOf(find(file, env.PATH) ?? noSuchProgram(file, view), view);
    if (interpreter && !find(resolve(cwd, interpreter))) noSuchProgram(interpreter, view);
    const plain = { args, env, files: {} };
    // A script may pass settings of its own, and a sandbox can't write to the shell directory.
    const takesHooks = params.pty && !interpreter && !view;
    const { files, ...launch } = takesHooks ? withHooks(agents, file, plain, directory) : plain;
    return { program: { file, ...launch, cwd }, files };
  }
  const requested = shells ? resolveAllowedShell(params.shell, shells, base.PATH) : params.shell;
  const path = `${env.PATH}:${base.PATH}`;
  // The default shell is chosen for its hooks. A command needs none, and is assumed to be bash.
  const found =
    requested === undefined && params.command === undefined
      ? defaultShell((name, accepts) => find(name, path, accepts))
      : find(requested ?? 'bash', path);
  const shell = found ?? (requested ? noSuchProgram(requested, view) : '/bin/sh');
  const { command, profile, callerEnv = {}, env: explicit = {}, keepEnvironment, onlyEnv } = params;
  const hooks = key === undefined ? undefined : { directory, key, keepEnvironment };
  const start = shellStart({
    shell,
    command,
    profile,
    callerEnv,
    env: explicit,
    only: onlyEnv ? Object.keys(base) : undefined,
    directory,
    hooks,
  });
  const shellEnv = { ...base, SHELL: shell, ...callerEnv, ...explicit, ...start.env };
  return {
    program: { file: shell, args: start.args, env: shellEnv, cwd },
    shell,
    files: start.files,
  };
}
