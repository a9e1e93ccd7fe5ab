// Puts the dashboard's frames on the alternate screen, and writes only the lines that changed.
import { createRequire } from 'node:module';
import { steadyNow } from '../../system/clock.js';
import { shippedFile } from '../../system/installation.js';
import type { UserTerminal } from '../attach/user-terminal.js';
import type { DrawFrame, Frame } from './view/frame.js';

const FRAME_MS = 30;

/** Wrapping is off, so that a character that the terminal draws wider can't disturb other lines. */
const ENTER = '\x1b[22;0t\x1b]2;Holdfast\x07\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h';
const LEAVE = '\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l\x1b]2;\x07\x1b[23;0t';

let loading: Promise<{ drawFrame: DrawFrame }> | undefined;

function loadView(): Promise<{ drawFrame: DrawFrame }> {
  const load = createRequire(import.meta.url);
  return (loading ??= load(shippedFile('load-dashboard.cjs')).loadView());
}

export class Display {
  /** When the first frame was written. */
  shownAt?: number;
  /** Absent while the dashboard is not on the screen. */
  #lines?: string[];
  #timer?: NodeJS.Timeout;
  #closed = false;
  #drawnAt = steadyNow();

  /** Nothing is drawn or loaded for the first moment, in which a further key may lead elsewhere. */
  constructor(
    private readonly terminal: UserTerminal,
    private readonly frame: () => Frame,
    private readonly onError: (error: unknown) => void,
  ) {
    process.stdout.on('resize', this.repaint);
    terminal.on('resume', this.repaint);
    this.redraw();
  }

  readonly redraw = (): void => {
    if (this.#closed) return;
    const draw = (): void => void this.#draw().catch(this.onError);
    this.#timer ??= setTimeout(draw, Math.max(0, this.#drawnAt + FRAME_MS - steadyNow()));
  };

  /** Writes every line, for when the window's contents are not known. */
  readonly repaint = (): void => {
    this.#lines &&= [];
    this.redraw();
  };

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    process.stdout.off('resize', this.repaint);
    this.terminal.off('resume', this.repaint);
    this.terminal.release();
  }

  async #draw(): Promise<void> {
    const { drawFrame } = await loadView();
    this.#timer = undefined;
    if (this.#closed) return;
    const { terminal } = this;
    const { rows } = terminal.size;
    const lines = drawFrame(this.frame()).slice(0, rows);
    if (!this.#lines) {
      terminal.claim(() => {
        this.#lines = undefined;
        return LEAVE;
      });
      terminal.write(ENTER);
    }
    const changes = lines.flatMap((line, row) =>
      line === this.#lines?.[row] ? [] : `\x1b[${row + 1}H\x1b[2K${line}\x1b[0m`,
    );
    this.#lines = lines;
    if (changes.length > 0) terminal.write(`\x1b[?2026h${changes.join('')}\x1b[?2026l`);
    this.#drawnAt = steadyNow();
    this.shownAt ??= this.#drawnAt;
  }
}
