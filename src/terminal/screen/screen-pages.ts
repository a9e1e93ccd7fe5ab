// Screens that are too large for one reply, each held still while its pages are fetched.
import { randomBytes } from 'node:crypto';
import { HoldfastError } from '../../protocol/errors.js';
import type { Screen } from '../../protocol/screen.js';
import { headOf } from '../../system/truncate-text.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import type { Emulator } from '../../vt/screen/emulator.js';
import type { Piece } from '../../vt/screen/render.js';

/** A screen is dropped this long after the last request for one of its pages. */
const HELD_MS = 30_000;

/** Of all the screens that a shard holds. A cell takes 12 bytes. */
const MAX_CELLS = 12_000_000;

/** The most that JSON makes of one UTF-16 unit. */
const JSON_BYTES_PER_UNIT = 6;

export interface FrozenScreen {
  sessionId: string;
  /** Without its contents. */
  screen: Screen;
  /** A copy, which nothing feeds. It has no timers, so it needs no disposing. */
  emulator: Emulator;
  pieces: Piece[];
}

export interface ScreenPage {
  screen: Screen;
  part: string;
  nextPage?: string;
}

/** The least recently used first. */
const held = new Map<string, FrozenScreen & { cells: number; timer: NodeJS.Timeout }>();

function drop(id: string): void {
  clearTimeout(held.get(id)?.timer);
  held.delete(id);
}

/** Returns the name of its first page. */
export function holdScreen(frozen: FrozenScreen): string {
  const { cols, buffers } = frozen.emulator.core;
  const cells = (buffers.normal.lines.length + buffers.alt.lines.length) * cols;
  let total = [...held.values()].reduce((sum, each) => sum + each.cells, cells);
  for (const [id, each] of held) {
    if (total <= MAX_CELLS) break;
    total -= each.cells;
    drop(id);
  }
  const id = randomBytes(8).toString('hex');
  held.set(id, { ...frozen, cells, timer: setTimeout(() => drop(id), HELD_MS) });
  return `${id}.0.0`;
}

/** A page's name holds its screen, its first piece, and how much of that piece came before. */
export async function screenPage(
  sessionId: string,
  page: string,
  maxBytes: number,
): Promise<ScreenPage> {
  const [, id = '', first, skip] = /^(\w+)\.(\d+)\.(\d+)$/.exec(page) ?? [];
  const frozen = held.get(id);
  if (frozen?.sessionId !== sessionId) {
    throw new HoldfastError(
      'invalid_request',
      'The screen that this page belongs to is no longer held. Begin again with the page "first".',
      { param: 'page' },
    );
  }
  held.delete(id);
  held.set(id, frozen);
  frozen.timer.refresh();
  const { screen, pieces } = frozen;
  let [part, room] = ['', maxBytes];
  for (let index = Number(first), from = Number(skip); index < pieces.length; index++, from = 0) {
    const piece = pieces[index]?.().slice(from) ?? '';
    const bytes = Buffer.byteLength(JSON.stringify(piece));
    if (bytes > room) {
      const head = headOf(piece, Math.max(part ? 0 : 2, Math.floor(room / JSON_BYTES_PER_UNIT)));
      return { screen, part: part + head, nextPage: `${id}.${index}.${from + head.length}` };
    }
    part += piece;
    room -= bytes;
    await yieldIfBusy();
  }
  drop(id);
  return { screen, part };
}
