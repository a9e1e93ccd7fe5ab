// Serves screens that are too large for one reply. A frozen copy is cached while its pages are
// fetched.
import { randomBytes } from 'node:crypto';
import { HoldfastError } from '../../protocol/errors.js';
import type { Screen } from '../../protocol/screen.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { headOf } from '../../system/truncate-text.js';
import type { Emulator } from '../../vt/screen/emulator.js';
import type { Piece } from '../../vt/screen/render.js';

/** A screen is dropped this long after the last request for one of its pages. */
const CACHE_MS = 30_000;

/** The limit for all the screens that a shard caches. A cell takes 12 bytes. */
const MAX_CELLS = 12_000_000;

/** The longest JSON encoding of one UTF-16 unit. */
const JSON_BYTES_PER_UNIT = 6;

export interface FrozenScreen {
  sessionId: string;
  /** The screen's size, cursor and modes. Its contents are in `pieces`. */
  screen: Screen;
  /** A copy that is never fed. It has no timers, so it does not need to be disposed. */
  emulator: Emulator;
  pieces: Piece[];
}

interface ScreenPage {
  screen: Screen;
  part: string;
  nextPage?: string;
}

/** The least recently used first. */
const cache = new Map<string, FrozenScreen & { cells: number; timer: NodeJS.Timeout }>();

function drop(id: string): void {
  clearTimeout(cache.get(id)?.timer);
  cache.delete(id);
}

/** Returns the token of the screen's first page. */
export function cacheScreen(frozen: FrozenScreen): string {
  const cells = frozen.emulator.cellCount;
  let total = [...cache.values()].reduce((sum, each) => sum + each.cells, cells);
  for (const [id, each] of cache) {
    if (total <= MAX_CELLS) break;
    total -= each.cells;
    drop(id);
  }
  const id = randomBytes(8).toString('hex');
  cache.set(id, { ...frozen, cells, timer: setTimeout(() => drop(id), CACHE_MS) });
  return `${id}.0.0`;
}

/**
 * A page's token is the screen's id, the index of the page's first piece, and an offset in that
 * piece.
 */
export async function screenPage(
  sessionId: string,
  token: string,
  maxBytes: number,
): Promise<ScreenPage> {
  const [, id = '', first, skip] = /^(\w+)\.(\d+)\.(\d+)$/.exec(token) ?? [];
  const frozen = cache.get(id);
  if (frozen?.sessionId !== sessionId) {
    throw new HoldfastError(
      'invalid_request',
      'The screen that this page belongs to has expired. Start again with the page "first".',
      { param: 'page' },
    );
  }
  cache.delete(id);
  cache.set(id, frozen);
  frozen.timer.refresh();
  const { screen, pieces } = frozen;
  let [part, bytesLeft] = ['', maxBytes];
  for (let index = Number(first), from = Number(skip); index < pieces.length; index++, from = 0) {
    const piece = pieces[index]?.().slice(from) ?? '';
    const bytes = Buffer.byteLength(JSON.stringify(piece));
    if (bytes > bytesLeft) {
      const head = headOf(
        piece,
        Math.max(part ? 0 : 2, Math.floor(bytesLeft / JSON_BYTES_PER_UNIT)),
      );
      return { screen, part: part + head, nextPage: `${id}.${index}.${from + head.length}` };
    }
    part += piece;
    bytesLeft -= bytes;
    await yieldIfBusy();
  }
  drop(id);
  return { screen, part };
}
