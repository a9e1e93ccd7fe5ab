// How an exec's command is run in each kind of shell.
//
// The command's text is written to a file. A short trigger is then typed, which runs a wrapper
// around that file. The wrapper reinstalls the hooks afterwards, because a command can remove them.
// It is one line with stderr discarded, so that no kind of shell tracing shows it in the output.
import { basename } from 'node:path';
import { fishQuote, posixQuote } from './quoting.js';

interface WrapperOptions {
  commandId: string;
  /** The quoted paths of the hooks file and of the file with the command's text. */
  hooks: string;
  command: string;
  /** A `printf` format that shows the command to anyone who is watching the terminal. */
  shown: string;
  /** Load the hooks first, because they may be missing or from an older release. */
  load: boolean;
  /** The quoted paths of the command's stdin, if that is not the terminal, and of its directory. */
  stdin?: string;
  cwd?: string;
  /**
   * `stdin` is a named pipe whose end an event loop would miss, so `cat` relays it through a plain
   * pipe.
   */
  relaysStdin?: boolean;
  /** The command's text seems to set an ERR trap. */
  setsErrorTrap: boolean;
  subshell: boolean;
}

export interface Dialect {
  /** The file's name in `hooks/`. */
  hooksFile: string;
  quote(text: string): string;
  assign(name: string, quoted: string): string;
  /**
   * Runs the file named by `$__holdfast` at the shell's top level, so that its declarations
   * persist.
   */
  trigger: string;
  wrapper(invocation: WrapperOptions): string;
  /** Returns the command that loads the hooks file. */
  load(quoted: string): string;
  /**
   * The keys that the hooks bind in the line editor: to report the line's content, and to run the
   * trigger.
   */
  keys?: { ask: string; run: string };
}

/** These are set to `cat` only during an exec, so that a person at the same shell keeps their pager. */
export const PAGERS = ['', 'GIT_', 'MAN', 'SYSTEMD_', 'GH_', 'AWS_', 'BAT_', 'PSQL_'].map(
  (prefix) => `${prefix}PAGER`,
);

/** Assignments to put before a command, for a shell with no hook that could restore the pagers. */
export const NO_PAGERS = PAGERS.map((name) => `${name}=cat`).join(' ');

/**
 * Each is bound with and without its leading Ctrl-^, which a half-typed sequence such as Esc
 * swallows.
 */
const CSI_KEYS = { ask: '\x1e\x1b[9731~', run: '\x1e\x1b[9732~' };

const RELAY = '/bin/cat 2>/dev/null';

function posixCall(run: string, { stdin, relaysStdin, cwd, subshell }: WrapperOptions): string {
  // The shell opens the pipe itself, so that `cat` is never left waiting for a writer.
  const withStdin = relaysStdin
    ? `{ ${run} < <(${RELAY} <&9) 9<&-; } 9<${stdin}`
    : `${run}${stdin ? ` <${stdin}` : ''}`;
  const call = `${cwd ? `__holdfast_enter ${cwd} && ` : ''}${withStdin}`;
  return subshell ? `( ${call} )` : call;
}

/** Hides the calls from tracing. The final `&& :` keeps a failure from firing errexit or an ERR trap. */
const quietly = (calls: string): string => `{ ${calls} && \\:; } 2>/dev/null`;

/** The hook calls that go before and after the command. */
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

/**
 * The wrapper for bash and sh. It preserves `$?` and the user's options across the hooks, in both
 * directions.
 */
function bourneWrapper(
  run: string,
  options: WrapperOptions,
  { first = '', flags = '', afterRun = '' } = {},
): string {
  const { begin, end } = posixHooks(options, source);
  const before = quietly(
    `__holdfast_status=$? __holdfast_flags=$-; \\set +aeuvx; ${first}${begin} ${flags}`,
  );
  const after = quietly(`__holdfast_status=$?; \\set +aeuvx; ${afterRun}${end}; __holdfast_leave`);
  return `${before}; ${posixCall(run, options)}; ${after}\n`;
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
    wrapper: (options) =>
      bourneWrapper(source(options.command), options, {
        // Without -E, the hooks would not see the user's ERR trap.
        first: '\\set -E; ',
        // With -E, their trap also fires in functions. A command that sets its own ERR trap must
        // not get that.
        flags: options.setsErrorTrap ? '' : 'E',
        // After an unclosed `$(`, bash 5.2 corrupts its heap unless another syntax error resets its
        // parser.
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
    wrapper(options) {
      const { begin, end } = posixHooks(options, loadInZsh);
      const noExit = '\\builtin unsetopt errexit errreturn';
      const before = quietly(
        `__holdfast_status=$?; ${begin} && \\:; ${noExit}; __holdfast_return $__holdfast_status`,
      );
      const call = posixCall(`\\eval " $(<${options.command})"`, options);
      // A function can't turn tracing off. The prompt hook turns the user's errexit back on.
      const restoreOptions = `\\eval "\${__holdfast_options-}"; ${noExit}`;
      // A job that was just suspended would be missed here, so the prompt hook reports it.
      const unlessStopped = `case $__holdfast_status in 14[5-9]|150) ;; *) ${end} ;; esac`;
      const after = quietly(`__holdfast_status=$?; ${restoreOptions}; ${unlessStopped}`);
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
      // fish has no subshells, so a child fish is used instead.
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
    // With `command`, a syntax error sets the exit code instead of aborting the wrapper.
    trigger: '\\command . "$__holdfast"',
    wrapper(options) {
      // macOS's sh is bash 3.2, which crashes if the last builtin that runs under `command` is `exec`.
      const guarded = posixQuote(`${source(options.command)}; __holdfast_return $?`);
      const run =
        `case \${BASH_VERSION-} in 3.*) ${NO_PAGERS} \\command eval ${guarded} ;; ` +
        `*) ${NO_PAGERS} \\command . ${options.command} ;; esac`;
      // sh has no process substitution, so it could only relay stdin in a subshell.
      return bourneWrapper(run, { ...options, relaysStdin: false });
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

/**
 * Returns the kind of shell that a command line runs, if it is interactive: it has no `-c` and no
 * script.
 */
export function interactiveKindOf([program = '', ...args]: string[]): ShellKind | undefined {
  const takesValue = /^(?:--rcfile|--init-file|--init-command|-C|[-+][oO])$/;
  const isOption = (arg: string, at: number): boolean =>
    takesValue.test(args[at - 1] ?? '') || (/^[-+]/.test(arg) && !/^-[a-z]*c|^--command/.test(arg));
  return args.every(isOption) ? shellKindOf(program) : undefined;
}

/** Quotes a directory for `cd`, so that `~` is the home directory and `CDPATH` is ignored. */
export function directoryWord(path: string, quote: Dialect['quote']): string {
  if (/^~(?:\/|$)/.test(path)) return `"$HOME"${quote(path.slice(1))}`;
  return quote(path.startsWith('/') ? path : `./${path}`);
}
