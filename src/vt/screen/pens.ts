// Converts a pen, which is xterm's packed colours and attributes, to a protocol style or SGR
// sequence.
import type { Attribute, Run } from '../../protocol/screen.js';
import type { Pen } from './xterm-internals.js';

// Two bits hold a color's kind. The bits below them hold a palette index (8 bits) or RGB (24 bits).
const COLOR_KIND = 0x3000000;
const BASIC = 0x1000000;
const PALETTE = 0x2000000;

const ATTRIBUTES: [name: Attribute, half: keyof Pen, bit: number, sgr: number][] = [
  ['bold', 'fg', 1 << 27, 1],
  ['dim', 'bg', 1 << 27, 2],
  ['italic', 'bg', 1 << 26, 3],
  ['underline', 'fg', 1 << 28, 4],
  ['blink', 'fg', 1 << 29, 5],
  ['inverse', 'fg', 1 << 26, 7],
  ['invisible', 'fg', 1 << 30, 8],
  ['strikethrough', 'fg', 1 << 31, 9],
  ['overline', 'bg', 1 << 30, 53],
];

/**
 * The visible bits of `bg`. The others mark a cell as protected, or as having a styled underline.
 */
export const VISIBLE_BG = ~(3 << 28);

function colorOf(packed: number): Run['fg'] {
  const kind = packed & COLOR_KIND;
  if (kind === 0) return undefined;
  if (kind === BASIC || kind === PALETTE) return packed & 0xff;
  return `#${(packed & 0xffffff).toString(16).padStart(6, '0')}`;
}

export function styleOf(pen: Pen): Pick<Run, 'fg' | 'bg' | 'attributes'> {
  const attributes = ATTRIBUTES.filter(([, half, bit]) => pen[half] & bit).map(([name]) => name);
  return {
    fg: colorOf(pen.fg),
    bg: colorOf(pen.bg),
    attributes: attributes.length > 0 ? attributes : undefined,
  };
}

/** `base` is 30 for the foreground, and 40 for the background. */
function colorCodes(packed: number, base: number): number[] {
  const kind = packed & COLOR_KIND;
  const index = packed & 0xff;
  if (kind === 0) return [];
  if (kind === BASIC) return [index < 8 ? base + index : base + 60 + index - 8];
  if (kind === PALETTE) return [base + 8, 5, index];
  return [base + 8, 2, (packed >> 16) & 0xff, (packed >> 8) & 0xff, index];
}

export function sgrOf(pen: Pen): string {
  const attributes = ATTRIBUTES.filter(([, half, bit]) => pen[half] & bit).map(
    ([, , , sgr]) => sgr,
  );
  return `\x1b[${[0, ...attributes, ...colorCodes(pen.fg, 30), ...colorCodes(pen.bg, 40)].join(';')}m`;
}
