// The files in a session's `shell` directory, through which commands reach its shell.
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

const SHOWN_LINES = 8;
const SHOWN_LENGTH = 512;

/** Each is saved after an `=`, or as nothing if it was unset. One that the command has set stays. */
const PAGERS_OFF = PAGERS.map(
  (name) => `__holdfast_${name}=\${${name}+"=$${name}"}; \\builtin export ${name}=cat`,
).join('; ');
const PAGERS_BACK = PAGERS.map(
  (name) =>
    `case \${${name}-}:\${__holdfast_${name}-x} in cat:) \\builtin unset ${name} ;; ` +
    `cat:=*) ${name}=\${__holdfast_${name}#=} ;; esac`,
).join('; ');

/** What a session's hooks are made for. */
export interface HookSetup {
  /** The shell's directory, as the shell sees it. */
  directory: string;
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

export function stdinPipe(commandId: string): string {
  return `${commandId}.stdin`;
}

/** Their comments are left out, since an interactive shell may not allow any. */
export function hooksText(kind: ShellKind, { directory, key, keepEnvironment }: HookSetup): string {
  const { hooksFile, quote }: Dialect = DIALECTS[kind];
  const script =
    scripts.get(kind) ??
    readFileSync(shippedFile(`hooks/${hooksFile}`), 'utf8').replace(/^ *(?:#.*)?\n/gm, '');
  scripts.set(kind, script);
  const values: Record<string, string> = {
    ...{ PAGERS_OFF, PAGERS_BACK, NO_PAGERS },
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
  return script.replace(/@([A-Z_]+)@/g, (_, name: string) => values[name] ?? '');
}

/** The start of a command, dimmed, on lines of its own. */
function shownFormat(command: string): string {
  const text = command.trim();
  const head = [...text.slice(0, 2 * SHOWN_LENGTH)].slice(0, SHOWN_LENGTH).join('');
  const shown = head.split('\n', SHOWN_LINES).join('\n');
  const plain = shown.replace(/[^\P{Cc}\n]/gu, ' ') + (shown.length < text.length ? ' …' : '');
  return printfFormat(`\x1b[2m${plain}\x1b[22m\n`);
}

export class ShellFiles {
  /** The hooks are written afresh once after a restart, so that they fit this version's wrapper. */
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
   * Returns what to type. `reach` is what the shell's last prompt showed: that its editor has the
   * hooks' keys, that it has the hooks, or neither, so that it must be told the wrapper's path.
   */
  prepare(
    kind: ShellKind,
    text: string,
    { commandId, stdin, cwd, subshell }: CommandOptions,
    reach: 'keys' | 'hooks' | 'none',
  ): string {
    const { directory, setup } = this;
    const { quote, assign, wrapper, trigger, keys }: Dialect = DIALECTS[kind];
    const seen = (name: string): string => quote(`${setup.directory}/${name}`);
    // Hooks from before the state directory was moved would look for the wrapper in its old place.
    if (!this.#hooksFor && readIfPresent(`${directory}/hooks`)?.includes(seen('wrapper')) === false)
      reach = 'none';
    const load = this.#hooksFor !== kind || reach === 'none';
    if (this.#hooksFor !== kind) {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      writeAtomically(`${directory}/hooks`, hooksText(kind, setup));
      this.#hooksFor = kind;
    }
    // Writing over a file would have the file system flush it, and change it under a reader.
    this.removeWrapper();
    const wrapped = wrapper({
      ...{ commandId, subshell, load, hooks: seen('hooks'), command: seen(commandId) },
      shown: shownFormat(text),
      setsErrorTrap: text.includes('trap') && /\bERR\b/.test(text),
      stdin: stdin && (stdin === 'null' ? '/dev/null' : seen(stdinPipe(commandId))),
      relaysStdin: stdin === 'pipe' && !platform.reportsFifoEnd,
      cwd: cwd && directoryWord(cwd, quote),
    });
    writeFileSync(`${directory}/${commandId}`, text, { mode: 0o600 });
    this.#mayHaveWrapper = true;
    writeFileSync(`${directory}/wrapper`, wrapped, { mode: 0o600 });
    if (reach === 'keys' && keys) return keys.run;
    return ` ${reach === 'none' ? `${assign('__holdfast', seen('wrapper'))}; ` : ''}${trigger}\n`;
  }

  /** A trigger that is read after this, or recalled from the history, runs nothing. */
  removeWrapper(): void {
    if (this.#mayHaveWrapper) removeIfPresent(`${this.directory}/wrapper`);
    this.#mayHaveWrapper = false;
  }

  /** Nor does a wrapper that the shell has read already. */
  removeCommand(commandId: string): void {
    removeIfPresent(`${this.directory}/${commandId}`);
  }
}
