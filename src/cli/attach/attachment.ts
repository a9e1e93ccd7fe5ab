// The user's stay in one session, which can be left and come back to: the session's size and lease,
// and what of its screen and scrollback the window has.
import type { Client } from '../../client/client.js';
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Screen } from '../../protocol/screen.js';
import { oneAtATime } from '../../system/timers.js';
import { rejectFeedbackLoop } from '../io/feedback-loop.js';
import { KeySender } from '../io/key-sender.js';
import type { Output } from '../io/output.js';
import { printable } from '../io/printable.js';
import { fitEnd } from '../io/text-width.js';
import type { VisitHandle } from '../io/visit-handle.js';
import { fitWindow, windowSize } from '../io/window-size.js';
import { nameOf } from '../resolve-session.js';
import { ArrivalHint } from './arrival-hint.js';
import { relay, type Opening, type RelayEnding } from './relay.js';
import { keyLabel, type ReservedKeys } from './reserved-keys.js';
import { AnsiScreen, ERASE_WINDOW } from './scrollback.js';
import type { UserTerminal } from './user-terminal.js';
import type { WindowMarks } from './window-marks.js';

const SCROLLBACK_ROWS = 1000;

/** A screen that comes later than this may have lines that the window never showed. */
const MARK_TIMEOUT_MS = 2000;

export interface AttachmentDeps {
  output: Output;
  client: Client;
  terminal: UserTerminal;
  marks: WindowMarks;
  keys: ReservedKeys;
  /** Sends no keys. */
  readOnly: boolean;
  /** Also gives no answers, and marks nothing as seen. */
  watchOnly: boolean;
  /** The services run on this machine. */
  local: boolean;
}

interface Snapshot {
  screen: Screen;
  lines: AnsiScreen;
  /** How many of the lines are on the screen. Never too few. */
  visible: number;
  /** The same screen without scrollback, unless the session printed in between. */
  plain?: Screen;
}

export class Attachment {
  readonly sender?: KeySender;
  #visit?: VisitHandle;
  #marking: Promise<unknown> = Promise.resolve();
  /** The window has the session's size, and got its scrollback. */
  #marked = false;
  #stays = 0;

  constructor(
    readonly session: TerminalHandle,
    private readonly deps: AttachmentDeps,
  ) {
    if (!deps.readOnly) this.sender = new KeySender(deps.output, session, this.#fit);
  }

  /** Resizes run in sequence, so that a retry cannot apply an older size last. */
  readonly #fit = oneAtATime(async () => {
    if (this.#visit && !this.deps.readOnly)
      await fitWindow(this.deps.output, this.session, this.#visit);
  });

  /** Call before `show`. Throws if the session's output would be fed back into it. */
  async arrive(): Promise<void> {
    this.#stays++;
    this.#visit ??= await rejectFeedbackLoop(this.deps.client, this.session);
  }

  async show(): Promise<RelayEnding> {
    const { output, terminal, keys } = this.deps;
    this.#marked = false;
    const onResize = (): void => void this.#fit();
    const options = { keys, sender: this.sender, opening: this.#open, onResize };
    void this.#markSeen();
    const ending = await relay(output, terminal, this.session, options);
    void this.sender?.finish();
    this.#marking = Promise.all([this.#markSeen(), this.#marked ? this.#mark() : this.#marking]);
    return ending;
  }

  /** Gives the session its own size back, once the keys typed so far have arrived. */
  async leave(): Promise<void> {
    const stays = this.#stays;
    await Promise.all([this.sender?.finish(), this.#marking]);
    if (this.#stays !== stays) return;
    const visit = this.#visit;
    this.#visit = undefined;
    await visit?.leave();
  }

  readonly #open: Opening = async (filter, signal) => {
    const { session, deps } = this;
    const { terminal, marks, readOnly, local } = deps;
    const sshAgent = process.env.SSH_AUTH_SOCK;
    const prepare = async (): Promise<void> => {
      if (sshAgent && !readOnly && local) await this.#visit?.join({ sshAgent });
      await Promise.all([this.#fit(), this.#marking]);
    };
    // In an outage, a reserved key must not wait for these calls.
    signal.throwIfAborted();
    await new Promise((resolve, reject) => {
      signal.addEventListener('abort', resolve);
      prepare().then(resolve, reject);
    });
    const { rows = session.facts.rows, cols = session.facts.cols } = windowSize();
    const fits = rows === session.facts.rows && cols === session.facts.cols;
    const { screen, lines, visible, plain } = await this.#snapshot(fits, signal);
    signal.throwIfAborted();

    const overflows = rows < screen.rows || cols < screen.cols;
    this.#makeRoom(rows, cols, overflows ? screen : undefined);
    terminal.write(`\x1b]2;${this.#place()}\x07`);
    terminal.write(filter(Buffer.from(lines.draw(visible, marks.get(session.id)))));
    this.#marked = fits;
    if (fits) marks.set(session.id, { ...lines.mark(visible), screen: [] });
    if (overflows || !plain) return { cursor: screen.offset };
    const hint = new ArrivalHint(plain, {
      ...{ text: this.#directions(cols - 3), size: { rows, cols }, filter },
      fetchScreen: (abort) => session.screen({ format: 'ansi' }, { signal: abort }),
      write: (data) => terminal.write(data),
    });
    return { cursor: screen.offset, hint };
  };

  /**
   * Another session's screen is erased, since it is drawn again when the user returns there. Anything
   * else in the window is scrolled into the scrollback, followed by a heading.
   */
  #makeRoom(rows: number, cols: number, tooLarge: Screen | undefined): void {
    const { terminal, marks, output } = this.deps;
    const previous = terminal.showing;
    terminal.showing = this.session.id;
    if (previous) {
      terminal.write(ERASE_WINDOW);
      const mark = marks.get(previous);
      if (mark) mark.screen = [];
    }
    if (previous === this.session.id) return;
    terminal.write(`\r\x1b[K\x1b[2m${this.#directions(cols - 1)}\x1b[0m\r\n`);
    if (tooLarge) {
      output.notify(
        `${nameOf(this.session.facts)} has ${tooLarge.rows} rows and ${tooLarge.cols} columns, more than this window.`,
      );
    }
    terminal.write('\n'.repeat(rows - 1));
  }

  #place(): string {
    const { facts } = this.session;
    return printable(`${nameOf(facts)} on ${facts.node}`);
  }

  /** In a narrow window, how to leave matters most. */
  #directions(width: number): string {
    const { keys, readOnly } = this.deps;
    const leave = `${keyLabel(keys.detach)} detaches`;
    const open = keys.dashboard && `${keyLabel(keys.dashboard)} opens the dashboard`;
    const ways = open && width >= 64 ? `${leave}, ${open}` : leave;
    const place = `${readOnly ? 'Watching' : 'In'} ${this.#place()}`;
    return fitEnd(`${fitEnd(place, Math.max(8, width - ways.length - 3))} | ${ways}`, width);
  }

  async #snapshot(withScrollback: boolean, signal: AbortSignal): Promise<Snapshot> {
    const fetch = (scrollback: number): Promise<Screen> =>
      this.session.screen({ format: 'ansi', scrollback }, { signal });
    const [plain, screen = plain] = await Promise.all([
      fetch(0),
      withScrollback ? fetch(SCROLLBACK_ROWS) : undefined,
    ]);
    const lines = new AnsiScreen(screen.ansi ?? '');
    const same = (['offset', 'rows', 'cols'] as const).every((key) => plain[key] === screen[key]);
    if (!same) return { screen, lines, visible: screen.rows };
    return { screen, lines, visible: new AnsiScreen(plain.ansi ?? '').lineCount, plain };
  }

  async #markSeen(): Promise<void> {
    if (this.deps.watchOnly) return;
    const signal = AbortSignal.timeout(MARK_TIMEOUT_MS);
    // If this fails, the session's results only stay unseen.
    await this.session.call('session.markSeen', {}, { signal }).catch(() => {});
  }

  async #mark(): Promise<void> {
    const { marks, terminal } = this.deps;
    try {
      const { lines, visible } = await this.#snapshot(true, AbortSignal.timeout(MARK_TIMEOUT_MS));
      const mark = lines.mark(visible);
      const erased = ![undefined, this.session.id].includes(terminal.showing);
      marks.set(this.session.id, erased ? { ...mark, screen: [] } : mark);
    } catch {
      // The mark from the arrival stays, so at worst some lines are printed again.
    }
  }
}
