// A session's screen. Its emulator is built when something needs it, and freed when idle.
import { sessionNotFound } from '../../protocol/errors.js';
import type { Screen } from '../../protocol/screen.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import type { ScanCheckpoint } from '../../vt/parser/output-scanner.js';
import type { Position } from '../../vt/parser/queries.js';
import { renderInPieces, renderScreen, type RenderOptions } from '../../vt/screen/render.js';
import { restoreSnapshot, takeSnapshot } from '../../vt/screen/snapshot.js';
import { SCROLLBACK_ROWS } from '../../vt/screen/headless-xterm.js';
import type { TerminalSession } from '../terminal-session.js';
import { ScreenFeed } from './screen-feed.js';
import type { FrozenScreen } from './screen-pages.js';

/** An emulator that is further behind starts again near the end. */
const MAX_BEHIND_BYTES = 4 << 20;

const CHECKPOINT_BYTES = 1 << 20;

/** What it takes to draw a cell in two true colours. A large screen needs more than the above for a frame. */
const FRAME_BYTES_PER_CELL = 48;

const IDLE_MS = 30_000;
const FINISHED_IDLE_MS = 1000;

/** Of all a shard's emulators, with their scrollback full. A cell takes 12 bytes. */
const MAX_CELLS = 12_000_000;

/** With the cells of each, the least recently used first. */
const live = new Map<SessionScreen, number>();
let liveCells = 0;

export class SessionScreen {
  #feed?: ScreenFeed;
  /** Its users take turns, in the order of their targets. */
  #queue: Promise<unknown> = Promise.resolve();
  #users = 0;
  #idleTimer?: NodeJS.Timeout;

  constructor(private readonly session: TerminalSession) {}

  get busy(): boolean {
    return this.#users > 0 || this.#feed !== undefined;
  }

  noteResize(): void {
    this.#feed?.noteResize();
  }

  async read(rendering: RenderOptions): Promise<Screen> {
    const { output } = this.session;
    if (output.behind) await output.catchUp();
    return this.#at(output.scanned, async ({ emulator, cursor }) => ({
      ...(await renderScreen(emulator, rendering)),
      offset: cursor,
    }));
  }

  /** A copy of the screen as it is now, to be rendered bit by bit while the output goes on. */
  async freeze(rendering: RenderOptions): Promise<FrozenScreen> {
    const { output, id: sessionId } = this.session;
    if (output.behind) await output.catchUp();
    const { emulator, offset } = await this.#at(output.scanned, (feed) => ({
      emulator: restoreSnapshot(takeSnapshot(feed.emulator)),
      offset: feed.cursor,
    }));
    const { pieces, ...screen } = await renderInPieces(emulator, rendering);
    return { sessionId, screen: { ...screen, offset }, emulator, pieces };
  }

  /** To be called as the output is scanned, before any reader can have moved the screen past it. */
  positionAt(cursor: number): Promise<Position> {
    return this.#at(cursor, ({ emulator }) => emulator.reportedPosition);
  }

  #at<T>(target: number, use: (feed: ScreenFeed) => T | Promise<T>): Promise<T> {
    const { scanBefore, scan } = this.session.stored;
    return this.#inTurn(async () => {
      await yieldIfBusy();
      const feed = await this.#feedFor(target, [scanBefore, scan]);
      await feed.advance(target, () => this.session.chart.context);
      const result = await use(feed);
      // With a small limit, output that is not checkpointed would soon be evicted.
      const interval = Math.min(CHECKPOINT_BYTES, this.session.description.keepBytes / 4);
      if (feed.cursor - feed.savedAt >= interval) await this.#save(feed);
      return result;
    }).finally(() => this.#noteUse());
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    const result = this.#queue.then(work).finally(() => this.#users--);
    // A failure belongs to that user.
    this.#queue = result.catch(() => {});
    return result;
  }

  async #feedFor(target: number, restarts: ScanCheckpoint[]): Promise<ScreenFeed> {
    const { directory, output, chart: actor } = this.session;
    const log = output.logs.stdout;
    const check = (): void => {
      if (actor.erased) throw sessionNotFound(this.session.id);
    };
    check();
    const source = { directory, log, check };
    const frameBytes = actor.context.rows * actor.context.cols * FRAME_BYTES_PER_CELL;
    const maxBehind = Math.max(MAX_BEHIND_BYTES, 2 * frameBytes);
    const usable = (cursor: number): boolean =>
      cursor >= log.retainedFrom && cursor <= log.end && target - cursor <= maxBehind;
    if (this.#feed && usable(this.#feed.cursor)) return this.#feed;
    const hadNone = !this.#feed;
    this.#dispose();
    const restored = hadNone ? await ScreenFeed.restore(source, usable) : undefined;
    const nearEnd = Math.max(log.retainedFrom, target - Math.max(CHECKPOINT_BYTES, frameBytes));
    const start = [{ cursor: 0, modes: [] }, ...restarts].find(
      ({ cursor }) => usable(cursor) && cursor <= Math.max(log.retainedFrom, target - frameBytes),
    );
    const from = start ?? { modes: [], ...restarts.at(-1), cursor: nearEnd };
    return (this.#feed = restored ?? ScreenFeed.blank(source, from, actor.context));
  }

  async #save(feed: ScreenFeed): Promise<void> {
    const { host, healthy: sound, chart: actor, id: sessionId } = this.session;
    if (!sound || actor.erased || host.disk.full) return;
    await feed.save().catch((error: unknown) => {
      if (!actor.erased) host.log.warn({ err: error, sessionId }, 'a screen was not checkpointed');
    });
  }

  #noteUse(): void {
    clearTimeout(this.#idleTimer);
    this.#forget();
    if (!this.#feed) return;
    const { rows, cols } = this.#feed.emulator.core;
    const cells = (2 * rows + SCROLLBACK_ROWS) * cols;
    for (const other of live.keys()) if (liveCells + cells > MAX_CELLS) other.#free();
    live.set(this, cells);
    liveCells += cells;
    this.#idleTimer = setTimeout(
      () => this.#free(),
      this.session.finished ? FINISHED_IDLE_MS : IDLE_MS,
    );
  }

  #forget(): void {
    liveCells -= live.get(this) ?? 0;
    live.delete(this);
  }

  #free(): void {
    clearTimeout(this.#idleTimer);
    this.#forget();
    void this.#inTurn(async () => {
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
