// Loads a session's recording, and shows any moment of it on a display.
import type { SessionHandle } from 'holdfast/browser';
import type { Display, Size } from './display.js';

/** Seeking back replays from the start, so a longer recording is truncated. */
const MAX_LENGTH = 16 << 20;
const MAX_EVENTS = 200_000;

/** Longer pauses are shortened to this, so that an idle hour does not fill the slider. */
const MAX_PAUSE_MS = 2000;

interface Frame {
  /** `position` is the time on the slider, and `at` is the wall-clock time. */
  position: number;
  at: number;
  text?: string;
  size?: Size;
}

export class RecordingPlayer {
  readonly #frames: Frame[] = [];
  #size: Size = { rows: 24, cols: 80 };
  #startedAt = 0;
  /** How many frames the display has received. */
  #played = Infinity;
  /** Whether the recording's start was evicted, or its end was truncated. */
  missing: { start?: boolean; end?: boolean } = {};

  static async load(session: SessionHandle, signal: AbortSignal): Promise<RecordingPlayer> {
    const player = new RecordingPlayer();
    let length = 0;
    for await (const page of session.recording({
      signal,
      onGap: () => (player.missing.start = true),
    })) {
      if ((player.missing.end = length > MAX_LENGTH || player.#frames.length > MAX_EVENTS)) break;
      length += page.length;
      for (const line of page.split('\n')) if (line) player.#add(JSON.parse(line));
    }
    return player;
  }

  get length(): number {
    return this.#frames.at(-1)?.position ?? 0;
  }

  clockAt(position: number): number {
    return this.#frames[this.#countTo(position) - 1]?.at ?? this.#startedAt;
  }

  async show(display: Display, position: number): Promise<void> {
    const count = this.#countTo(position);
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

  #countTo(position: number): number {
    return this.#frames.findLastIndex((frame) => frame.position <= position) + 1;
  }

  /** Adds one line of asciicast v2. */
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
    const last = this.#frames.at(-1) ?? { position: 1, at: this.#startedAt };
    const position = last.position + Math.min(at - last.at, MAX_PAUSE_MS);
    const [cols = 0, rows = 0] = code === 'r' ? data.split('x').map(Number) : [];
    this.#frames.push({
      position,
      at,
      ...(code === 'r' ? { size: { cols, rows } } : { text: data }),
    });
  }
}
