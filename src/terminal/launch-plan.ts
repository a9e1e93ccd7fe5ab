// Turns `terminal.start`'s params into a program to spawn, having checked that it can be.
import { accessSync, closeSync, constants, openSync, readSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Program } from '../keeper/wire.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import type { Parsed } from '../protocol/methods.js';
import { findProgram } from '../system/find-program.js';
import { userName } from '../system/user-name.js';
import { shellStart } from './shell/startup.js';

export interface LaunchPlan {
  program: Omit<Program, 'rows' | 'cols'>;
  shell?: string;
  /** To be written in the shell's folder first, by name. */
  files: Record<string, string>;
}

/** All that a child inherits from the supervisor. */
const INHERITED = ['PATH', 'SHELL', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR', 'XDG_RUNTIME_DIR'];

/** Linux's limit on one argument or variable. Past it, `exec` fails after the fork. */
const MAX_STRING_BYTES = (128 << 10) - 1;

export function baseEnvironment(sessionId: string, cwd: string): Record<string, string> {
  const env: Record<string, string> = {
    HOME: homedir(),
    USER: userName(),
    LOGNAME: userName(),
    PATH: '/usr/local/bin:/usr/bin:/bin',
    SHELL: '/bin/sh',
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    TERM: 'xterm-256color',
    PWD: cwd,
    HOLDFAST_SESSION: sessionId,
  };
  for (const name of INHERITED) {
    const value = process.env[name];
    if (value) env[name] = value;
  }
  return env;
}

function checkedFolder(given = '~'): string {
  const cwd = resolve(homedir(), given.replace(/^~(?=\/|$)/, '.'));
  let problem = 'is not a folder';
  try {
    if (statSync(cwd).isDirectory()) {
      accessSync(cwd, constants.X_OK);
      return cwd;
    }
  } catch (error) {
    problem = codeOf(error) === 'ENOENT' ? 'does not exist' : `can't be entered (${codeOf(error)})`;
  }
  throw new HoldfastError('startup_failed', `The folder ${quote(cwd)} ${problem}. Check "cwd".`);
}

function noSuchProgram(name: string): never {
  const where = name.includes('/') ? 'is not an executable file' : "is not on the session's PATH";
  const hint = /^\w+ /.test(name) ? ' Give a shell line as the command (-c).' : '';
  throw new HoldfastError('startup_failed', `The program ${quote(name)} ${where}.${hint}`);
}

/** A script whose interpreter is missing would only fail after the fork. */
function checkInterpreter(path: string, cwd: string): void {
  const head = Buffer.alloc(256);
  try {
    const fd = openSync(path, 'r');
    readSync(fd, head);
    closeSync(fd);
  } catch {
    // A program may be executable and not readable.
    return;
  }
  const interpreter = /^#![ \t]*([^ \t\n\0]+)/.exec(head.toString())?.[1];
  if (interpreter && !findProgram(resolve(cwd, interpreter))) noSuchProgram(interpreter);
}

function checkedSize(plan: LaunchPlan): LaunchPlan {
  const { args, env } = plan.program;
  const strings = [...args, ...Object.entries(env).map(([name, value]) => `${name}=${value}`)];
  if (strings.every((string) => Buffer.byteLength(string) <= MAX_STRING_BYTES)) return plan;
  throw new HoldfastError(
    'payload_too_large',
    'An argument or a variable is over the 128 KiB that the system allows. Pass it in a file.',
  );
}

export function planLaunch(
  params: Parsed<'terminal.start'>,
  sessionId: string,
  { folder, key }: { folder: string; key?: string },
): LaunchPlan {
  const cwd = checkedFolder(params.cwd);
  const base = baseEnvironment(sessionId, cwd);
  const env = { ...base, ...params.env };
  if (params.argv) {
    const [file = '', ...args] = params.argv;
    checkInterpreter(findProgram(file, env.PATH, cwd) ?? noSuchProgram(file), cwd);
    return checkedSize({ program: { file, args, env, cwd }, files: {} });
  }
  const find = (name: string): string | undefined =>
    findProgram(name, `${env.PATH}:${base.PATH}`, cwd);
  const shell = params.shell
    ? (find(params.shell) ?? noSuchProgram(params.shell))
    : (find('bash') ?? '/bin/sh');
  const { command, profile } = params;
  const start = shellStart({ shell, command, profile, env: params.env ?? {}, folder, key });
  const shellEnv = { ...base, SHELL: shell, ...params.env, ...start.env };
  const program = { file: shell, args: start.args, env: shellEnv, cwd };
  return checkedSize({ program, shell, files: start.files });
}
