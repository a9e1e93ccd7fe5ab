// The files in a session's `shell` folder, through which commands reach its shell.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { removeIfPresent, writeAtomically } from '../../system/files.js';
import { shippedFile } from '../../system/installation.js';
import { DIALECTS, PAGERS, type Dialect, type Invocation, type ShellKind } from './dialects.js';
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

const scripts = new Map<ShellKind, string>();

export function shellFolder(sessionFolder: string): string {
  return `${sessionFolder}/shell`;
}

/** Their comments are left out, since an interactive shell may not allow any. */
export function hooksText(kind: ShellKind, folder: string, key: string): string {
  const { hooksFile, quote }: Dialect = DIALECTS[kind];
  const script =
    scripts.get(kind) ??
    readFileSync(shippedFile(`hooks/${hooksFile}`), 'utf8').replace(/^ *(?:#.*)?\n/gm, '');
  scripts.set(kind, script);
  const values: Record<string, string> = {
    ...{ PAGERS_OFF, PAGERS_BACK },
    KEY: key,
    WRAPPER: quote(`${folder}/wrapper`),
    SCRATCH: quote(`${folder}/scratch`),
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

  constructor(
    private readonly folder: string,
    private readonly key: string,
    /** Where the shell sees the folder. */
    private readonly seenAt = folder,
  ) {}

  /** Gives what to type. A shell that may have lost its hooks is told the wrapper's path. */
  prepare(
    kind: ShellKind,
    text: string,
    how: Pick<Invocation, 'commandId' | 'noInput' | 'subshell'> & { hooked: boolean },
  ): string {
    const { folder, seenAt } = this;
    const { quote, assign, wrapper, trigger }: Dialect = DIALECTS[kind];
    const load = this.#hooksFor !== kind || !how.hooked;
    if (this.#hooksFor !== kind) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeAtomically(`${folder}/hooks`, hooksText(kind, seenAt, this.key));
      this.#hooksFor = kind;
    }
    // Writing over a file would have the file system flush it, and change it under a reader.
    this.removeWrapper();
    const file = `${folder}/${how.commandId}`;
    const paths = { hooks: quote(`${seenAt}/hooks`), command: quote(`${seenAt}/${how.commandId}`) };
    const wrapped = wrapper({ ...how, ...paths, load, shown: shownFormat(text) });
    writeFileSync(file, text, { mode: 0o600 });
    writeFileSync(`${folder}/wrapper`, wrapped, { mode: 0o600 });
    const locate = how.hooked ? '' : `${assign('__holdfast', quote(`${seenAt}/wrapper`))}; `;
    return ` ${locate}${trigger}\n`;
  }

  /** A trigger that is read after this, or recalled from the history, runs nothing. */
  removeWrapper(): void {
    removeIfPresent(`${this.folder}/wrapper`);
  }

  /** Nor does a wrapper that the shell has read already. */
  removeCommand(commandId: string): void {
    removeIfPresent(`${this.folder}/${commandId}`);
  }
}
