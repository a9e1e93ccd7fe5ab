// The environment variables that every session starts with.
import { homedir } from 'node:os';
import { SYSTEM_PATH } from '../system/find-program.js';
import { userName } from '../system/user-name.js';

/** The only variables that a child inherits from the supervisor. */
const INHERITED = ['PATH', 'SHELL', 'LANG', 'LC_ALL', 'TZ'];

/** Also inherited, except in a sandbox, where these directories do not exist. */
const INHERITED_DIRECTORIES = ['TMPDIR', 'XDG_RUNTIME_DIR'];

export function baseEnvironment(
  sessionId: string,
  cwd: string,
  sandboxed: boolean,
): Record<string, string> {
  const env: Record<string, string> = {
    HOME: homedir(),
    USER: userName(),
    LOGNAME: userName(),
    PATH: SYSTEM_PATH,
    SHELL: '/bin/sh',
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    TERM: 'xterm-256color',
    PWD: cwd,
    HOLDFAST_SESSION: sessionId,
  };
  for (const name of sandboxed ? INHERITED : [...INHERITED, ...INHERITED_DIRECTORIES]) {
    const value = process.env[name];
    if (value) env[name] = value;
  }
  return env;
}
