// How each shell is started so that its login files are read, the caller's `env` still wins, and
// the hooks are loaded last.
import { DIALECTS, shellKindOf, type ShellKind } from './dialects.js';
import { hooksText } from './shell-files.js';

interface ShellStart {
  args: string[];
  env: Record<string, string>;
  /** To be written in the shell's folder, by name. None holds a variable's value. */
  files: Record<string, string>;
}

interface ShellRequest {
  shell: string;
  command?: string;
  profile: 'user' | 'clean';
  env: Record<string, string>;
  folder: string;
  /** For the marks of an interactive shell in a terminal. Without it there are no hooks. */
  key?: string;
}

/** Linux takes at most 128 KiB in one argument. A longer command is read from a file. */
const MAX_INLINE_COMMAND_BYTES = 100_000;

/** Variables that a shell owns, and refuses to have set. */
const SHELLS_OWN = /^(?:_|PWD|OLDPWD|SHLVL|E?UID|E?GID|PPID|USERNAME|BASHOPTS|SHELLOPTS|status)$/;

/** A copy of each variable passes under this prefix, which no login file touches. */
const COPY = 'HOLDFAST_ENV_';

const CLEAN_FLAGS: Record<ShellKind, string[]> = {
  bash: ['--noprofile', '--norc'],
  zsh: ['-f'],
  fish: ['--no-config'],
  sh: [],
};

const RESTORE = 'eval "$HOLDFAST_RESTORE"';

const BASH_RC = `[ -r /etc/profile ] && . /etc/profile
for __holdfast_file in ~/.bash_profile ~/.bash_login ~/.profile ~/.bashrc; do
  [ -r "$__holdfast_file" ] && break
done
[ -r "$__holdfast_file" ] && . "$__holdfast_file"
unset __holdfast_file
${RESTORE}
`;

/** With `command`, an error in one of the user's files does not end this one. */
const SH_RC = `unset ENV
[ -r /etc/profile ] && command . /etc/profile
[ -r "$HOME/.profile" ] && command . "$HOME/.profile"
[ -r "\${ENV-}" ] && command . "$ENV"
${RESTORE}
`;

const OWN_ZDOTDIR = `if [[ -n $HOLDFAST_ZDOTDIR ]]; then ZDOTDIR=$HOLDFAST_ZDOTDIR; else unset ZDOTDIR; fi
unset HOLDFAST_ZDOTDIR
`;

/** Restores the variables before the first prompt, once the user's files have all been read. */
function zshLogin(last: string): string {
  return `[[ -r \${ZDOTDIR-$HOME}/.zshenv ]] && source \${ZDOTDIR-$HOME}/.zshenv
__holdfast_start() {
  ${RESTORE}
  precmd_functions=(\${precmd_functions:#__holdfast_start})
  unfunction __holdfast_start
  ${last}
}
precmd_functions+=(__holdfast_start)
`;
}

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

function interactiveStart(kind: ShellKind, request: ShellRequest): ShellStart {
  const { env, folder, key } = request;
  const login = request.profile === 'user';
  if (!login && !key) return { args: [...CLEAN_FLAGS[kind], '-i'], env: {}, files: {} };
  const rc = `${folder}/shellrc`;
  const hooks: ShellStart['files'] = key ? { hooks: hooksText(kind, folder, key) } : {};
  const source = kind === 'fish' ? 'source' : '\\.';
  const load = key ? `${source} ${DIALECTS[kind].quote(`${folder}/hooks`)}` : '';
  switch (kind) {
    case 'bash': {
      if (login)
        return {
          args: ['--rcfile', rc, '-i'],
          env: {},
          files: { ...hooks, shellrc: BASH_RC + load },
        };
      // With --rcfile, bash would read the system's own start-up file too.
      const PROMPT_COMMAND = `unset PROMPT_COMMAND; ${load}; __holdfast_prompt 2>/dev/null`;
      return { args: [...CLEAN_FLAGS.bash, '-i'], env: { PROMPT_COMMAND }, files: hooks };
    }
    case 'zsh': {
      const rest = login ? zshLogin(load && `${load}; __holdfast_precmd`) : `unsetopt rcs; ${load}`;
      return {
        args: login ? ['-l', '-i'] : ['-i'],
        env: { ZDOTDIR: folder, HOLDFAST_ZDOTDIR: env.ZDOTDIR ?? '' },
        files: { ...hooks, '.zshenv': OWN_ZDOTDIR + rest },
      };
    }
    case 'fish': {
      const args = login
        ? ['-l', '-i', '-C', `${RESTORE}; ${load}`]
        : [...CLEAN_FLAGS.fish, '-i', '-C', load];
      return { args, env: {}, files: hooks };
    }
    case 'sh':
      return {
        args: ['-i'],
        env: { ENV: rc },
        files: { ...hooks, shellrc: (login ? SH_RC : 'unset ENV\n') + load },
      };
  }
}

function commandStart(command: string, kind: ShellKind | undefined, folder: string): ShellStart {
  if (Buffer.byteLength(command) <= MAX_INLINE_COMMAND_BYTES) {
    return { args: [command], env: {}, files: {} };
  }
  const run = `${kind === 'fish' ? 'source' : '.'} "$HOLDFAST_COMMAND"`;
  return { args: [run], env: { HOLDFAST_COMMAND: `${folder}/command` }, files: { command } };
}

export function shellStart(request: ShellRequest): ShellStart {
  const { shell, command, profile, env, folder } = request;
  const kind = shellKindOf(shell);
  const login = profile === 'user' && kind !== undefined;
  const carried = login ? carriers(env, kind === 'fish') : {};
  if (command !== undefined) {
    const flags = login ? ['-l'] : kind ? CLEAN_FLAGS[kind] : [];
    const start = commandStart(command, kind, folder);
    // On the command's own line, so that the line numbers in its errors are right.
    const script = `${login ? `${RESTORE}; ` : ''}${start.args.join('')}`;
    return { ...start, args: [...flags, '-c', script], env: { ...start.env, ...carried } };
  }
  if (!kind) return { args: [], env: {}, files: {} };
  const start = interactiveStart(kind, request);
  return { ...start, env: { ...start.env, ...carried } };
}
