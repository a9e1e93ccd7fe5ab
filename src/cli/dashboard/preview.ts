// Follows what one session shows: a terminal's screen, the end of a program's pipes, or an agent's
// conversation. It only looks, so it neither resizes the session nor marks its output as read.
import type { Client } from '../../client/client.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Screen } from '../../protocol/screen.js';
import type { SessionFacts, TerminalFacts } from '../../protocol/session.js';
import { Notifier } from '../../system/timers.js';
import { linesOf, type Paint } from '../conversation/styles.js';
import { errorText } from '../io/error-text.js';
import { enclosingSession } from '../io/feedback-loop.js';
import { terminalOf } from '../resolve-session.js';
import { styledRow, wrap } from './styled-text.js';
import { Transcript } from './transcript.js';

/** Sessions that the selection only passes over are not fetched. */
const SETTLE_MS = 40;
const REFRESH_MS = 200;
const WAIT_MS = 5000;
const RETRY_MS = 3000;

const TAIL_LINES = 100;
const TAIL_BYTES = 256 << 10;
const EVENTS = 100;

export interface PreviewDeps {
  client: Client;
  paint: Paint;
  coloured: boolean;
  redraw(): void;
}

export type Rows = (width: number, count: number) => string[];

/** Returns up to `count` rows of a screen, ending where its content does. */
export function screenRows(screen: Screen, coloured: boolean): Rows {
  const { cells = [], cursor, scrollback, modes } = screen;
  const cursorRow = scrollback + cursor.row;
  const last = cells.findLastIndex((runs) => runs.some(({ text }) => text.trim() !== ''));
  return (width, count) => {
    // A full-screen program fills every row, so its cursor says which part matters.
    const followsCursor = modes.alternateScreen && cursor.visible;
    const end = Math.min(last + 1, followsCursor ? Math.max(count, cursorRow + 2) : Infinity);
    return cells
      .slice(Math.max(0, end - count), end)
      .map((runs) => styledRow(runs, width, coloured));
  };
}

export function textRows(text: string): Rows {
  const lines = text === '' ? [] : linesOf(text);
  return (width, count) =>
    lines
      .slice(-count)
      .flatMap((line) => wrap(line, width))
      .slice(-count);
}

export class Preview {
  readonly sessionId: string;
  /** Returns the last rows. Absent until they have been fetched. */
  rows?: Rows;
  readonly #stopped = new AbortController();

  /** `depth` is how many rows or events to keep from before the present screen. */
  constructor(
    private readonly deps: PreviewDeps,
    facts: SessionFacts,
    private readonly options: { depth?: number; onOutput?: () => void } = {},
  ) {
    this.sessionId = facts.sessionId;
    if (facts.sessionId === enclosingSession())
      this.#say('The dashboard is running in this session.');
    else void this.#follow(facts);
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #follow(facts: SessionFacts): Promise<void> {
    const { signal } = this.#stopped;
    for (await this.#sleep(SETTLE_MS); !signal.aborted; await this.#sleep(RETRY_MS)) {
      try {
        return await (facts.kind === 'agent'
          ? this.#followAgent(signal)
          : this.#followTerminal(signal));
      } catch (error) {
        if (!signal.aborted) this.#say(errorText(error));
      }
    }
  }

  async #followAgent(signal: AbortSignal): Promise<void> {
    const agent = await this.deps.client.agent(this.sessionId, { signal });
    if (!agent.facts.reachable) this.#say(`Its node, ${agent.facts.node}, is not responding.`);
    const limit = Math.min(1000, this.options.depth ?? EVENTS);
    const { events, lastEventId } = await agent.call('agent.transcript', { limit }, { signal });
    const transcript = new Transcript(this.deps.paint);
    for (const event of events) transcript.add(event);
    this.#show((width, count) => transcript.rows(width, count));
    for await (const event of agent.events({ after: lastEventId, signal })) {
      transcript.add(event);
      this.deps.redraw();
    }
  }

  async #followTerminal(signal: AbortSignal): Promise<void> {
    const { client, coloured } = this.deps;
    const { depth = 0, onOutput } = this.options;
    const session = terminalOf(await client.session(this.sessionId, { signal }));
    const lookOf = ({
      cursor,
      stderrCursor,
      rows,
      cols,
      lifecycle,
      reachable,
    }: TerminalFacts): string => [cursor, stderrCursor, rows, cols, lifecycle, reachable].join();
    for (;;) {
      const before = session.facts;
      const { pty, reachable, cursor, stderrCursor } = before;
      // Replicas have a session's last output, but not its screen.
      if (pty && reachable) {
        const screen = await session.screen({ format: 'cells', scrollback: depth }, { signal });
        this.#show(screenRows(screen, coloured));
      } else {
        const from = (end = 0): number => Math.max(0, end - TAIL_BYTES);
        const stderr = pty ? {} : ({ stream: 'both', stderrCursor: from(stderrCursor) } as const);
        const tail = {
          cursor: from(cursor),
          ...stderr,
          tailLines: depth || TAIL_LINES,
          peek: true,
        };
        const { text = '', partial, stderrPartial } = await session.read(tail, { signal });
        this.#show(textRows(text + [partial, stderrPartial].filter(Boolean).join('\n')));
      }
      if (isFinished(before.lifecycle)) return;
      const streams = pty ? {} : ({ stream: 'both', stderrCursor } as const);
      do {
        await this.#sleep(reachable ? REFRESH_MS : RETRY_MS);
        const wait = { cursor, ...streams, maxBytes: 1, waitMs: reachable ? WAIT_MS : 0 };
        await session.read({ ...wait, format: 'raw', peek: true }, { signal });
      } while (lookOf(session.facts) === lookOf(before));
      onOutput?.();
    }
  }

  #sleep(ms: number): Promise<unknown> {
    return new Notifier().wait(ms, this.#stopped.signal);
  }

  #say(text: string): void {
    this.#show((width, count) =>
      textRows(text)(width, count).map((row) => this.deps.paint('dim', row)),
    );
  }

  #show(rows: Rows): void {
    this.rows = rows;
    this.deps.redraw();
  }
}
