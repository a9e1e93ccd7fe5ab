// How each shell is started so that its login files are read, and the caller's `env` still wins.
import { basename } from 'node:path';

export interface ShellStart {
  args: string[];
  env: Record<string, string>;
  /** To be written in the session's folder, by name. None holds a variable's value. */
  files: Record<string, string>;
}

export interface ShellRequest {
  shell: string;
  command?: string;
  profile: 'user' | 'clean';
  env: Record<string, string>;
  folder: string;
}

/** Linux takes at most 128 KiB in one argument. A longer command is read from a file. */
const MAX_INLINE_COMMAND_BYTES = 100_000;

/** Variables that a shell owns, and refuses to have set. */
const SHELLS_OWN = /^(?:_|PWD|OLDPWD|SHLVL|E?UID|E?GID|PPID|USERNAME|BASHOPTS|SHELLOPTS|status)$/;

/** A copy of each variable passes under this prefix, which no login file touches. */
const COPY = 'HOLDFAST_ENV_';

const POSIX_SHELLS = /^(?:bash|zsh|sh|dash|ash|ksh|mksh)$/;

const CLEAN_FLAGS = new Map([
  ['bash', ['--noprofile', '--norc']],
  ['zsh', ['-f']],
  ['fish', ['--no-config']],
]);

const RESTORE = 'eval "$HOLDFAST_RESTORE"';

const BASH_RC = `[ -r /etc/profile ] && . /etc/profile
for __holdfast_file in ~/.bash_profile ~/.bash_login ~/.profile ~/.bashrc; do
  [ -r "$__holdfast_file" ] && break
done
[ -r "$__holdfast_file" ] && . "$__holdfast_file"
unset __holdfast_file
${RESTORE}
`;

const SH_RC = `unset ENV
[ -r /etc/profile ] && . /etc/profile
[ -r "$HOME/.profile" ] && . "$HOME/.profile"
[ -r "\${ENV-}" ] && . "$ENV"
${RESTORE}
`;

/** Puts the user's own `ZDOTDIR` back at once, and restores the variables before the first prompt. */
const ZSH_ENV = `if [[ -n $HOLDFAST_ZDOTDIR ]]; then ZDOTDIR=$HOLDFAST_ZDOTDIR; else unset ZDOTDIR; fi
unset HOLDFAST_ZDOTDIR
[[ -r \${ZDOTDIR-$HOME}/.zshenv ]] && source \${ZDOTDIR-$HOME}/.zshenv
__holdfast_restore() {
  ${RESTORE}
  precmd_functions=(\${precmd_functions:#__holdfast_restore})
  unfunction __holdfast_restore
}
precmd_functions+=(__holdfast_restore)
`;

/** The variables that carry `env` past the login files, with the script that restores it. */
function carriers(env: Record<string, string>, fish: boolean): Record<string, string> {
  const names = Object.keys(env).filter(
    (name) => /^[A-Za-z_]\w*$/.test(name) && !SHELLS_OWN.test(name),
  );
  const restore = (name: string): string =>
    fish
      ? `set -gx ${name} "$${COPY}${name}"; set -e ${COPY}${name};`
      : `export ${name}="$${COPY}${name}"; unset ${COPY}${name};`;
  return {
    ...Object.fromEntries(names.map((name) => [COPY + name, env[name] ?? ''])),
    HOLDFAST_RESTORE: `${names.map(restore).join('')}${fish ? 'set -e' : 'unset'} HOLDFAST_RESTORE`,
  };
}

function interactiveLogin(name: string, { env, folder }: ShellRequest): ShellStart {
  const rc = `${folder}/shellrc`;
  switch (name) {
    case 'bash':
      return { args: ['--rcfile', rc, '-i'], env: {}, files: { shellrc: BASH_RC } };
    case 'zsh':
      return {
        args: ['-l', '-i'],
        env: { ZDOTDIR: folder, HOLDFAST_ZDOTDIR: env.ZDOTDIR ?? '' },
        files: { '.zshenv': ZSH_ENV },
      };
    case 'fish':
      return { args: ['-l', '-i', '-C', RESTORE], env: {}, files: {} };
    default:
      return { args: ['-i'], env: { ENV: rc }, files: { shellrc: SH_RC } };
  }
}

function commandStart(command: string, name: string, folder: string): ShellStart {
  if (Buffer.byteLength(command) <= MAX_INLINE_COMMAND_BYTES) {
    return { args: [command], env: {}, files: {} };
  }
  const run = `${name === 'fish' ? 'source' : '.'} "$HOLDFAST_COMMAND"`;
  return { args: [run], env: { HOLDFAST_COMMAND: `${folder}/command` }, files: { command } };
}

export function shellStart(request: ShellRequest): ShellStart {
  const { shell, command, profile, env, folder } = request;
  const name = basename(shell);
  const known = name === 'fish' || POSIX_SHELLS.test(name);
  const login = profile === 'user' && known;
  const carried = login ? carriers(env, name === 'fish') : {};
  const flags = login ? ['-l'] : (CLEAN_FLAGS.get(name) ?? []);
  if (command !== undefined) {
    const start = commandStart(command, name, folder);
    // On the command's own line, so that the line numbers in its errors are right.
    const script = `${login ? `${RESTORE}; ` : ''}${start.args.join('')}`;
    return { ...start, args: [...flags, '-c', script], env: { ...start.env, ...carried } };
  }
  if (!login) return { args: known ? [...flags, '-i'] : [], env: {}, files: {} };
  const start = interactiveLogin(name, request);
  return { ...start, env: { ...start.env, ...carried } };
}
