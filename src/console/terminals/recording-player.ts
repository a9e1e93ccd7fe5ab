// A recording, loaded, and a display wound to any moment of it.
import type { SessionHandle } from 'holdfast/browser';
import type { Display, Size } from './display.js';

/** Winding back plays all from the start, so a longer recording is cut. */
const MAX_LENGTH = 16 << 20;
const MAX_EVENTS = 200_000;

/** A longer pause is shortened to this, or an hour's silence would take up the whole slider. */
const LONGEST_PAUSE_MS = 2000;

interface Frame {
  /** On the slider, and by the clock. */
  place: number;
  at: number;
  text?: string;
  size?: Size;
}

export class RecordingPlayer {
  readonly #frames: Frame[] = [];
  #size: Size = { rows: 24, cols: 80 };
  #startedAt = 0;
  /** How many frames the display has had. */
  #played = Infinity;
  /** Its start is no longer kept, or its end did not fit. */
  lacks: { start?: boolean; end?: boolean } = {};

  static async load(session: SessionHandle, signal: AbortSignal): Promise<RecordingPlayer> {
    const tape = new RecordingPlayer();
    let length = 0;
    for await (const page of session.recording({
      signal,
      onGap: () => (tape.lacks.start = true),
    })) {
      if ((tape.lacks.end = length > MAX_LENGTH || tape.#frames.length > MAX_EVENTS)) break;
      length += page.length;
      for (const line of page.split('\n')) if (line) tape.#add(JSON.parse(line));
    }
    return tape;
  }

  get length(): number {
    return this.#frames.at(-1)?.place ?? 0;
  }

  clockAt(place: number): number {
    return this.#frames[this.#countTo(place) - 1]?.at ?? this.#startedAt;
  }

  async show(display: Display, place: number): Promise<void> {
    const count = this.#countTo(place);
    if (count < this.#played) {
      display.restart(this.#size);
      this.#played = 0;
    }
    let unwritten = '';
    for (const { text = '', size } of this.#frames.slice(this.#played, count)) {
      unwritten += text;
      if (!size) continue;
      await display.write(unwritten);
      display.resize(size);
      unwritten = '';
    }
    this.#played = count;
    await display.write(unwritten);
  }

  #countTo(place: number): number {
    return this.#frames.findLastIndex((frame) => frame.place <= place) + 1;
  }

  /** A line of asciicast v2. */
  #add(
    line: [number, string, string] | { width: number; height: number; timestamp: number },
  ): void {
    if (!Array.isArray(line)) {
      [this.#size, this.#startedAt] = [
        { cols: line.width, rows: line.height },
        line.timestamp * 1000,
      ];
      return;
    }
    const [seconds, code, data] = line;
    const at = this.#startedAt + Math.round(seconds * 1000);
    const last = this.#frames.at(-1) ?? { place: 1, at: this.#startedAt };
    const place = last.place + Math.min(at - last.at, LONGEST_PAUSE_MS);
    const [cols = 0, rows = 0] = code === 'r' ? data.split('x').map(Number) : [];
    this.#frames.push({ place, at, ...(code === 'r' ? { size: { cols, rows } } : { text: data }) });
  }
}
