// An emulator with its place in a session's output, and the feeding that moves it on.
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

interface Place {
  cursor: number;
  /** The last timing mark whose size has been applied. */
  serial: number;
  size: Size;
}

interface ScreenSource {
  directory: string;
  log: LogReader;
  /** Throws once the session is gone, which ends the feeding. */
  check(): void;
}

export class ScreenFeed {
  /** The cursor of the last checkpoint. */
  savedAt: number;
  /** Absent until they are read, and again once there may be more. */
  #resizes?: TimingMark[];
  #changed = false;

  private constructor(
    private readonly source: ScreenSource,
    readonly emulator: Emulator,
    private readonly place: Place,
  ) {
    this.savedAt = place.cursor;
  }

  /** An empty screen at a cursor, which is exact only at the output's start. */
  static blank(
    source: ScreenSource,
    { cursor, modes, title }: ScanCheckpoint,
    sizeNow: Size,
  ): ScreenFeed {
    let first: TimingMark | undefined;
    for (const mark of timingMarks(source.directory, cursor)) {
      if (first && mark.cursor > cursor) break;
      first = mark;
    }
    const { rows, cols } = first ?? sizeNow;
    const emulator = new Emulator({ rows, cols });
    emulator.write(new Modes(modes).sequences());
    emulator.core._inputHandler._windowTitle = title ?? '';
    if (cursor > 0) emulator.exact = { normal: false, alternate: !emulator.alternate };
    return new ScreenFeed(source, emulator, {
      cursor,
      serial: first?.serial ?? -1,
      size: { rows, cols },
    });
  }

  /** From the session's checkpoint, if its cursor passes the test. */
  static async restore(
    source: ScreenSource,
    usable: (cursor: number) => boolean,
  ): Promise<ScreenFeed | undefined> {
    const stored = await readScreenCheckpoint<Place & { snapshot: EmulatorSnapshot }>(
      source.directory,
    );
    if (!stored || !usable(stored.cursor)) return undefined;
    const { snapshot, ...place } = stored;
    return new ScreenFeed(source, restoreSnapshot(snapshot), place);
  }

  get cursor(): number {
    return this.place.cursor;
  }

  noteResize(): void {
    this.#resizes = undefined;
  }

  /** It stops short of a sequence or character that `target` cuts. */
  async advance(target: number, sizeNow: () => Size): Promise<void> {
    const resizes = (this.#resizes ??= this.#readResizes());
    for (let next; (next = resizes[0]) && next.cursor <= target; resizes.shift()) {
      await this.#feed(next.cursor);
      await yieldIfBusy();
      this.#resize(next);
      this.place.serial = next.serial;
    }
    await this.#feed(target);
    // A full disk may have kept a resize from the timing file.
    if (this.#resizes?.length === 0) this.#resize(sizeNow());
  }

  async save(): Promise<void> {
    if (!this.#changed || !this.emulator.settled) return;
    const checkpoint = { ...this.place, snapshot: takeSnapshot(this.emulator) };
    this.#changed = false;
    this.savedAt = this.cursor;
    await writeScreenCheckpoint(this.source.directory, checkpoint);
  }

  #readResizes(): TimingMark[] {
    const resizes: TimingMark[] = [];
    for (const mark of timingMarks(this.source.directory, this.cursor)) {
      const resized = !sameSize(mark, resizes.at(-1) ?? this.place.size);
      if (resized && mark.serial > this.place.serial) resizes.push(mark);
    }
    return resizes;
  }

  #resize({ rows, cols }: Size): void {
    if (sameSize({ rows, cols }, this.place.size)) return;
    this.emulator.resize((this.place.size = { rows, cols }));
    this.#changed = true;
  }

  async #feed(target: number): Promise<void> {
    const { emulator, place } = this;
    while (place.cursor < target) {
      const { start, data } = this.source.log.read(
        place.cursor,
        Math.min(READ_BYTES, target - place.cursor),
      );
      if (start > place.cursor) emulator.exact = { normal: false, alternate: !emulator.alternate };
      const last = start + data.length >= target;
      const length = last ? settledLength(data) : wholeCharactersEnd(data, data.length);
      for (let at = 0; at < length; at += emulator.feed(data.subarray(at, length))) {
        await yieldIfBusy();
        this.source.check();
      }
      this.#changed ||= length > 0;
      place.cursor = start + (length || (last ? 0 : data.length));
      if (last) return;
    }
  }
}
