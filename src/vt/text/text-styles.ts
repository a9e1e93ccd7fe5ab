// Follows the colours and attributes that SGR sequences select, and numbers each distinct style.
import type { Attribute, TextStyle } from '../../protocol/screen.js';
import { EscapeParser } from '../parser/escape-parser.js';

/** A style's number must fit in one UTF-16 unit. Any further style is shown as the default. */
const MAX_STYLES = 0xd800;

const SETS: Record<number, Attribute> = {
  ...{ 1: 'bold', 2: 'dim', 3: 'italic', 4: 'underline', 5: 'blink', 6: 'blink' },
  ...{ 7: 'inverse', 8: 'invisible', 9: 'strikethrough', 21: 'underline', 53: 'overline' },
};

const CLEARS: Record<number, Attribute[]> = {
  ...{ 22: ['bold', 'dim'], 23: ['italic'], 24: ['underline'], 25: ['blink'] },
  ...{ 27: ['inverse'], 28: ['invisible'], 29: ['strikethrough'], 55: ['overline'] },
};

/** Takes `5;index` or `2;red;green;blue` off the front of `values`. */
function takeColor(values: string[]): TextStyle['fg'] {
  const byte = (): number => Math.min(255, Number(values.shift() ?? 0));
  const kind = byte();
  if (kind !== 2) return kind === 5 ? byte() : undefined;
  return `#${Buffer.from([byte(), byte(), byte()]).toString('hex')}`;
}

function applySgr(style: TextStyle, params: string): TextStyle {
  let { fg, bg } = style;
  const attributes = new Set(style.attributes);
  for (const values = params.split(';'); values.length > 0;) {
    const [first, ...subParams] = (values.shift() ?? '').split(':');
    const code = first === '4' && subParams[0] === '0' ? 24 : Number(first);
    // The colon form of a true colour may have a colour space before the red.
    if (subParams.length > 4) subParams.splice(1, 1);
    const extended = (): TextStyle['fg'] => takeColor(subParams.length > 0 ? subParams : values);
    if (code === 0) {
      fg = bg = undefined;
      attributes.clear();
    } else if (code >= 30 && code <= 37) fg = code - 30;
    else if (code >= 90 && code <= 97) fg = code - 82;
    else if (code >= 40 && code <= 47) bg = code - 40;
    else if (code >= 100 && code <= 107) bg = code - 92;
    else if (code === 38) fg = extended();
    else if (code === 48) bg = extended();
    else if (code === 39) fg = undefined;
    else if (code === 49) bg = undefined;
    // The underline's colour is not kept, but its values must not be taken for codes.
    else if (code === 58) extended();
    else if (SETS[code]) attributes.add(SETS[code]);
    else for (const attribute of CLEARS[code] ?? []) attributes.delete(attribute);
  }
  return { fg, bg, attributes: attributes.size > 0 ? [...attributes].sort() : undefined };
}

/** The default style is number 0. */
export class StyleTable {
  readonly #styles: TextStyle[] = [{}];
  readonly #numbers = new Map([['{}', 0]]);
  readonly #transitions = new Map<string, number>();

  /** Returns the style after `CSI params m`. */
  after(style: number, params: string): number {
    const key = `${style} ${params}`;
    const known = this.#transitions.get(key);
    if (known !== undefined) return known;
    // With a private marker, the sequence is not an SGR.
    if (!/^[\d;:]*$/.test(params)) return style;
    const next = this.#numberOf(applySgr(this.#styles[style] ?? {}, params));
    if (this.#transitions.size < MAX_STYLES) this.#transitions.set(key, next);
    return next;
  }

  /** Returns the style at the end of some output that starts in the default style. */
  atEndOf(output: Uint8Array): number {
    let style = 0;
    new EscapeParser({
      csi: (params, final) => void (final === 'm' && (style = this.after(style, params))),
      escape: (final) => void (final === 'c' && (style = 0)),
    }).push(output);
    return style;
  }

  /** Splits a line's `styles` into runs of one style. Returns undefined if all are the default. */
  runsOf(styles = ''): (TextStyle & { length: number })[] | undefined {
    const runs: (TextStyle & { length: number })[] = [];
    for (let start = 0, end = 1; start < styles.length; start = end++) {
      const style = styles.charCodeAt(start);
      while (styles.charCodeAt(end) === style) end++;
      if (style > 0 || end < styles.length)
        runs.push({ length: end - start, ...this.#styles[style] });
    }
    return runs.length > 0 ? runs : undefined;
  }

  #numberOf(style: TextStyle): number {
    const key = JSON.stringify(style);
    if (!this.#numbers.has(key) && this.#styles.length < MAX_STYLES)
      this.#numbers.set(key, this.#styles.push(JSON.parse(key)) - 1);
    return this.#numbers.get(key) ?? 0;
  }
}

/** Makes a renderer record styles. `initial` is the style in which its output starts. */
export interface Styling {
  table: StyleTable;
  initial: number;
}
