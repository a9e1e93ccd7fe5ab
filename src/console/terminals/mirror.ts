// Mirrors a session onto a display: first its current screen, then all later output.
import type { Client, SessionHandle, TerminalFacts } from 'holdfast/browser';
import type { Display, Size } from './display.js';

const SCROLLBACK_ROWS = 1000;

/** If the display falls further behind than this, it skips to the current screen. */
const BEHIND_BYTES = 4 << 20;

/** Sessions with pipes and replicas have no screen, so they are shown from this many bytes back. */
const TAIL_BYTES = 256 << 10;

/** xterm.js discards writes once 50 MB are queued, and the largest screens exceed that. */
const DRAW_LENGTH = 4 << 20;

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
    if (facts.reachable && !before.reachable) this.attach();
    else if (
      shown &&
      (resized || facts.cursor + (facts.stderrCursor ?? 0) - shown.cursor > BEHIND_BYTES)
    )
      this.attach();
  }

  attach(): void {
    this.stop();
    const { signal } = (this.#attempt = new AbortController());
    const { sessionId, pty, reachable } = this.facts;
    this.client
      .session(sessionId, { signal })
      .then((session) =>
        pty && reachable ? this.#followScreen(session, signal) : this.#followTail(session, signal),
      )
      .catch((error: unknown) => {
        if (!signal.aborted) this.report({ error });
      });
  }

  stop(): void {
    this.#attempt.abort();
    this.#shown = undefined;
  }

  async #followScreen(session: SessionHandle, signal: AbortSignal): Promise<void> {
    const { display } = this;
    const {
      rows,
      cols,
      offset,
      ansi = '',
    } = await session.screen({ format: 'ansi', scrollback: SCROLLBACK_ROWS }, { signal });
    signal.throwIfAborted();
    const shown = (this.#shown = { rows, cols, cursor: offset });
    display.restart(shown);
    for (let at = 0; at < ansi.length; at += DRAW_LENGTH) {
      await display.write(ansi.slice(at, at + DRAW_LENGTH));
      signal.throwIfAborted();
    }
    this.report({});
    for await (const { offset: at, data, gap } of session.output({ cursor: offset, signal })) {
      signal.throwIfAborted();
      if (gap) return this.attach();
      shown.cursor = at + data.length;
      await display.write(data);
    }
  }

  async #followTail(session: SessionHandle, signal: AbortSignal): Promise<void> {
    const { display, facts } = this;
    display.terminal.options.convertEol = !facts.pty;
    display.restart(facts.pty ? facts : display.availableSize);
    this.report({});
    const shown = (this.#shown = { cursor: 0 });
    const follow = async (stream: 'stdout' | 'stderr', end: number): Promise<void> => {
      const [text, cursor] = [new TextDecoder(), Math.max(0, end - TAIL_BYTES)];
      shown.cursor += cursor;
      for await (const { data, gap } of session.output({ cursor, stream, signal })) {
        signal.throwIfAborted();
        shown.cursor += data.length + (gap ? gap.end - gap.start : 0);
        const printed =
          (gap ? '\r\n[output that is no longer kept]\r\n' : '') +
          text.decode(data, { stream: true });
        await display.write(stream === 'stderr' ? `\x1b[31m${printed}\x1b[39m` : printed);
      }
    };
    await Promise.all([
      follow('stdout', facts.cursor),
      facts.pty || follow('stderr', facts.stderrCursor ?? 0),
    ]);
  }
}
