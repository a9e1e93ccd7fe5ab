// How each kind of shell is started, so that it reads its login files first and loads the hooks
// last.
import { DIALECTS, shellKindOf, type ShellKind } from './dialects.js';
import { RESTORE, restoreVariables, SYSTEM_PROFILE } from './restore-environment.js';
import { hooksText, type HookSetup } from './shell-files.js';

interface ShellStart {
  args: string[];
  env: Record<string, string>;
  /**
   * Files to write into the shell directory, by name. None contains an environment variable's
   * value.
   */
  files: Record<string, string>;
}

interface ShellRequest {
  shell: string;
  command?: string;
  profile: 'user' | 'clean';
  /** The login files override `callerEnv`, and `env` overrides both. */
  callerEnv: Record<string, string>;
  env: Record<string, string>;
  /** If set, only these variables and those of `env` stay exported after the login files. */
  only?: string[];
  directory: string;
  /** Set for an interactive shell on a PTY. */
  hooks?: HookSetup;
}

/** Linux takes at most 128 KiB in one argument. A longer command is read from a file. */
const MAX_INLINE_COMMAND_BYTES = 100_000;

const CLEAN_FLAGS: Record<ShellKind, string[]> = {
  bash: ['--noprofile', '--norc'],
  zsh: ['-f'],
  fish: ['--no-config'],
  sh: [],
};

/** A script that reads the system's profile, and then the first of the user's files that exists. */
function bashLogin(...files: string[]): string {
  return `${SYSTEM_PROFILE}for __holdfast_file in ${files.join(' ')}; do
  [ -r "$__holdfast_file" ] && break
done
[ -r "$__holdfast_file" ] && . "$__holdfast_file"
unset __holdfast_file
`;
}

const BASH_PROFILES = ['~/.bash_profile', '~/.bash_login', '~/.profile'];

/** With `command`, an error in the user's file does not abort this script. */
const SH_LOGIN = `${SYSTEM_PROFILE}[ -r "$HOME/.profile" ] && command . "$HOME/.profile"
`;

/**
 * sh and zsh find our start-up file through ENV and ZDOTDIR. These scripts restore the user's
 * values.
 */
const RESTORE_USER_ENV = `if [ "$HOLDFAST_RC" ]; then ENV=$HOLDFAST_RC; else unset ENV; fi
unset HOLDFAST_RC
`;

const RESTORE_USER_ZDOTDIR = `if [[ -n $HOLDFAST_ZDOTDIR ]]; then ZDOTDIR=$HOLDFAST_ZDOTDIR; else unset ZDOTDIR; fi
unset HOLDFAST_ZDOTDIR
`;

/**
 * A .zshenv that restores the environment and loads the hooks once all the user's files have been
 * read. The `sched` call runs after the first prompt's hooks, even if those files have replaced the
 * hook list.
 */
function zshLogin(load: string, key?: string): string {
  const startMark = key ? `printf '\\033]133;D;0;holdfast=${key};by=%s\\a' $$ >/dev/tty\n` : '';
  return `${startMark}__holdfast_start() {
  precmd_functions=("\${precmd_functions[@]:#__holdfast_start}")
  __holdfast_start() { :; }
  ${RESTORE}
  ${load}
}
precmd_functions+=(__holdfast_start)
__holdfast_finish() {
  # It is also called while a start-up file waits in the line editor.
  if [[ $ZSH_EVAL_CONTEXT == *file* ]]; then sched +1 __holdfast_finish; return; fi
  { __holdfast_start; unfunction __holdfast_start __holdfast_finish; ${load && '__holdfast_mark_prompt'}; } 2>/dev/null
}
sched +0 __holdfast_finish
[[ -r \${ZDOTDIR-$HOME}/.zshenv ]] && source \${ZDOTDIR-$HOME}/.zshenv
`;
}

function interactiveStart(kind: ShellKind, request: ShellRequest): ShellStart {
  const { directory, hooks: setup } = request;
  const env = { ...request.callerEnv, ...request.env };
  const login = request.profile === 'user';
  if (!login && !setup) return { args: [...CLEAN_FLAGS[kind], '-i'], env: {}, files: {} };
  const rc = `${directory}/shellrc`;
  const hooks: ShellStart['files'] = setup ? { hooks: hooksText(kind, setup) } : {};
  const load = setup ? DIALECTS[kind].load(DIALECTS[kind].quote(`${directory}/hooks`)) : '';
  switch (kind) {
    case 'bash': {
      if (login) {
        const shellrc = `${bashLogin(...BASH_PROFILES, '~/.bashrc')}${RESTORE}\n${load}`;
        return { args: ['--rcfile', rc, '-i'], env: {}, files: { ...hooks, shellrc } };
      }
      // With --rcfile, bash would read the system's own start-up file too.
      const PROMPT_COMMAND = `unset PROMPT_COMMAND; ${load}; __holdfast_prompt 2>/dev/null`;
      return { args: [...CLEAN_FLAGS.bash, '-i'], env: { PROMPT_COMMAND }, files: hooks };
    }
    case 'zsh': {
      const rest = login ? zshLogin(load, setup?.key) : `unsetopt rcs; ${load}`;
      return {
        args: login ? ['-l', '-i'] : ['-i'],
        env: { ZDOTDIR: directory, HOLDFAST_ZDOTDIR: env.ZDOTDIR ?? '' },
        files: { ...hooks, '.zshenv': RESTORE_USER_ZDOTDIR + rest },
      };
    }
    case 'fish': {
      const args = login
        ? ['-l', '-i', '-C', `${RESTORE}; ${load}`]
        : [...CLEAN_FLAGS.fish, '-i', '-C', load];
      return { args, env: {}, files: hooks };
    }
    case 'sh': {
      const files = `${SH_LOGIN}[ -r "\${ENV-}" ] && command . "$ENV"\n${RESTORE}\n`;
      return {
        args: ['-i'],
        env: { ENV: rc, HOLDFAST_RC: env.ENV ?? '' },
        files: { ...hooks, shellrc: RESTORE_USER_ENV + (login ? files : '') + load },
      };
    }
  }
}

/**
 * Whether a shell with this command line is still going to load the hooks, which a replacement
 * shell is not. zsh prints a mark when it starts reading our file, which /etc/zshenv can make it
 * skip. bash prints one at the end of our file, if it could not install the hooks.
 */
export function willLoadHooks([, ...args]: string[], hasMarked: boolean): boolean {
  if (args.join(' ') === '-l -i') return hasMarked;
  return !hasMarked && args.some((arg) => /\/(?:shellrc|hooks')$/.test(arg));
}

function commandStart(command: string, kind: ShellKind | undefined, directory: string): ShellStart {
  if (Buffer.byteLength(command) <= MAX_INLINE_COMMAND_BYTES) {
    return { args: [command], env: {}, files: {} };
  }
  const run = `${kind === 'fish' ? 'source' : '.'} "$HOLDFAST_COMMAND"`;
  return { args: [run], env: { HOLDFAST_COMMAND: `${directory}/command` }, files: { command } };
}

/**
 * How a shell that runs a single command reads its login files: through its flags, or through a
 * script.
 */
const COMMAND_LOGIN: Record<ShellKind, { flags: string[]; script?: string }> = {
  // Without --norc, bash with a socket as stdin assumes that ssh started it, and reads ~/.bashrc.
  bash: { flags: ['--noprofile', '--norc', '-l'], script: bashLogin(...BASH_PROFILES) },
  zsh: { flags: ['-l'] },
  fish: { flags: ['-l'] },
  sh: { flags: [], script: SH_LOGIN },
};

export function shellStart(request: ShellRequest): ShellStart {
  const { shell, command, profile, callerEnv, env, only, directory } = request;
  const kind = shellKindOf(shell);
  const login = profile === 'user' && kind !== undefined;
  const restoreEnv = login ? restoreVariables(callerEnv, env, kind === 'fish', only) : {};
  if (command !== undefined) {
    const start = commandStart(command, kind, directory);
    if (!login)
      return { ...start, args: [...(kind ? CLEAN_FLAGS[kind] : []), '-c', ...start.args] };
    const { flags, script = '' } = COMMAND_LOGIN[kind];
    restoreEnv.HOLDFAST_RESTORE = script + restoreEnv.HOLDFAST_RESTORE;
    // `RESTORE` shares the command's first line, so that the line numbers in error messages are
    // right.
    const args = [...flags, '-c', `${RESTORE}; ${start.args.join('')}`];
    return { ...start, args, env: { ...start.env, ...restoreEnv } };
  }
  if (!kind) return { args: [], env: {}, files: {} };
  const start = interactiveStart(kind, request);
  return { ...start, env: { ...start.env, ...restoreEnv } };
}
