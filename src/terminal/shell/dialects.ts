// How a command is run in each kind of shell.
//
// Its text goes in a file, and a short trigger is typed that runs a wrapper around that file. The
// wrapper puts the hooks back after the command, since a command can remove them. It is one line,
// with its errors turned off, so that no kind of tracing shows it in the output.
import { basename } from 'node:path';
import { fishQuote, posixQuote } from './quoting.js';

export interface Invocation {
  commandId: string;
  /** The quoted paths of the hooks and of the command's text. */
  hooks: string;
  command: string;
  /** A `printf` format that shows the command to whoever watches. */
  shown: string;
  /** The hooks may be missing, or an older version's. */
  load: boolean;
  noInput: boolean;
  subshell: boolean;
}

export interface Dialect {
  /** In `hooks/`. */
  hooksFile: string;
  quote(text: string): string;
  assign(name: string, quoted: string): string;
  /** Runs the file in `$__holdfast` at the shell's top level, where what it declares lasts. */
  trigger: string;
  wrapper(invocation: Invocation): string;
  /** Keys that empty the line being edited. */
  wipe: string;
}

/** These are `cat` for the command alone, so that a person at the same shell keeps their pager. */
export const PAGERS = ['', 'GIT_', 'MAN', 'SYSTEMD_', 'GH_', 'AWS_', 'BAT_', 'PSQL_'].map(
  (prefix) => `${prefix}PAGER`,
);

/** For a shell with no hook that could set them back. */
export const NO_PAGERS = PAGERS.map((name) => `${name}=cat`).join(' ');

const KILL_LINE = '\x15';
const END_AND_KILL_LINE = `\x05${KILL_LINE}`;

export function posixCall(
  run: string,
  { noInput, subshell }: Pick<Invocation, 'noInput' | 'subshell'>,
): string {
  const call = `${run}${noInput ? ' </dev/null' : ''}`;
  return subshell ? `( ${call} )` : call;
}

/** The steps around the command. `$?` is carried over them, into the command and out of it. */
function posixSteps(
  { commandId, hooks, shown, load }: Invocation,
  first = '',
): [before: string, after: string] {
  const step = (calls: string): string =>
    `{ __holdfast_status=$?; \\set +eu; ${calls} && \\:; } 2>/dev/null`;
  const source = `\\. ${hooks}`;
  const end = `__holdfast_end ${commandId}`;
  return [
    step(`${first}${load ? `${source}; ` : ''}__holdfast_begin ${commandId} '${shown}'`),
    step(
      `${end} && __holdfast_arm || { ${source}; ${end}; }; __holdfast_return "$__holdfast_status"`,
    ),
  ];
}

const posix = {
  quote: posixQuote,
  assign: (name: string, quoted: string) => `${name}=${quoted}`,
  wipe: END_AND_KILL_LINE,
};

export const DIALECTS = {
  bash: {
    ...posix,
    hooksFile: 'bash.sh',
    trigger: '\\. "$__holdfast"',
    wrapper(given) {
      // With -E the ERR trap is taken in functions too.
      const [before, after] = posixSteps(given, '__holdfast_flags=$-; \\set -E; ');
      return `${before}; ${posixCall(`\\. ${given.command}`, given)}; ${after}\n`;
    },
  },
  zsh: {
    ...posix,
    hooksFile: 'zsh.sh',
    // A sourced file has no job control.
    trigger: '\\eval "$(<"$__holdfast")"',
    wrapper(given) {
      const [before, after] = posixSteps(given);
      const call = posixCall(`\\eval " $(<${given.command})"`, given);
      // A job that was just suspended would be forgotten here, so the prompt's hook reports it.
      const unlessStopped = `{ case $? in 14[5-9]|150) ;; *) ${after} ;; esac; } 2>/dev/null`;
      return `${before}; { ${call}; } always { ${unlessStopped}; }\n`;
    },
  },
  fish: {
    hooksFile: 'fish.fish',
    quote: fishQuote,
    assign: (name, quoted) => `set -g ${name} ${quoted}`,
    wipe: END_AND_KILL_LINE,
    // A sourced file hangs on Ctrl-Z.
    trigger: 'eval (string collect <$__holdfast)',
    wrapper({ commandId, hooks, command, shown, load, noInput, subshell }) {
      // fish has no subshells, so another fish stands in.
      const run = subshell ? `$__holdfast_fish ${command}` : 'eval $__holdfast_text';
      return [
        `${load ? `source ${hooks}; ` : ''}set -l __holdfast_fish (status fish-path)`,
        `read -lz __holdfast_text <${command}; __holdfast_begin ${commandId} '${shown}' "$__holdfast_text"`,
        `${NO_PAGERS} ${run}${noInput ? ' </dev/null' : ''}`,
        `set -g __holdfast_status $status; source ${hooks}; set -g __holdfast_ended`,
        `__holdfast_end ${commandId}; __holdfast_return $__holdfast_status\n`,
      ].join('; ');
    },
  },
  sh: {
    ...posix,
    hooksFile: 'sh.sh',
    wipe: KILL_LINE,
    // With `command`, a syntax error is a status.
    trigger: '\\command . "$__holdfast"',
    wrapper(given) {
      const [before, after] = posixSteps(given);
      return `${before}; ${posixCall(`${NO_PAGERS} \\command . ${given.command}`, given)}; ${after}\n`;
    },
  },
} satisfies Record<string, Dialect>;

export type ShellKind = keyof typeof DIALECTS;

/** A login shell's name begins with a dash. */
export function shellKindOf(program: string): ShellKind | undefined {
  const name = basename(program).replace(/^-/, '');
  if (name === 'bash' || name === 'zsh' || name === 'fish') return name;
  return /^(?:sh|dash|ash|ksh|mksh)$/.test(name) ? 'sh' : undefined;
}

/** The kind of shell that a command line runs, if it is one that reads its commands as they come. */
export function interactiveKindOf([program = '', ...args]: string[]): ShellKind | undefined {
  const takesValue = /^(?:--rcfile|--init-file|--init-command|-C|[-+][oO])$/;
  const isOption = (arg: string, at: number): boolean =>
    takesValue.test(args[at - 1] ?? '') || (/^[-+]/.test(arg) && !/^-[a-z]*c|^--command/.test(arg));
  return args.every(isOption) ? shellKindOf(program) : undefined;
}
