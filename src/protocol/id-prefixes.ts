// Matches a session id against many prefixes at once. A prefix applies to the whole id or to its
// hex digits.

export class IdPrefixes {
  readonly #prefixes: Set<string>;
  readonly #lengths: number[];

  constructor(prefixes: string[]) {
    this.#prefixes = new Set(prefixes);
    this.#lengths = [...new Set(prefixes.map(({ length }) => length))];
  }

  /** Returns the prefixes that match the id. */
  matching(sessionId: string): string[] {
    const digitsAt = sessionId.indexOf('_') + 1;
    const found: string[] = [];
    for (const length of this.#lengths) {
      const whole = sessionId.slice(0, length);
      if (length > digitsAt && this.#prefixes.has(whole)) found.push(whole);
      const digits = sessionId.slice(digitsAt, digitsAt + length);
      if (this.#prefixes.has(digits)) found.push(digits);
    }
    return found;
  }
}
