// Carries past a shell's login files what must win over them: the explicit variables, and the
// virtual environment that was active in the caller.

type Environment = Record<string, string>;

/** Variables that a shell owns, and refuses to have set. */
const SHELLS_OWN = /^(?:_|PWD|OLDPWD|SHLVL|E?UID|E?GID|PPID|USERNAME|BASHOPTS|SHELLOPTS|status)$/;

/** A copy of each variable passes under this prefix, which no login file touches. */
const COPY = 'HOLDFAST_ENV_';

/** For each kind of virtual environment, the variable that holds its directory, and the others of it. */
const VIRTUAL_ENVIRONMENTS = {
  VIRTUAL_ENV: ['VIRTUAL_ENV_PROMPT'],
  CONDA_PREFIX: ['CONDA_DEFAULT_ENV'],
};

export const RESTORE = 'eval "$HOLDFAST_RESTORE"';

/**
 * Many systems' /etc/profile replace PATH, and the user's files expect to add to the one that was
 * given. So that goes back in, before the system's directories and after what /etc/profile.d adds.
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

/** Their variables, and their directories of programs in the order of the caller's PATH. */
function activeIn(callerEnv: Environment): { env: Environment; programs: string[] } {
  const path = callerEnv.PATH?.split(':') ?? [];
  const active = Object.entries(VIRTUAL_ENVIRONMENTS).filter(
    ([name]) => callerEnv[name] && path.includes(`${callerEnv[name]}/bin`),
  );
  const names = active.flatMap(([name, others]) => [name, ...others]);
  const programs = new Set(active.map(([name]) => `${callerEnv[name]}/bin`));
  return {
    env: Object.fromEntries(Object.entries(callerEnv).filter(([name]) => names.includes(name))),
    programs: [...new Set(path.filter((directory) => programs.has(directory)))],
  };
}

function removeAllBut(names: string[], fish: boolean): string {
  const kept = [...names, 'HOLDFAST_.*', SHELLS_OWN.source].join('|');
  const others = `/usr/bin/env PATH="$PATH:/usr/bin:/bin" awk 'BEGIN { for (n in ENVIRON) if (n ~ /^[A-Za-z_][A-Za-z0-9_]*$/ && n !~ /^(${kept.replace('^(?:', '(').replace(')$', ')')})$/) print "${fish ? 'set -eg' : 'unset'}", n, ";" }'`;
  return fish ? `eval (${others}); ` : `eval "$(${others})"; `;
}

/** The variables that carry them, with the script that `RESTORE` runs. */
export function restoreVariables(
  callerEnv: Environment,
  explicit: Environment,
  fish: boolean,
  only?: string[],
): Environment {
  const active = activeIn(explicit.PATH === undefined ? callerEnv : {});
  const env = { ...active.env, ...explicit };
  const names = Object.keys(env).filter(
    (name) => /^[A-Za-z_]\w*$/.test(name) && !SHELLS_OWN.test(name),
  );
  const unset = fish ? 'set -e' : 'unset';
  const restore = (name: string): string =>
    `${fish ? `set -gx ${name} ` : `export ${name}=`}"$${COPY}${name}"; ${unset} ${COPY}${name}; `;
  const copies = Object.fromEntries(names.map((name) => [COPY + name, env[name] ?? '']));
  const steps = names.map((name) => restore(name));
  if (only) steps.push(removeAllBut([...only, ...names], fish));
  if (active.programs.length > 0) {
    copies[`${COPY}PATH`] = active.programs.join(':');
    const putFirst = fish
      ? `test (string sub -l (string length "$${COPY}PATH:") -- "$PATH") = "$${COPY}PATH:"; or set -gx PATH "$${COPY}PATH:$PATH"`
      : `case $PATH in "$${COPY}PATH":*) ;; *) export PATH="$${COPY}PATH:$PATH" ;; esac`;
    steps.push(`${putFirst}; ${unset} ${COPY}PATH; `);
  }
  return { ...copies, HOLDFAST_RESTORE: `${steps.join('')}${unset} HOLDFAST_RESTORE` };
}
