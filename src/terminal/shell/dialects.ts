// How a command is run in each kind of shell.
//
// Its text goes in a file, and a short trigger is entered that runs a wrapper around that file. The
// wrapper puts the hooks back after the command, since a command can remove them. It is one line,
// with its errors turned off, so that no kind of tracing shows it in the output.
import { basename } from 'node:path';
import { fishQuote, posixQuote } from './quoting.js';

export interface WrapperOptions {
  commandId: string;
  /** The quoted paths of the hooks and of the command's text. */
  hooks: string;
  command: string;
  /** A `printf` format that shows the command to whoever watches. */
  shown: string;
  /** The hooks may be missing, or an older version's. */
  load: boolean;
  /** The quoted paths of its input, if that is not the terminal, and of its directory. */
  stdin?: string;
  cwd?: string;
  /** `stdin` is a named pipe whose end an event loop would miss, so `cat` passes it on through a plain one. */
  relaysStdin?: boolean;
  setsErrorTrap: boolean;
  subshell: boolean;
}

export interface Dialect {
  /** In `hooks/`. */
  hooksFile: string;
  quote(text: string): string;
  assign(name: string, quoted: string): string;
  /** Runs the file in `$__holdfast` at the shell's top level, where what it declares lasts. */
  trigger: string;
  wrapper(invocation: WrapperOptions): string;
  /** Reads the file of hooks. */
  load(quoted: string): string;
  /** What the hooks bind in the line editor: to mark what its line holds, and to enter the trigger. */
  keys?: { ask: string; run: string };
}

/** These are `cat` for the command alone, so that a person at the same shell keeps their pager. */
export const PAGERS = ['', 'GIT_', 'MAN', 'SYSTEMD_', 'GH_', 'AWS_', 'BAT_', 'PSQL_'].map(
  (prefix) => `${prefix}PAGER`,
);

/** For a shell with no hook that could set them back. */
export const NO_PAGERS = PAGERS.map((name) => `${name}=cat`).join(' ');

/** Each is bound with and without its Ctrl-^, which a half-typed sequence such as a lone Esc takes. */
const CSI_KEYS = { ask: '\x1e\x1b[9731~', run: '\x1e\x1b[9732~' };

const RELAY = '/bin/cat 2>/dev/null';

function posixCall(run: string, { stdin, relaysStdin, cwd, subshell }: WrapperOptions): string {
  // The shell opens the pipe itself, so that `cat` is never left waiting for a writer.
  const fed = relaysStdin
    ? `{ ${run} < <(${RELAY} <&9) 9<&-; } 9<${stdin}`
    : `${run}${stdin ? ` <${stdin}` : ''}`;
  const call = `${cwd ? `__holdfast_enter ${cwd} && ` : ''}${fed}`;
  return subshell ? `( ${call} )` : call;
}

const quietly = (calls: string): string => `{ ${calls} && \\:; } 2>/dev/null`;

/** The calls around the command. */
function posixHooks(
  { commandId, hooks, shown, load: mustLoad }: WrapperOptions,
  load: Dialect['load'],
): { begin: string; end: string } {
  const end = `__holdfast_end ${commandId}`;
  return {
    begin: `${mustLoad ? `${load(hooks)}; ` : ''}__holdfast_begin ${commandId} '${shown}'`,
    end: `${end} && __holdfast_arm || { ${load(hooks)}; ${end}; }`,
  };
}

const source = (quoted: string): string => `\\. ${quoted}`;

/** `$?` and the user's options are carried over the hooks, into the command and out of it. */
function bourneWrapper(
  run: string,
  given: WrapperOptions,
  { first = '', flags = '', afterRun = '' } = {},
): string {
  const { begin, end } = posixHooks(given, source);
  const before = quietly(
    `__holdfast_status=$? __holdfast_flags=$-; \\set +aeuvx; ${first}${begin} ${flags}`,
  );
  const after = quietly(`__holdfast_status=$?; \\set +aeuvx; ${afterRun}${end}; __holdfast_leave`);
  return `${before}; ${posixCall(run, given)}; ${after}\n`;
}

/** Aliases and options change how zsh parses a file. */
const loadInZsh = (quoted: string): string =>
  `() { \\builtin emulate '-L' zsh +o aliases +o allexport; \\. ${quoted}; }`;

const posix = {
  quote: posixQuote,
  assign: (name: string, quoted: string) => `${name}=${quoted}`,
  load: source,
};

export const DIALECTS = {
  bash: {
    ...posix,
    hooksFile: 'bash.sh',
    trigger: '\\. "$__holdfast"',
    keys: CSI_KEYS,
    wrapper: (given) =>
      bourneWrapper(source(given.command), given, {
        // Without -E, the hooks would not see the user's ERR trap.
        first: '\\set -E; ',
        // With it, theirs is taken in functions too. A command with a trap of its own replaces that.
        flags: given.setsErrorTrap ? '' : 'E',
        // After an unclosed `$(`, bash 5.2 corrupts its heap unless another syntax error resets its parser.
        afterRun: `((__holdfast_status != 2)) || \\eval \\) || \\:; \\set -E; `,
      }),
  },
  zsh: {
    ...posix,
    hooksFile: 'zsh.sh',
    load: loadInZsh,
    // A sourced file has no job control.
    trigger: '\\eval "$(<"$__holdfast")"',
    keys: CSI_KEYS,
    wrapper(given) {
      const { begin, end } = posixHooks(given, loadInZsh);
      const noExit = '\\builtin unsetopt errexit errreturn';
      const before = quietly(
        `__holdfast_status=$?; ${begin} && \\:; ${noExit}; __holdfast_return $__holdfast_status`,
      );
      const call = posixCall(`\\eval " $(<${given.command})"`, given);
      // A function can't turn tracing off, and the prompt's hook turns the user's errexit back on.
      const options = `\\eval "\${__holdfast_options-}"; ${noExit}`;
      // A job that was just suspended would be forgotten here, so the prompt's hook reports it.
      const unlessStopped = `case $__holdfast_status in 14[5-9]|150) ;; *) ${end} ;; esac`;
      const after = quietly(`__holdfast_status=$?; ${options}; ${unlessStopped}`);
      return `${before}; { ${call}; } always { ${after}; }\n`;
    },
  },
  fish: {
    hooksFile: 'fish.fish',
    quote: fishQuote,
    assign: (name, quoted) => `set -g ${name} ${quoted}`,
    load: (quoted) => `source ${quoted}`,
    // A sourced file hangs on Ctrl-Z.
    trigger: 'eval (string collect <$__holdfast)',
    // fish 4 drops an escape sequence that it does not know.
    keys: { ask: '\x1e\x1e9731', run: '\x1e\x1e9732' },
    wrapper({ commandId, hooks, command, shown, load, stdin, cwd, subshell }) {
      // fish has no subshells, so another fish stands in.
      const run = subshell ? `$__holdfast_fish ${command}` : 'eval $__holdfast_text';
      return [
        `${load ? `source ${hooks}; ` : ''}set -l __holdfast_fish (status fish-path)`,
        `read -lz __holdfast_text <${command}; __holdfast_begin ${commandId} '${shown}' "$__holdfast_text"`,
        `${cwd ? `__holdfast_enter ${cwd}; and ` : ''}${NO_PAGERS} ${run}${stdin ? ` <${stdin}` : ''}`,
        `set -g __holdfast_status $status; source ${hooks}; set -g __holdfast_ended`,
        `__holdfast_end ${commandId}; __holdfast_return $__holdfast_status\n`,
      ].join('; ');
    },
  },
  sh: {
    ...posix,
    hooksFile: 'sh.sh',
    // With `command`, a syntax error is a status.
    trigger: '\\command . "$__holdfast"',
    wrapper(given) {
      // macOS's sh is bash 3.2, which crashes if the last builtin that runs under `command` is `exec`.
      const guarded = posixQuote(`${source(given.command)}; __holdfast_return $?`);
      const run =
        `case \${BASH_VERSION-} in 3.*) ${NO_PAGERS} \\command eval ${guarded} ;; ` +
        `*) ${NO_PAGERS} \\command . ${given.command} ;; esac`;
      // It has no way to read a plain pipe but in a subshell.
      return bourneWrapper(run, { ...given, relaysStdin: false });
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

/** A directory as a word for `cd`: `~` is the home directory, and `CDPATH` plays no part. */
export function directoryWord(path: string, quote: Dialect['quote']): string {
  if (/^~(?:\/|$)/.test(path)) return `"$HOME"${quote(path.slice(1))}`;
  return quote(path.startsWith('/') ? path : `./${path}`);
}
