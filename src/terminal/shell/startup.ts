// How each shell is started so that its login files are read, and the hooks are loaded last.
import { DIALECTS, shellKindOf, type ShellKind } from './dialects.js';
import { restoreVariables, RESTORE, SYSTEM_PROFILE } from './restore-environment.js';
import { hooksText, type HookSetup } from './shell-files.js';

interface ShellStart {
  args: string[];
  env: Record<string, string>;
  /** To be written in the shell's directory, by name. None holds a variable's value. */
  files: Record<string, string>;
}

interface ShellRequest {
  shell: string;
  command?: string;
  profile: 'user' | 'clean';
  /** The login files win over the caller's variables, and `env` wins over both. */
  callerEnv: Record<string, string>;
  env: Record<string, string>;
  /** If given, no exported variables but these and `env`'s outlast the login files. */
  only?: string[];
  directory: string;
  /** For an interactive shell in a terminal. */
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

/** Reads the first of the user's files that there is. */
function bashLogin(...files: string[]): string {
  return `${SYSTEM_PROFILE}for __holdfast_file in ${files.join(' ')}; do
  [ -r "$__holdfast_file" ] && break
done
[ -r "$__holdfast_file" ] && . "$__holdfast_file"
unset __holdfast_file
`;
}

const BASH_PROFILES = ['~/.bash_profile', '~/.bash_login', '~/.profile'];

/** With `command`, an error in one of the user's files does not end this one. */
const SH_LOGIN = `${SYSTEM_PROFILE}[ -r "$HOME/.profile" ] && command . "$HOME/.profile"
`;

const OWN_ENV = `if [ "$HOLDFAST_RC" ]; then ENV=$HOLDFAST_RC; else unset ENV; fi
unset HOLDFAST_RC
`;

const OWN_ZDOTDIR = `if [[ -n $HOLDFAST_ZDOTDIR ]]; then ZDOTDIR=$HOLDFAST_ZDOTDIR; else unset ZDOTDIR; fi
unset HOLDFAST_ZDOTDIR
`;

/**
 * Restores the variables and loads the hooks once the user's files have all been read. The scheduled
 * call comes after the first prompt's hooks, and even if those files have replaced the list of them.
 */
function zshLogin(load: string, key?: string): string {
  const begun = key ? `printf '\\033]133;D;0;holdfast=${key};by=%s\\a' $$ >/dev/tty\n` : '';
  return `${begun}__holdfast_start() {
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
        files: { ...hooks, '.zshenv': OWN_ZDOTDIR + rest },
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
        files: { ...hooks, shellrc: OWN_ENV + (login ? files : '') + load },
      };
    }
  }
}

/**
 * Whether a shell with this command line will yet load the hooks: it is the one that was started,
 * and no replacement. zsh marks the start of our file, which /etc/zshenv can make it skip. bash
 * marks the end, if it could not install them.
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

/** How a shell that runs one command reads its login files: by its flags, or by a script. */
const COMMAND_LOGIN: Record<ShellKind, { flags: string[]; script?: string }> = {
  // With a socket as its stdin, bash would take itself for ssh's shell, and read ~/.bashrc.
  bash: { flags: ['--noprofile', '--norc', '-l'], script: bashLogin(...BASH_PROFILES) },
  zsh: { flags: ['-l'] },
  fish: { flags: ['-l'] },
  sh: { flags: [], script: SH_LOGIN },
};

export function shellStart(request: ShellRequest): ShellStart {
  const { shell, command, profile, callerEnv, env, only, directory } = request;
  const kind = shellKindOf(shell);
  const login = profile === 'user' && kind !== undefined;
  const carried = login ? restoreVariables(callerEnv, env, kind === 'fish', only) : {};
  if (command !== undefined) {
    const start = commandStart(command, kind, directory);
    if (!login)
      return { ...start, args: [...(kind ? CLEAN_FLAGS[kind] : []), '-c', ...start.args] };
    const { flags, script = '' } = COMMAND_LOGIN[kind];
    carried.HOLDFAST_RESTORE = script + carried.HOLDFAST_RESTORE;
    // On the command's own line, so that the line numbers in its errors are right.
    const args = [...flags, '-c', `${RESTORE}; ${start.args.join('')}`];
    return { ...start, args, env: { ...start.env, ...carried } };
  }
  if (!kind) return { args: [], env: {}, files: {} };
  const start = interactiveStart(kind, request);
  return { ...start, env: { ...start.env, ...carried } };
}
