// Turns a terminal's colours and attributes into CSS, and keeps the text readable.
import type { OutputLine } from 'holdfast/browser';
import type { CSSProperties } from 'react';
import { THEME } from '../terminals/theme.js';

type Run = NonNullable<OutputLine['runs']>[number];
type Rgb = number[];

/** The same as on the terminal's screen. */
const MIN_CONTRAST = 4.5;
const DIM_OPACITY = 0.6;
const STYLES_CACHED = 4096;

const BASE_COLORS = [
  ...[THEME.black, THEME.red, THEME.green, THEME.yellow],
  ...[THEME.blue, THEME.magenta, THEME.cyan, THEME.white],
  ...[THEME.brightBlack, THEME.brightRed, THEME.brightGreen, THEME.brightYellow],
  ...[THEME.brightBlue, THEME.brightMagenta, THEME.brightCyan, THEME.brightWhite],
];

const DECORATIONS = { underline: 'underline', strikethrough: 'line-through', overline: 'overline' };

/** After the 16 base colours, xterm's palette has a 6×6×6 cube, and then 24 greys. */
function rgbOf(color: number | string): Rgb {
  if (typeof color === 'string')
    return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  if (color < 16) return rgbOf(BASE_COLORS[color] ?? THEME.foreground);
  if (color >= 232) return Array(3).fill(8 + (color - 232) * 10);
  return [36, 6, 1]
    .map((unit) => Math.floor((color - 16) / unit) % 6)
    .map((level) => level && 55 + level * 40);
}

/** WCAG's relative luminance, plus the 0.05 that its contrast ratio adds. */
function brightnessOf(color: Rgb): number {
  const [red = 0, green = 0, blue = 0] = color
    .map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
}

function contrastOf(one: Rgb, other: Rgb): number {
  const ratio = brightnessOf(one) / brightnessOf(other);
  return Math.max(ratio, 1 / ratio);
}

function mix(from: Rgb, to: Rgb, share: number): Rgb {
  return from.map((value, index) => Math.round(value + ((to[index] ?? 0) - value) * share));
}

/** Lightens or darkens `color` just enough to be read on `background`. */
function readable(color: Rgb, background: Rgb): Rgb {
  const [white, black] = [rgbOf('#ffffff'), rgbOf('#000000')];
  const extreme = contrastOf(white, background) > contrastOf(black, background) ? white : black;
  for (let step = 0; step < 20; step++) {
    const candidate = mix(color, extreme, step / 20);
    if (contrastOf(candidate, background) >= MIN_CONTRAST) return candidate;
  }
  return extreme;
}

function computeStyle({ fg, bg, attributes = [] }: Run): CSSProperties {
  const has = (name: string): boolean => attributes.some((each) => each === name);
  let [color, background] = [rgbOf(fg ?? THEME.foreground), rgbOf(bg ?? THEME.background)];
  if (has('inverse')) [color, background] = [background, color];
  if (has('dim')) color = mix(background, color, DIM_OPACITY);
  const decorations = Object.entries(DECORATIONS).flatMap(([name, css]) => (has(name) ? css : []));
  return {
    color: has('invisible') ? 'transparent' : `rgb(${readable(color, background).join(' ')})`,
    ...((bg !== undefined || has('inverse')) && {
      backgroundColor: `rgb(${background.join(' ')})`,
    }),
    ...(has('bold') && { fontWeight: 700 }),
    ...(has('italic') && { fontStyle: 'italic' }),
    ...(decorations.length > 0 && { textDecorationLine: decorations.join(' ') }),
  };
}

const cache = new Map<string, CSSProperties>();

/** Returns undefined for the default style. */
export function styleOf(run: Run): CSSProperties | undefined {
  const { fg, bg, attributes } = run;
  if ((fg ?? bg ?? attributes) === undefined) return undefined;
  const key = `${fg} ${bg} ${attributes}`;
  if (cache.size >= STYLES_CACHED) cache.clear();
  if (!cache.has(key)) cache.set(key, computeStyle(run));
  return cache.get(key);
}
