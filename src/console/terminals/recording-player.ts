// Loads a session's recording, and shows any moment of it on a display.
import type { OutputPosition, SessionHandle } from 'holdfast/browser';
import { offsetOf } from '../log/log-window.js';
import type { Subject } from '../log/target.js';
import type { Display, Size } from './display.js';

/** Seeking back replays from the start, so a longer recording is truncated. */
const MAX_LENGTH = 16 << 20;
const MAX_EVENTS = 200_000;

/** To open at a moment of a longer output, only `AROUND_BYTES` on each side of it are loaded. */
const WHOLE_BYTES = 4 << 20;
const AROUND_BYTES = 1 << 20;

/** Longer pauses are shortened to this, so that an idle hour does not fill the slider. */
const MAX_PAUSE_MS = 2000;

interface Frame {
  /** `position` is the time on the slider, and `at` is the wall-clock time. */
  position: number;
  at: number;
  text?: string;
  size?: Size;
}

interface Part {
  from?: OutputPosition;
  to?: OutputPosition;
}

/** Finds the position just after a match or a command line, and the part to load around it. */
async function locate(
  session: SessionHandle,
  { kind, position }: Subject,
  signal: AbortSignal,
): Promise<Part & { moment: OutputPosition; evicted: boolean }> {
  const { lines, range, retained } = await session.call(
    'terminal.lines',
    { at: position, after: 1 },
    { signal },
  );
  const lineEnd = lines.length > 0 ? range.end : retained.end;
  const moment = kind === 'match' ? lineEnd : range.start;
  const evicted = offsetOf(range.start) > offsetOf(position);
  const [start, end] = [offsetOf(retained.start), offsetOf(retained.end)];
  const positionAt = async (offset: number): Promise<OutputPosition | undefined> =>
    end - start > WHOLE_BYTES && offset > start && offset < end
      ? (await session.call('terminal.lines', { offset }, { signal })).range.start
      : undefined;
  const from = await positionAt(offsetOf(moment) - AROUND_BYTES);
  return { moment, evicted, from, to: await positionAt(offsetOf(moment) + AROUND_BYTES) };
}

export class RecordingPlayer {
  readonly #frames: Frame[] = [];
  #size: Size = { rows: 24, cols: 80 };
  #startedAt = 0;
  /** The time from which the events of the part that is being loaded count. */
  #origin = 0;
  /** How many frames the display has received. */
  #played = Infinity;
  /** Whether the recording's start or the subject was evicted, or the recording was truncated. */
  missing: { start?: boolean; subject?: boolean; end?: boolean } = {};
  /** Only the part around the subject was loaded. */
  isExcerpt = false;
  /** The position on the slider at which the subject has just been printed. */
  moment?: number;

  static async load(
    session: SessionHandle,
    subject: Subject | undefined,
    signal: AbortSignal,
  ): Promise<RecordingPlayer> {
    const player = new RecordingPlayer();
    if (!subject) return player.#append(session, {}, signal);
    const { moment, evicted, from, to } = await locate(session, subject, signal);
    player.isExcerpt = (from ?? to) !== undefined;
    player.missing.subject = evicted;
    await player.#append(session, { from, to: moment }, signal);
    // This frame keeps the output before and after the moment at different positions.
    const { position = 0, at = player.#startedAt } = player.#frames.at(-1) ?? {};
    player.moment = position + 1;
    player.#frames.push({ position: position + 2, at });
    return player.#append(session, { from: moment, to }, signal);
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

  async #append(session: SessionHandle, part: Part, signal: AbortSignal): Promise<this> {
    const onGap = (): void => void (this.missing.start = true);
    let length = 0;
    for await (const page of session.recording({ ...part, stream: 'both', signal, onGap })) {
      if ((this.missing.end = length > MAX_LENGTH || this.#frames.length > MAX_EVENTS)) break;
      length += page.length;
      for (const line of page.split('\n')) if (line) this.#add(JSON.parse(line));
    }
    return this;
  }

  #countTo(position: number): number {
    return this.#frames.findLastIndex((frame) => frame.position <= position) + 1;
  }

  /** Adds one line of asciicast v2. */
  #add(
    line: [number, string, string] | { width: number; height: number; timestamp: number },
  ): void {
    if (!Array.isArray(line)) {
      const size = { cols: line.width, rows: line.height };
      const last = this.#frames.at(-1);
      this.#origin = line.timestamp * 1000;
      if (last) this.#frames.push({ position: last.position, at: last.at, size });
      else [this.#size, this.#startedAt] = [size, this.#origin];
      return;
    }
    const [seconds, code, data] = line;
    const at = this.#origin + Math.round(seconds * 1000);
    const last = this.#frames.at(-1) ?? { position: 1, at: this.#startedAt };
    const position = last.position + Math.min(Math.max(0, at - last.at), MAX_PAUSE_MS);
    const [cols = 0, rows = 0] = code === 'r' ? data.split('x').map(Number) : [];
    this.#frames.push({
      position,
      at,
      ...(code === 'r' ? { size: { cols, rows } } : { text: data }),
    });
  }
}
