// Restores, after a shell's login files have run, what must take precedence over them: the explicit
// environment variables, and the virtual environment that was active in the caller.

type Environment = Record<string, string>;

/** Variables that a shell manages itself, and does not allow to be set. */
const SHELL_MANAGED =
  /^(?:_|PWD|OLDPWD|SHLVL|E?UID|E?GID|PPID|USERNAME|BASHOPTS|SHELLOPTS|status)$/;

/** Each variable is also passed under this prefix, which no login file touches. */
const COPY_PREFIX = 'HOLDFAST_ENV_';

/**
 * For each kind of virtual environment: the variable that names its directory, and its other
 * variables.
 */
const VIRTUAL_ENVIRONMENTS = {
  VIRTUAL_ENV: ['VIRTUAL_ENV_PROMPT'],
  CONDA_PREFIX: ['CONDA_DEFAULT_ENV'],
};

export const RESTORE = 'eval "$HOLDFAST_RESTORE"';

/**
 * Reads /etc/profile. On many systems that replaces PATH, but the user's files expect to extend the
 * caller's. So the caller's PATH is reinserted, after what /etc/profile.d adds and before the
 * system directories.
 */
export const SYSTEM_PROFILE = `__holdfast_given=\${PATH-}
[ -r /etc/profile ] && command . /etc/profile
case :\${PATH-}: in *:"$__holdfast_given":*) ;; *)
  __holdfast_rest=\${PATH-}: PATH=
  while [ "$__holdfast_rest" ]; do
    case \${__holdfast_rest%%:*} in /usr/local/bin | /usr/local/sbin | /usr/bin | /usr/sbin | /bin | /sbin) break ;; esac
    PATH=$PATH\${__holdfast_rest%%:*}: __holdfast_rest=\${__holdfast_rest#*:}
  done
  PATH=$PATH$__holdfast_given
  while [ "$__holdfast_rest" ]; do
    case :$PATH: in *:"\${__holdfast_rest%%:*}":*) ;; *) PATH=$PATH:\${__holdfast_rest%%:*} ;; esac
    __holdfast_rest=\${__holdfast_rest#*:}
  done
esac
unset __holdfast_given __holdfast_rest
`;

/**
 * The active virtual environments' variables, and their `bin` directories in the order of the
 * caller's PATH.
 */
function activeVirtualEnvironments(callerEnv: Environment): {
  env: Environment;
  binDirectories: string[];
} {
  const path = callerEnv.PATH?.split(':') ?? [];
  const active = Object.entries(VIRTUAL_ENVIRONMENTS).filter(
    ([name]) => callerEnv[name] && path.includes(`${callerEnv[name]}/bin`),
  );
  const names = active.flatMap(([name, others]) => [name, ...others]);
  const binDirectories = new Set(active.map(([name]) => `${callerEnv[name]}/bin`));
  return {
    env: Object.fromEntries(Object.entries(callerEnv).filter(([name]) => names.includes(name))),
    binDirectories: [...new Set(path.filter((directory) => binDirectories.has(directory)))],
  };
}

/** Returns a script that unsets every exported variable but these, Holdfast's and the shell's own. */
function unsetAllExcept(names: string[], fish: boolean): string {
  const kept = [...names, 'HOLDFAST_.*', SHELL_MANAGED.source].join('|');
  const others = `/usr/bin/env PATH="$PATH:/usr/bin:/bin" awk 'BEGIN { for (n in ENVIRON) if (n ~ /^[A-Za-z_][A-Za-z0-9_]*$/ && n !~ /^(${kept.replace('^(?:', '(').replace(')$', ')')})$/) print "${fish ? 'set -eg' : 'unset'}", n, ";" }'`;
  return fish ? `eval (${others}); ` : `eval "$(${others})"; `;
}

/**
 * Returns the variables to start the shell with: the prefixed copies, and the script that `RESTORE`
 * runs. With `only`, that script also unsets every variable that is not listed or restored.
 */
export function restoreVariables(
  callerEnv: Environment,
  explicit: Environment,
  fish: boolean,
  only?: string[],
): Environment {
  const active = activeVirtualEnvironments(explicit.PATH === undefined ? callerEnv : {});
  const env = { ...active.env, ...explicit };
  const names = Object.keys(env).filter(
    (name) => /^[A-Za-z_]\w*$/.test(name) && !SHELL_MANAGED.test(name),
  );
  const unset = fish ? 'set -e' : 'unset';
  const restore = (name: string): string =>
    `${fish ? `set -gx ${name} ` : `export ${name}=`}"$${COPY_PREFIX}${name}"; ${unset} ${COPY_PREFIX}${name}; `;
  const copies = Object.fromEntries(names.map((name) => [COPY_PREFIX + name, env[name] ?? '']));
  const steps = names.map((name) => restore(name));
  if (only) steps.push(unsetAllExcept([...only, ...names], fish));
  if (active.binDirectories.length > 0) {
    copies[`${COPY_PREFIX}PATH`] = active.binDirectories.join(':');
    const putFirst = fish
      ? `test (string sub -l (string length "$${COPY_PREFIX}PATH:") -- "$PATH") = "$${COPY_PREFIX}PATH:"; or set -gx PATH "$${COPY_PREFIX}PATH:$PATH"`
      : `case $PATH in "$${COPY_PREFIX}PATH":*) ;; *) export PATH="$${COPY_PREFIX}PATH:$PATH" ;; esac`;
    steps.push(`${putFirst}; ${unset} ${COPY_PREFIX}PATH; `);
  }
  return { ...copies, HOLDFAST_RESTORE: `${steps.join('')}${unset} HOLDFAST_RESTORE` };
}
