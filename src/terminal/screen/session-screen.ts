// A session's screen. Its emulator is built on demand, and is freed when idle or when the shard has
// too many.
import { sessionNotFound } from '../../protocol/errors.js';
import type { Screen } from '../../protocol/screen.js';
import type { SessionServices } from '../../session/session-services.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import type { ScanCheckpoint } from '../../vt/parser/output-scanner.js';
import type { Position } from '../../vt/parser/queries.js';
import { SCROLLBACK_ROWS } from '../../vt/screen/headless-xterm.js';
import { renderInPieces, renderScreen, type RenderOptions } from '../../vt/screen/render.js';
import { restoreSnapshot, takeSnapshot } from '../../vt/screen/snapshot.js';
import type { SessionOutput } from '../output/session-output.js';
import type { TerminalStore } from '../stored-state.js';
import { ScreenFeed } from './screen-feed.js';
import type { FrozenScreen } from './screen-pages.js';

/** An emulator that is further behind than this restarts near the end of the output. */
const MAX_BEHIND_BYTES = 4 << 20;

const CHECKPOINT_BYTES = 1 << 20;

/**
 * The output needed to draw a cell in two true colours. One frame of a large screen exceeds the
 * limits above.
 */
const FRAME_BYTES_PER_CELL = 48;

const IDLE_MS = 30_000;
const FINISHED_IDLE_MS = 1000;

/** The limit for all of a shard's emulators, counting full scrollback. A cell takes 12 bytes. */
const MAX_CELLS = 12_000_000;

/**
 * The shard's screens that have an emulator, with their cell counts. The least recently used is
 * first.
 */
const live = new Map<SessionScreen, number>();
let liveCells = 0;

export class SessionScreen {
  #feed?: ScreenFeed;
  /** Uses of the emulator run one at a time, and their target cursors never decrease. */
  #queue: Promise<unknown> = Promise.resolve();
  #users = 0;
  #idleTimer?: NodeJS.Timeout;

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'disk' | 'log'>,
    private readonly output: Pick<SessionOutput, 'logs' | 'scanned' | 'behind' | 'catchUp'>,
  ) {}

  get busy(): boolean {
    return this.#users > 0 || this.#feed !== undefined;
  }

  onResize(): void {
    this.#feed?.onResize();
  }

  async read(options: RenderOptions): Promise<Screen> {
    const { output } = this;
    if (output.behind) await output.catchUp();
    return this.#withFeedAt(output.scanned, async ({ emulator, cursor }) => ({
      ...(await renderScreen(emulator, options)),
      offset: cursor,
    }));
  }

  /** Copies the current screen, so that it can be rendered in pages while the output continues. */
  async freeze(options: RenderOptions): Promise<FrozenScreen> {
    const { output } = this;
    if (output.behind) await output.catchUp();
    const { emulator, offset } = await this.#withFeedAt(output.scanned, (feed) => ({
      emulator: restoreSnapshot(takeSnapshot(feed.emulator)),
      offset: feed.cursor,
    }));
    const { pieces, ...screen } = await renderInPieces(emulator, options);
    return { sessionId: this.store.id, screen: { ...screen, offset }, emulator, pieces };
  }

  /**
   * Call this as the output is scanned, before any reader can have moved the emulator past
   * `cursor`.
   */
  positionAt(cursor: number): Promise<Position> {
    return this.#withFeedAt(cursor, ({ emulator }) => emulator.reportedPosition);
  }

  #withFeedAt<T>(target: number, use: (feed: ScreenFeed) => T | Promise<T>): Promise<T> {
    const { scanBefore, scan } = this.store.state;
    return this.#enqueue(async () => {
      await yieldIfBusy();
      const feed = await this.#feedFor(target, [scanBefore, scan]);
      await feed.advance(target, () => this.store.chart.context);
      const result = await use(feed);
      // With a small output limit, output could be evicted before the next checkpoint.
      const interval = Math.min(CHECKPOINT_BYTES, this.store.description.keepBytes / 4);
      if (feed.cursor - feed.savedAt >= interval) await this.#save(feed);
      return result;
    }).finally(() => this.#markUsed());
  }

  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    const result = this.#queue.then(work).finally(() => this.#users--);
    // The caller handles a failure. The queue only needs to continue.
    this.#queue = result.catch(() => {});
    return result;
  }

  /**
   * Reuses the current feed or the checkpoint if it can. Otherwise it starts blank, at one of
   * `restarts` if possible.
   */
  async #feedFor(target: number, restarts: ScanCheckpoint[]): Promise<ScreenFeed> {
    const { id, directory, chart } = this.store;
    const log = this.output.logs.stdout;
    const throwIfErased = (): void => {
      if (chart.erased) throw sessionNotFound(id);
    };
    throwIfErased();
    const source = { directory, log, throwIfErased };
    const frameBytes = chart.context.rows * chart.context.cols * FRAME_BYTES_PER_CELL;
    const maxBehind = Math.max(MAX_BEHIND_BYTES, 2 * frameBytes);
    const usable = (cursor: number): boolean =>
      cursor >= log.retainedFrom && cursor <= log.end && target - cursor <= maxBehind;
    if (this.#feed && usable(this.#feed.cursor)) return this.#feed;
    const wasFreed = !this.#feed;
    this.#dispose();
    const restored = wasFreed ? await ScreenFeed.restore(source, usable) : undefined;
    const nearEnd = Math.max(log.retainedFrom, target - Math.max(CHECKPOINT_BYTES, frameBytes));
    // The earliest usable start that leaves room for a whole frame before the target.
    const start = [{ cursor: 0, modes: [] }, ...restarts].find(
      ({ cursor }) => usable(cursor) && cursor <= Math.max(log.retainedFrom, target - frameBytes),
    );
    const from = start ?? { modes: [], ...restarts.at(-1), cursor: nearEnd };
    return (this.#feed = restored ?? ScreenFeed.blank(source, from, chart.context));
  }

  async #save(feed: ScreenFeed): Promise<void> {
    const { healthy, chart, id: sessionId } = this.store;
    const { disk, log } = this.services;
    if (!healthy || chart.erased || disk.full) return;
    await feed.save().catch((error: unknown) => {
      if (!chart.erased) log.warn({ err: error, sessionId }, 'checkpointing a screen failed');
    });
  }

  #markUsed(): void {
    clearTimeout(this.#idleTimer);
    this.#removeFromLive();
    if (!this.#feed) return;
    const { rows, cols } = this.#feed.emulator.size;
    const cells = (2 * rows + SCROLLBACK_ROWS) * cols;
    for (const other of live.keys()) if (liveCells + cells > MAX_CELLS) other.#free();
    live.set(this, cells);
    liveCells += cells;
    this.#idleTimer = setTimeout(
      () => this.#free(),
      this.store.finished ? FINISHED_IDLE_MS : IDLE_MS,
    );
  }

  #removeFromLive(): void {
    liveCells -= live.get(this) ?? 0;
    live.delete(this);
  }

  #free(): void {
    clearTimeout(this.#idleTimer);
    this.#removeFromLive();
    void this.#enqueue(async () => {
      await yieldIfBusy();
      if (this.#feed) await this.#save(this.#feed);
      this.#dispose();
    });
  }

  #dispose(): void {
    this.#feed?.emulator.dispose();
    this.#feed = undefined;
  }
}
