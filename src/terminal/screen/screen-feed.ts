// Feeds a session's output and resizes to an emulator, tracks its position, and checkpoints it.
import type { LogReader } from '../../store/log-reader.js';
import { readScreenCheckpoint, writeScreenCheckpoint } from '../../store/screen-checkpoint.js';
import type { Size } from '../../store/timing-file.js';
import { sameSize, timingMarks, type TimingMark } from '../../store/timing-reader.js';
import { yieldIfBusy } from '../../system/time-slices.js';
import { settledLength } from '../../vt/parser/escape-parser.js';
import { Modes } from '../../vt/parser/modes.js';
import type { ScanCheckpoint } from '../../vt/parser/output-scanner.js';
import { Emulator } from '../../vt/screen/emulator.js';
import { restoreSnapshot, takeSnapshot, type EmulatorSnapshot } from '../../vt/screen/snapshot.js';
import { wholeCharactersEnd } from '../../vt/text/utf8.js';

const READ_BYTES = 64 << 10;

/** These field names are stored in the checkpoint. */
interface FeedPosition {
  cursor: number;
  /** The serial number of the last timing mark whose size has been applied. */
  serial: number;
  size: Size;
}

interface ScreenSource {
  directory: string;
  log: LogReader;
  /** Throws once the session has been erased, which stops the feeding. */
  throwIfErased(): void;
}

export class ScreenFeed {
  /** The cursor of the last checkpoint. */
  savedAt: number;
  /** The resizes ahead of the position. Absent when they must be read from the timing file. */
  #resizes?: TimingMark[];
  #changed = false;

  private constructor(
    private readonly source: ScreenSource,
    readonly emulator: Emulator,
    private readonly position: FeedPosition,
  ) {
    this.savedAt = position.cursor;
  }

  /** An empty screen at a cursor. It is exact only if the cursor is the start of the output. */
  static blank(
    source: ScreenSource,
    { cursor, modes, title }: ScanCheckpoint,
    currentSize: Size,
  ): ScreenFeed {
    let markAtCursor: TimingMark | undefined;
    for (const mark of timingMarks(source.directory, cursor)) {
      if (markAtCursor && mark.cursor > cursor) break;
      markAtCursor = mark;
    }
    const { rows, cols } = markAtCursor ?? currentSize;
    const emulator = new Emulator({ rows, cols });
    emulator.write(new Modes(modes).sequences());
    emulator.setTitle(title ?? '');
    if (cursor > 0) emulator.exact = { normal: false, alternate: !emulator.alternate };
    return new ScreenFeed(source, emulator, {
      cursor,
      serial: markAtCursor?.serial ?? -1,
      size: { rows, cols },
    });
  }

  /** Loads the session's checkpoint, if there is one and its cursor is usable. */
  static async restore(
    source: ScreenSource,
    usable: (cursor: number) => boolean,
  ): Promise<ScreenFeed | undefined> {
    const stored = await readScreenCheckpoint<FeedPosition & { snapshot: EmulatorSnapshot }>(
      source.directory,
    );
    if (!stored || !usable(stored.cursor)) return undefined;
    const { snapshot, ...position } = stored;
    return new ScreenFeed(source, restoreSnapshot(snapshot), position);
  }

  get cursor(): number {
    return this.position.cursor;
  }

  onResize(): void {
    this.#resizes = undefined;
  }

  /** Feeds the output up to `target`, but stops before an escape sequence or character that it cuts. */
  async advance(target: number, currentSize: () => Size): Promise<void> {
    const resizes = (this.#resizes ??= this.#readResizes());
    for (let next; (next = resizes[0]) && next.cursor <= target; resizes.shift()) {
      await this.#feed(next.cursor);
      await yieldIfBusy();
      this.#resize(next);
      this.position.serial = next.serial;
    }
    await this.#feed(target);
    // On a full disk, a resize may be missing from the timing file.
    if (this.#resizes?.length === 0) this.#resize(currentSize());
  }

  async save(): Promise<void> {
    if (!this.#changed || !this.emulator.settled) return;
    const checkpoint = { ...this.position, snapshot: takeSnapshot(this.emulator) };
    this.#changed = false;
    this.savedAt = this.cursor;
    await writeScreenCheckpoint(this.source.directory, checkpoint);
  }

  #readResizes(): TimingMark[] {
    const resizes: TimingMark[] = [];
    for (const mark of timingMarks(this.source.directory, this.cursor)) {
      const resized = !sameSize(mark, resizes.at(-1) ?? this.position.size);
      if (resized && mark.serial > this.position.serial) resizes.push(mark);
    }
    return resizes;
  }

  #resize({ rows, cols }: Size): void {
    if (sameSize({ rows, cols }, this.position.size)) return;
    this.emulator.resize((this.position.size = { rows, cols }));
    this.#changed = true;
  }

  async #feed(target: number): Promise<void> {
    const { emulator, position } = this;
    while (position.cursor < target) {
      const { start, data } = this.source.log.read(
        position.cursor,
        Math.min(READ_BYTES, target - position.cursor),
      );
      // Some output was evicted before it was fed.
      if (start > position.cursor)
        emulator.exact = { normal: false, alternate: !emulator.alternate };
      const isLast = start + data.length >= target;
      const length = isLast ? settledLength(data) : wholeCharactersEnd(data, data.length);
      for (let at = 0; at < length; at += emulator.feed(data.subarray(at, length))) {
        await yieldIfBusy();
        this.source.throwIfErased();
      }
      this.#changed ||= length > 0;
      position.cursor = start + (length || (isLast ? 0 : data.length));
      if (isLast) return;
    }
  }
}
