// Turns `terminal.start`'s params into a program to spawn, having checked that it can be.
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Program } from '../../keeper/wire.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { findProgram } from '../../system/find-program.js';
import { baseEnvironment } from '../../session/base-environment.js';
import type { SandboxView } from '../../sandbox/view.js';
import { defaultShell } from '../shell/default-shell.js';
import { shellStart } from '../shell/startup.js';
import { resolveAllowedShell } from '../../config/session-roots.js';

interface LaunchPlan {
  program: Omit<Program, 'rows' | 'cols'>;
  shell?: string;
  /** To be written in the shell's directory first, by name. */
  files: Record<string, string>;
}

/** Linux's limit on one argument or variable. Past it, `exec` fails after the fork. */
const MAX_STRING_BYTES = (128 << 10) - 1;

function noSuchProgram(name: string, view: SandboxView | undefined): never {
  const where = name.includes('/') ? 'is not an executable file' : "is not on the session's PATH";
  const hint = /^\w+ /.test(name) ? ' Give a shell line as the command (-c).' : '';
  throw new HoldfastError(
    'startup_failed',
    `The program ${quote(name)} ${where}${view ? ', in its sandbox' : ''}.${hint}`,
  );
}

/** A script whose interpreter is missing would only fail after the fork. */
function interpreterOf(path: string, view: SandboxView | undefined): string | undefined {
  const head = Buffer.alloc(256);
  try {
    // A running session may have put a pipe or a link there since the file was found.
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
    'An argument or a variable is over the 128 KiB that the system allows. Pass it in a file.',
  );
}

interface LaunchContext {
  sessionId: string;
  cwd: string;
  /** The shell's directory, as the program sees it. */
  directory: string;
  key?: string;
  /** The operator's list. */
  shells?: string[];
  view?: SandboxView;
}

export function planLaunch(
  params: Parsed<'terminal.start'>,
  { sessionId, cwd, directory, key, shells, view }: LaunchContext,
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
    return { program: { file, args, env, cwd }, files: {} };
  }
  const named = shells ? resolveAllowedShell(params.shell, shells, base.PATH) : params.shell;
  const path = `${env.PATH}:${base.PATH}`;
  // A command needs no hooks, and is written for bash.
  const found =
    named === undefined && params.command === undefined
      ? defaultShell((name, accepts) => find(name, path, accepts))
      : find(named ?? 'bash', path);
  const shell = found ?? (named ? noSuchProgram(named, view) : '/bin/sh');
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
