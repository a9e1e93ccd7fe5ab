// The files in a session's `shell` directory, through which commands reach its shell: the hooks,
// the wrapper and the command's text.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { readIfPresent, removeIfPresent, writeAtomically } from '../../system/files.js';
import { shippedFile } from '../../system/installation.js';
import { platform } from '../../system/platform/index.js';
import {
  DIALECTS,
  directoryWord,
  NO_PAGERS,
  PAGERS,
  type Dialect,
  type ShellKind,
} from './dialects.js';
import { ENVIRONMENT_PIPE, reportEnvironment } from './environment-report.js';
import { printfFormat } from './quoting.js';
import { stdinPipeName } from './stdin-pipe.js';

const SHOWN_LINES = 8;
const SHOWN_LENGTH = 512;

/**
 * Each pager is saved with a leading `=`, or as empty if it was unset. A pager that the command
 * sets is kept.
 */
const PAGERS_OFF = PAGERS.map(
  (name) => `__holdfast_${name}=\${${name}+"=$${name}"}; \\builtin export ${name}=cat`,
).join('; ');
const PAGERS_BACK = PAGERS.map(
  (name) =>
    `case \${${name}-}:\${__holdfast_${name}-x} in cat:) \\builtin unset ${name} ;; ` +
    `cat:=*) ${name}=\${__holdfast_${name}#=} ;; esac`,
).join('; ');

/** The values that are filled into a session's hooks. */
export interface HookSetup {
  /** The session's shell directory, as the shell sees it. */
  directory: string;
  /** Included in every mark, to tell it from a mark that a program prints. */
  key: string;
  keepEnvironment?: boolean;
}

export interface CommandOptions {
  commandId: string;
  stdin?: 'null' | 'pipe';
  cwd?: string;
  subshell: boolean;
}

const scripts = new Map<ShellKind, string>();

/**
 * Returns the hooks with their placeholders filled in. Comments are removed, because an interactive
 * shell may not allow them.
 */
export function hooksText(kind: ShellKind, { directory, key, keepEnvironment }: HookSetup): string {
  const { hooksFile, quote }: Dialect = DIALECTS[kind];
  const script =
    scripts.get(kind) ??
    readFileSync(shippedFile(`hooks/${hooksFile}`), 'utf8').replace(/^ *(?:#.*)?\n/gm, '');
  scripts.set(kind, script);
  const values: Record<string, string> = {
    PAGERS_OFF,
    PAGERS_BACK,
    NO_PAGERS,
    PAGERS: PAGERS.join(' '),
    PAGERS_SET: PAGERS.map((name) => `\${${name}+x}`).join(''),
    PAGERS_ARE_CAT: `${PAGERS.map((name) => `$${name}`).join(':')} == ${PAGERS.map(() => 'cat').join(':')}`,
    KEY: key,
    KEEPS_ENVIRONMENT: keepEnvironment ? '\\:' : '! \\:',
    REPORT_ENVIRONMENT: keepEnvironment
      ? reportEnvironment(kind, quote(`${directory}/${ENVIRONMENT_PIPE}`))
      : '',
    WRAPPER: quote(`${directory}/wrapper`),
    SCRATCH: quote(`${directory}/scratch`),
  };
  return script.replace(/@([A-Z_]+)@/g, (_, name: string) => {
    const value = values[name];
    if (value === undefined) throw new Error(`${hooksFile} has an unknown placeholder @${name}@`);
    return value;
  });
}

/** A `printf` format that shows the start of a command, dimmed, on lines of its own. */
function shownFormat(command: string): string {
  const text = command.trim();
  const head = [...text.slice(0, 2 * SHOWN_LENGTH)].slice(0, SHOWN_LENGTH).join('');
  const shown = head.split('\n', SHOWN_LINES).join('\n');
  const plain = shown.replace(/[^\P{Cc}\n]/gu, ' ') + (shown.length < text.length ? ' …' : '');
  return printfFormat(`\x1b[2m${plain}\x1b[22m\n`);
}

export class ShellFiles {
  /** Not stored, so the hooks are rewritten after a restart and match this release's wrapper. */
  #hooksFor?: ShellKind;
  #mayHaveWrapper = true;

  constructor(
    private readonly directory: string,
    private readonly setup: HookSetup,
  ) {}

  /** The kind of shell that the last command was prepared for. */
  get kind(): ShellKind | undefined {
    return this.#hooksFor;
  }

  /**
   * Writes the command's files, and returns the trigger to type. `support` is what the last prompt
   * showed:
   * - `keys`: the line editor has the hooks' key bindings.
   * - `hooks`: the hooks are loaded, so the shell knows the wrapper's path.
   * - `none`: the trigger must include that path.
   */
  prepare(
    kind: ShellKind,
    text: string,
    { commandId, stdin, cwd, subshell }: CommandOptions,
    support: 'keys' | 'hooks' | 'none',
  ): string {
    const { directory, setup } = this;
    const { quote, assign, wrapper, trigger, keys }: Dialect = DIALECTS[kind];
    const shellPath = (name: string): string => quote(`${setup.directory}/${name}`);
    // Hooks that were loaded before the state directory moved would look for the wrapper at its old
    // path.
    if (
      !this.#hooksFor &&
      readIfPresent(`${directory}/hooks`)?.includes(shellPath('wrapper')) === false
    )
      support = 'none';
    const load = this.#hooksFor !== kind || support === 'none';
    if (this.#hooksFor !== kind) {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      writeAtomically(`${directory}/hooks`, hooksText(kind, setup));
      this.#hooksFor = kind;
    }
    // Overwriting the file would make the file system flush it, and could change it under a reader.
    this.removeWrapper();
    const wrapped = wrapper({
      commandId,
      subshell,
      load,
      hooks: shellPath('hooks'),
      command: shellPath(commandId),
      shown: shownFormat(text),
      setsErrorTrap: text.includes('trap') && /\bERR\b/.test(text),
      stdin: stdin && (stdin === 'null' ? '/dev/null' : shellPath(stdinPipeName(commandId))),
      relaysStdin: stdin === 'pipe' && !platform.reportsFifoEnd,
      cwd: cwd && directoryWord(cwd, quote),
    });
    writeFileSync(`${directory}/${commandId}`, text, { mode: 0o600 });
    this.#mayHaveWrapper = true;
    writeFileSync(`${directory}/wrapper`, wrapped, { mode: 0o600 });
    if (support === 'keys' && keys) return keys.run;
    return ` ${support === 'none' ? `${assign('__holdfast', shellPath('wrapper'))}; ` : ''}${trigger}\n`;
  }

  /** After this, a trigger that is read late or recalled from the history runs nothing. */
  removeWrapper(): void {
    if (this.#mayHaveWrapper) removeIfPresent(`${this.directory}/wrapper`);
    this.#mayHaveWrapper = false;
  }

  /** After this, a wrapper that the shell has already read runs nothing. */
  removeCommand(commandId: string): void {
    removeIfPresent(`${this.directory}/${commandId}`);
  }
}
