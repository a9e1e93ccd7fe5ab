// Finds the commands in a shell line. It parses only a simple subset of the language and marks
// anything else as opaque, because a wrong guess would let a forbidden command through.

/** A placeholder for the result of an expansion or a glob. */
export const UNKNOWN = '\0';

export interface ShellLine {
  /** Each command's words, unquoted, including commands inside substitutions. */
  commands: string[][];
  /** The line may run commands that are not listed. */
  opaque: boolean;
  /** The line redirects to or from a file, or sets a variable. */
  hasEffects: boolean;
}

export const MAX_LINE_LENGTH = 16_384;
const MAX_DEPTH = 16;

/** Bounds the cost of matching every command against every rule. */
const MAX_COMMANDS = 64;

const RESERVED =
  /^(?:if|then|else|elif|fi|for|foreach|repeat|while|until|do|done|case|esac|select|function|time|coproc|nocorrect|-|=.+|!|\})$/;
const ASSIGNMENT = /^\w+\+?=/;
const HARMLESS_REDIRECTION = /(?:[12]?>&[12]|(?:[12]?>>?|<)[ \t]*\/dev\/null)(?=[ \t\n;|&)]|$)/y;
const REDIRECTION = /(?:\d+|&)?[<>]+[&|]?/y;
/** Excludes a parameter followed by a subscript, which zsh evaluates even inside quotes. */
const PARAMETER = /\$(?:\w+|\{\w+\}|[?@*!$-])(?![\w[\\])/y;

class Parser implements ShellLine {
  readonly commands: string[][] = [];
  opaque = false;
  hasEffects = false;
  #at = 0;

  constructor(private readonly text: string) {}

  /** Parses to the end of the text or, inside a substitution, to the closing `)`. */
  list(depth: number): void {
    let words: string[] = [];
    let isTarget = false;
    for (let next; (next = this.text[this.#at]) !== undefined;) {
      const start = this.#at;
      if (next === ' ' || next === '\t') this.#at++;
      else if (this.#take(HARMLESS_REDIRECTION)) continue;
      else if (this.#take(REDIRECTION)) {
        // Shells disagree on `&>`, and a here-document has rules of its own.
        this.opaque ||= /^&|<</.test(this.text.slice(start, this.#at));
        this.hasEffects = isTarget = true;
      } else if (';&|\n()`'.includes(next)) {
        this.#at++;
        this.#add(words);
        [words, isTarget] = [[], false];
        if (next === ')' && depth > 0) return;
        this.opaque ||= '()`'.includes(next);
      } else {
        this.opaque ||= next === '#';
        const word = this.#word(depth);
        // bash treats `{name[subscript]}>` as a redirection, and evaluates the subscript.
        this.opaque ||=
          word?.includes(UNKNOWN) === true && /[<>]|\$\(|`/.test(word + this.text.charAt(this.#at));
        if (!isTarget && word !== undefined) words.push(word);
        isTarget = false;
      }
    }
    this.#add(words);
    this.opaque ||= depth > 0;
  }

  #add(words: string[]): void {
    for (let first; (first = words[0]) !== undefined; words.shift()) {
      if (ASSIGNMENT.test(first)) this.hasEffects = true;
      else if (RESERVED.test(first) || first.includes(UNKNOWN)) this.opaque = true;
      else if (this.commands.length < MAX_COMMANDS) return void this.commands.push(words);
      else return void (this.opaque = true);
    }
  }

  #take(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    const found = pattern.test(this.text);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  /** Returns `undefined` if there is only a line continuation. */
  #word(depth: number): string | undefined {
    const parts: string[] = [];
    for (let next; (next = this.text[this.#at]) !== undefined && !' \t\n;&|()<>`'.includes(next);) {
      // After a closing brace, zsh ends the command at a line continuation.
      this.opaque ||= next === '}' && !parts.includes(UNKNOWN);
      if (this.#take(/\\\n/y)) {
        this.opaque ||= parts.length > 0;
        continue;
      }
      if (next === '$') {
        parts.push(this.#expansion(depth));
        continue;
      }
      this.#at++;
      if (next === '\\') parts.push(this.text[this.#at++] ?? '');
      else if (next === "'") parts.push(this.#singleQuoted());
      else if (next === '"') parts.push(this.#doubleQuoted(depth));
      else parts.push('*?[{'.includes(next) ? UNKNOWN : next);
    }
    return parts.length > 0 ? parts.join('') : undefined;
  }

  #singleQuoted(): string {
    const [start, end] = [this.#at, this.text.indexOf("'", this.#at)];
    this.opaque ||= end < 0;
    this.#at = end < 0 ? this.text.length : end + 1;
    return this.text.slice(start, end);
  }

  #doubleQuoted(depth: number): string {
    let word = '';
    for (let next; (next = this.text[this.#at]) !== undefined;) {
      if (this.#take(/"/y)) return word;
      if (this.#take(/\\\n/y)) continue;
      if (this.#take(/\\[$`"\\]/y)) word += this.text[this.#at - 1];
      else if (next === '$') word += this.#expansion(depth);
      else {
        this.opaque ||= next === '`';
        word += this.text[this.#at++];
      }
    }
    this.opaque = true;
    return word;
  }

  #expansion(depth: number): string {
    if (this.#take(PARAMETER)) return UNKNOWN;
    if (depth < MAX_DEPTH && this.#take(/\$\((?!\()/y)) {
      this.list(depth + 1);
      return UNKNOWN;
    }
    // A `$` is certainly literal only before a blank or at the end.
    const plain = /^[ \t]?$/.test(this.text[++this.#at] ?? '');
    this.opaque ||= !plain;
    return plain ? '$' : UNKNOWN;
  }
}

export function parseShellLine(text: string): ShellLine {
  const parser = new Parser(text.slice(0, MAX_LINE_LENGTH));
  parser.list(0);
  parser.opaque ||= text.length > MAX_LINE_LENGTH || /(?![\t\n])\p{Cc}/u.test(text);
  return parser;
}
