// Merges the built-in rules with the user's, and applies them to a command line or a screen. No I/O.
import { basename } from 'node:path';
import type { StateRule, TerminalAgentDefinition } from '../../config/terminal-agents.js';
import { oneLine } from '../../vt/parser/notifications.js';
import { compilePattern, type Pattern } from '../../vt/text/pattern.js';
import { BUILT_IN_AGENTS } from './built-in-rules.js';

type Definitions = Record<string, TerminalAgentDefinition>;

export interface Reading {
  state: StateRule['state'];
  detail?: string;
}

const DEFAULT_LINES = 50;

/** However wide the terminal is, a pattern searches only this much of the end of the screen. */
const MAX_SEARCHED_LENGTH = 16 << 10;

const MAX_DETAIL_LENGTH = 200;
const DIALOG_LINES = 16;

/** Programs whose script says what they run. Node 24 names its process after its main thread. */
const INTERPRETER = /^(?:node(?:js)?|(?:node-)?MainThread|bun|deno|python[\d.]*|ruby|(?:ba|z)?sh)$/;

/** Linux cuts a process's name to this length. */
const NAME_LENGTH = 15;

const DIALOG_TOP = /^ {0,2}[\u2500\u2594\u256d\u250c]/;
const CONVERSATION = /^[>\u203a\u2022]/;
const FRAME_CHARACTERS = /[\u2500-\u25ff]/g;

/** The dialog's last question, or else its heading. `matched` is what the rule's pattern found. */
function detailOf(lines: string[], matched: string[]): string | undefined {
  const top = lines.findLastIndex((line) => DIALOG_TOP.test(line));
  const isFramed = top >= 0 && !lines.slice(top).some((line) => CONVERSATION.test(line));
  const whole = isFramed ? lines.slice(top + 1) : matched.length > 4 ? matched : undefined;
  const dialog = (whole ?? lines.slice(-DIALOG_LINES))
    // What follows a wide gap is another column.
    .map((line) => line.replace(FRAME_CHARACTERS, ' ').trim().split('    ', 1).join(''))
    .filter(Boolean);
  const end = dialog.findLastIndex((line) => /\S\?(?: |$)/.test(line));
  let start = end;
  // A question that starts in lower case has been wrapped.
  while (start > 0 && start > end - 3 && /^\p{Ll}/u.test(dialog[start] ?? '')) start--;
  const question = end < 0 ? undefined : dialog.slice(start, end + 1).join(' ');
  const detail = question?.slice(0, question.lastIndexOf('?') + 1) ?? (whole && dialog[0]);
  return detail && oneLine(detail, MAX_DETAIL_LENGTH);
}

export class AgentRules {
  readonly hooks: boolean;
  readonly #programs: string[];
  readonly #batchArgs: string[];
  readonly #rules: StateRule[];
  /** Compiled on first use. */
  readonly #patterns = new Map<string, Pattern>();

  constructor(
    readonly agentId: string,
    own: TerminalAgentDefinition = {},
    builtIn: TerminalAgentDefinition = {},
  ) {
    const layers = own.replace ? [own] : [own, builtIn];
    this.#programs = layers.flatMap(({ programs = [] }) => programs);
    this.#batchArgs = layers.flatMap(({ batchArgs = [] }) => batchArgs);
    this.#rules = layers.flatMap(({ rules = [] }) => rules);
    this.hooks = own.hooks ?? true;
  }

  hasProcessName(name: string): boolean {
    return this.#programs.some((each) => basename(each).slice(0, NAME_LENGTH) === name);
  }

  isProgram(path: string): boolean {
    const names = [basename(path), basename(path).replace(/\.(?:[cm]?js|py|exe)$/, '')];
    return this.#programs.some((each) =>
      each.includes('/') ? `/${path}`.includes(each) : names.includes(each),
    );
  }

  isBatch(args: string[]): boolean {
    return args.some(
      (arg, index) =>
        (index === 0 || arg.startsWith('-')) && this.#batchArgs.includes(arg.replace(/=.*/s, '')),
    );
  }

  /** Returns `undefined` if no rule applies. Rules for `starting` apply only while `isStarting`. */
  read(title: string, screen: string, isStarting: boolean): Reading | undefined {
    const lines = screen.slice(-MAX_SEARCHED_LENGTH).split('\n');
    const shown = lines.map((line) => line.trimEnd()).filter(Boolean);
    for (const rule of this.#rules) {
      if (rule.state === 'starting' && !isStarting) continue;
      if (this.#match(rule.title, title) === undefined) continue;
      const tail = rule.screen ? shown.slice(-(rule.lines ?? DEFAULT_LINES)).join('\n') : '';
      const matched = this.#match(rule.screen, tail);
      if (matched === undefined) continue;
      if (rule.state !== 'blocked') return { state: rule.state };
      return { state: 'blocked', detail: detailOf(shown, matched.split('\n')) };
    }
    return undefined;
  }

  /** An absent pattern matches. */
  #match(source: string | undefined, text: string): string | undefined {
    if (source === undefined) return '';
    const pattern = this.#patterns.get(source) ?? compilePattern(source, true);
    this.#patterns.set(source, pattern);
    const bytes = Buffer.from(text);
    const found = pattern.find(bytes, 0);
    return found && bytes.toString('utf8', found.start, found.end);
  }
}

export class AgentCatalog {
  /** The user's agents come first, so that one can claim a built-in agent's program. */
  readonly #agents: AgentRules[];

  constructor(own: Definitions) {
    const [users, builtIn] = [own, BUILT_IN_AGENTS].map((each) => new Map(Object.entries(each)));
    const ids = new Set([...Object.keys(own), ...Object.keys(BUILT_IN_AGENTS)]);
    this.#agents = [...ids].map((id) => new AgentRules(id, users?.get(id), builtIn?.get(id)));
  }

  get(agentId: string): AgentRules | undefined {
    return this.#agents.find((each) => each.agentId === agentId);
  }

  /** Whether a process with this name is worth reading the arguments of. A shell's child will do. */
  mayBeAgent(processName: string): boolean {
    const name = basename(processName);
    if (INTERPRETER.test(name)) return !name.endsWith('sh');
    return this.#agents.some((each) => each.hasProcessName(name.slice(0, NAME_LENGTH)));
  }

  /** The agent that a command line runs, and whether it runs without its interface. */
  identify(argv: string[]): { rules: AgentRules; isBatch: boolean } | undefined {
    const [file = ''] = argv;
    const at = INTERPRETER.test(basename(file))
      ? argv.findIndex((arg, index) => index > 0 && !arg.startsWith('-') && arg !== 'run')
      : 0;
    const rules = this.#agents.find((each) => each.isProgram(argv[at] ?? ''));
    return rules && { rules, isBatch: rules.isBatch(argv.slice(at + 1)) };
  }
}

const NONE: Definitions = {};
const catalogs = new WeakMap<Definitions, AgentCatalog>();

/** Shared by a shard's sessions. `own` is the `terminalAgents` setting. */
export function catalogOf(own = NONE): AgentCatalog {
  const catalog = catalogs.get(own) ?? new AgentCatalog(own);
  catalogs.set(own, catalog);
  return catalog;
}
