// Recognises the queries that a program can send to its terminal, and builds Holdfast's replies.
import type { Modes } from './modes.js';

export interface QueryContext {
  rows: number;
  cols: number;
  modes: Modes;
}

/** The cursor's row and column, from 0. */
export type Position = [row: number, col: number];

/** Builds a query's reply. Only a cursor position report needs the emulator. */
export type Query =
  { fromFacts(terminal: QueryContext): string } | { fromPosition(position: Position): string };

const CSI = '\x1b[';
const ST = '\x1b\\';

/** Nothing is displayed, so the pixel sizes only keep programs from dividing by zero. */
const CELL_HEIGHT = 16;
const CELL_WIDTH = 8;

/** The foreground, background and cursor of a dark theme. */
const SPECIAL_COLORS: Record<number, number> = { 10: 0xffffff, 11: 0x000000, 12: 0xffffff };

/** xterm's default palette. */
const BASIC_COLORS = [
  0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f,
  0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];

function fixed(reply: string): Query {
  return { fromFacts: () => reply };
}

/** An unsupported query gets no reply, but is recognised so that it is filtered out for viewers. */
const NO_REPLY = fixed('');

const DEVICE_ATTRIBUTES = fixed(`${CSI}?1;2c`);
const VERSION = fixed(`${CSI}>0;276;0c`);
const NAME = fixed(`\x1bP>|Holdfast${ST}`);

const CSI_QUERIES = new Map<string, Query>([
  ['c', DEVICE_ATTRIBUTES],
  ['0c', DEVICE_ATTRIBUTES],
  ['>c', VERSION],
  ['>0c', VERSION],
  ['>q', NAME],
  ['>0q', NAME],
  ['5n', fixed(`${CSI}0n`)],
  ['6n', { fromPosition: ([row, col]) => `${CSI}${row + 1};${col + 1}R` }],
  ['?6n', { fromPosition: ([row, col]) => `${CSI}?${row + 1};${col + 1}R` }],
  ['14t', { fromFacts: ({ rows, cols }) => `${CSI}4;${rows * CELL_HEIGHT};${cols * CELL_WIDTH}t` }],
  ['16t', fixed(`${CSI}6;${CELL_HEIGHT};${CELL_WIDTH}t`)],
  ['18t', { fromFacts: ({ rows, cols }) => `${CSI}8;${rows};${cols}t` }],
  ['19t', { fromFacts: ({ rows, cols }) => `${CSI}9;${rows};${cols}t` }],
]);

/** Unsupported: other reports, window position and title, graphics limits, keyboard protocols. */
const OTHER_CSI_QUERY =
  /^(?:=0?c|\?[\d;]+[nS]|(?:1[1345]|2[01])(?:;\d+)?t|\?u|[01]?x|\d*\$[uw]|[\d;]*\*y)$/;

/** Queries with surplus parameters, which terminals ignore and reply to anyway. */
const PADDED_QUERY = /^(?:>?[\d;:]*c|\??[56][;:][\d;:]*n|\??[\d;:]*\$p)$/;

function modeQuery(marker: string, mode: number): Query {
  return {
    fromFacts({ modes }) {
      const set = marker ? modes.isSet(mode) : undefined;
      return `${CSI}${marker}${mode};${set === undefined ? 0 : set ? 1 : 2}$y`;
    },
  };
}

export function csiQuery(params: string, final: string): Query | undefined {
  if (!'cnpqtuwxyS'.includes(final)) return undefined;
  const sequence = params.replace(/\b0+(?=\d)/g, '').replace(/(?:;0?)+$/, '') + final;
  const [, marker = '', mode] = /^(\??)(\d{1,5})\$p$/.exec(sequence) ?? [];
  if (mode) return modeQuery(marker, Number(mode));
  const isQuery = OTHER_CSI_QUERY.test(sequence) || PADDED_QUERY.test(sequence);
  return CSI_QUERIES.get(sequence) ?? (isQuery ? NO_REPLY : undefined);
}

export function escapeQuery(final: string): Query | undefined {
  return final === 'Z' ? DEVICE_ATTRIBUTES : undefined;
}

/** xterm's palette: 16 basic colors, a 6×6×6 color cube, and from 232 on a ramp of 24 grays. */
function paletteColor(index: number): number | undefined {
  if (index < 16 || index > 255) return BASIC_COLORS[index];
  if (index >= 232) return 0x010101 * (8 + 10 * (index - 232));
  const level = (place: number): number => Math.floor((index - 16) / place) % 6;
  return [36, 6, 1].reduce((rgb, place) => rgb * 256 + (level(place) && 55 + 40 * level(place)), 0);
}

function colorReport(name: string, color: number | undefined): string {
  const parts = color?.toString(16).padStart(6, '0').match(/../g);
  return parts ? `\x1b]${name};rgb:${parts.map((part) => part + part).join('/')}${ST}` : '';
}

function colorQuery(body: string): Query {
  const [command = '', ...args] = body.split(';', 513);
  const reports = args.map((arg, at) => {
    if (arg !== '?') return '';
    const index = Number(command === '4' ? args[at - 1] : Number(command) + at);
    return command === '4'
      ? colorReport(`4;${index}`, Number.isInteger(index) ? paletteColor(index) : undefined)
      : colorReport(String(index), SPECIAL_COLORS[index]);
  });
  return fixed(reports.join(''));
}

export function stringQuery(opener: string, body: string): Query | undefined {
  const request = opener === 'P' && /^[\d;:]*([$+])q/.exec(body)?.[1];
  if (request) return fixed(`\x1bP0${request}r${ST}`);
  if (opener === '_' && /^G[^;]*a=q/.test(body)) return NO_REPLY;
  if (opener !== ']' || !/^(?:[45]|1\d|2[12]|5[02]);(?:.*[;=])?\?(?:;|$)/.test(body))
    return undefined;
  return /^(?:4|1[012]);/.test(body) ? colorQuery(body) : NO_REPLY;
}
