// Finds the commands in a shell line. It knows a plain part of the language, and says when a line
// leaves that, since a parser that guesses differently from the shell would let a command through.

/** Stands in a word for whatever an expansion or a glob gives. */
export const UNKNOWN = '\0';

export interface ShellLine {
  /** The words of each, unquoted. Those in substitutions are here too. */
  commands: string[][];
  /** It may run commands that are not in the list. */
  opaque: boolean;
  /** It redirects to or from a file, or sets a variable. */
  hasEffects: boolean;
}

export const MAX_LINE_LENGTH = 16_384;
const MAX_DEPTH = 16;

/** Each is held against every rule. */
const MAX_COMMANDS = 64;

const RESERVED =
  /^(?:if|then|else|elif|fi|for|foreach|repeat|while|until|do|done|case|esac|select|function|time|coproc|nocorrect|-|=.+|!|\})$/;
const ASSIGNMENT = /^\w+\+?=/;
const HARMLESS_REDIRECTION = /(?:[12]?>&[12]|(?:[12]?>>?|<)[ \t]*\/dev\/null)(?=[ \t\n;|&)]|$)/y;
const REDIRECTION = /(?:\d+|&)?[<>]+[&|]?/y;
/** In zsh a subscript after it is evaluated, quotes and all. */
const PARAMETER = /\$(?:\w+|\{\w+\}|[?@*!$-])(?![\w[\\])/y;

class Parser implements ShellLine {
  readonly commands: string[][] = [];
  opaque = false;
  hasEffects = false;
  #at = 0;

  constructor(private readonly text: string) {}

  /** Up to the end, or in a substitution up to its `)`. */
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
        // To bash, `{name[subscript]}>` is a redirection, and it evaluates the subscript.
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

  /** Gives nothing for a mere continuation of the line. */
  #word(depth: number): string | undefined {
    const parts: string[] = [];
    for (let next; (next = this.text[this.#at]) !== undefined && !' \t\n;&|()<>`'.includes(next);) {
      // After a brace, zsh ends the command at a line's continuation.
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
    // Only before a blank or the end is it surely just a dollar sign.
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
