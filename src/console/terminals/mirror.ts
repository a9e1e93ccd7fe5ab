// Mirrors a session onto a display: first its current screen, then all later output.
import type { Client, SessionHandle, TerminalFacts } from 'holdfast/browser';
import { rememberTopRowWrap } from '../../vt/screen/resize.js';
import type { Display, Size } from './display.js';

const SCROLLBACK_ROWS = 1000;

/** If the display falls further behind than this, it skips to the current screen. */
const BEHIND_BYTES = 4 << 20;

/** Sessions with pipes and replicas have no screen, so they are shown from this many bytes back. */
const TAIL_BYTES = 256 << 10;

/** xterm.js discards writes once 50 MB are queued, and the largest screens exceed that. */
const DRAW_LENGTH = 4 << 20;

/** Aborts any partial sequence, and leaves the alternate screen. Unlike a reset, it keeps the scrollback. */
const TO_MAIN_SCREEN = '\x18\x1b[?1047l';

export class Mirror {
  #attempt = new AbortController();
  /** The offset shown so far and, when mirroring a screen, the screen's size. */
  #shown?: Partial<Size> & { cursor: number };

  constructor(
    private readonly client: Client,
    private readonly display: Display,
    private facts: TerminalFacts,
    /** Called once attached, or with the error that stopped the mirror. */
    private readonly report: (outcome: { error?: unknown }) => void,
  ) {
    this.attach();
  }

  /** Call this whenever the session's facts change. */
  update(facts: TerminalFacts): void {
    const [before, shown] = [this.facts, this.#shown];
    this.facts = facts;
    const resized = shown?.rows && (facts.rows !== shown.rows || facts.cols !== shown.cols);
    const end = facts.cursor + (facts.stderrCursor ?? 0);
    if (shown && end - shown.cursor > BEHIND_BYTES) this.attach();
    else if (resized || (facts.reachable && !before.reachable))
      this.attach(shown?.rows ? shown.cursor : undefined);
  }

  /** With `shownTo`, the display keeps its scrollback, and continues from that offset. */
  attach(shownTo?: number): void {
    this.stop();
    const { signal } = (this.#attempt = new AbortController());
    const { sessionId, pty, reachable } = this.facts;
    this.client
      .session(sessionId, { signal })
      .then((session) =>
        pty && reachable
          ? this.#followScreen(session, shownTo, signal)
          : this.#followTail(session, signal),
      )
      .catch((error: unknown) => {
        if (!signal.aborted) this.report({ error });
      });
  }

  stop(): void {
    this.#attempt.abort();
    this.#shown = undefined;
  }

  async #followScreen(
    session: SessionHandle,
    shownTo: number | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { display } = this;
    const scrollback = shownTo === undefined ? SCROLLBACK_ROWS : 0;
    const {
      rows,
      cols,
      offset,
      ansi = '',
    } = await session.screen({ format: 'ansi', scrollback }, { signal });
    signal.throwIfAborted();
    let rejoinTopRow: (() => void) | undefined;
    if (shownTo === undefined) display.restart({ rows, cols });
    else {
      display.resize({ rows, cols });
      if (!(await this.#catchUp(session, shownTo, offset, signal))) return this.attach();
      await display.write(TO_MAIN_SCREEN);
      signal.throwIfAborted();
      rejoinTopRow = rememberTopRowWrap(display.terminal);
    }
    for (let at = 0; at < ansi.length; at += DRAW_LENGTH) {
      await display.write(ansi.slice(at, at + DRAW_LENGTH));
      signal.throwIfAborted();
    }
    rejoinTopRow?.();
    const shown = (this.#shown = { rows, cols, cursor: offset });
    this.report({});
    // The size may have changed again meanwhile, and a later change of facts may never come.
    const [drawnAt, { facts }] = [session.facts.lastSeq, this];
    if (facts.lastSeq > drawnAt && (facts.rows !== rows || facts.cols !== cols))
      return this.attach(offset);
    for await (const { offset: at, data, gap } of session.output({ cursor: offset, signal })) {
      signal.throwIfAborted();
      if (gap) return this.attach();
      shown.cursor = at + data.length;
      await display.write(data);
    }
  }

  /**
   * Shows the output between two offsets, for the rows that it scrolls off the screen. Resolves with
   * false if there is too much of it, or it is no longer kept.
   */
  async #catchUp(
    session: SessionHandle,
    from: number,
    to: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (to - from > BEHIND_BYTES) return false;
    if (from >= to) return true;
    for await (const { offset, data, gap } of session.output({ cursor: from, signal })) {
      signal.throwIfAborted();
      if (gap) return false;
      await this.display.write(data.subarray(0, to - offset));
      if (offset + data.length >= to) break;
    }
    signal.throwIfAborted();
    return true;
  }

  async #followTail(session: SessionHandle, signal: AbortSignal): Promise<void> {
    const { display, facts } = this;
    display.terminal.options.convertEol = !facts.pty;
    display.restart(facts.pty ? facts : display.availableSize);
    // Pipes have no size, so their text is wrapped to the space that there is.
    if (!facts.pty) display.onSpaceChange(() => display.resize(display.availableSize), signal);
    this.report({});
    const cursor = Math.max(0, facts.cursor - TAIL_BYTES);
    const stderrCursor = Math.max(0, (facts.stderrCursor ?? 0) - TAIL_BYTES);
    const shown = (this.#shown = { cursor: cursor + stderrCursor });
    const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
    const streams = facts.pty ? {} : { stream: 'both' as const, stderrCursor };
    for await (const chunk of session.output({ cursor, ...streams, signal })) {
      signal.throwIfAborted();
      const { data, gap, stream = 'stdout' } = chunk;
      shown.cursor += data.length + (gap ? gap.end - gap.start : 0);
      const printed =
        (gap ? '\r\n[output that is no longer kept]\r\n' : '') +
        decoders[stream].decode(data, { stream: true });
      await display.write(stream === 'stderr' ? `\x1b[31m${printed}\x1b[39m` : printed);
    }
  }
}
