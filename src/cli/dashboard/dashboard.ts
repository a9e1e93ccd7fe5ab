// The dashboard's state, and where each key goes. It lives on between openings, but fetches nothing
// while the user is attached.
import { setMaxListeners } from 'node:events';
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import type { Key } from '../../vt/input/key-decoder.js';
import type { AttachmentDeps } from '../attach/attachment.js';
import { purposeOf } from '../attach/reserved-keys.js';
import type { Context } from '../commands/common/context.js';
import { paintFor } from '../conversation/styles.js';
import { printable } from '../io/printable.js';
import { COMMANDS, hintsFor, openSelected, type CommandHost } from './commands.js';
import { answer, questionOf } from './dialogs/answer.js';
import { isCancel, ReadingTime, type Dialog } from './dialogs/dialog.js';
import { Reader } from './dialogs/reader.js';
import { Display } from './display.js';
import { homeOf, layOut } from './layout.js';
import { LineEditor } from './line-editor.js';
import { Glance } from './glance.js';
import { SessionList } from './session-list.js';
import { matching, ordered, SessionTable } from './session-table.js';
import { StatusLines } from './status-lines.js';
import type { Frame, KeyHint } from './view/frame.js';

/** A reserved key that follows the dashboard's key within this time is sent to the session. */
const SEND_KEY_MS = 700;

export interface Entrance {
  reason: 'start' | 'dashboard' | 'last' | 'next' | 'ended';
  /** The session that the user comes from. */
  from?: string;
  message?: string;
}

/** The dashboard has called `attach`. `key` is to be sent to that session. */
export interface Exit {
  key?: Key;
}

export interface DashboardDeps extends AttachmentDeps {
  context: Context;
  trouble: { cause?: string };
  wasAttached(sessionId: string): boolean;
  /** Makes a terminal the one that the user is attached to. */
  attach(sessionId: string, signal: AbortSignal): Promise<void>;
}

const SEARCH_KEYS: KeyHint[] = [
  ['Enter', 'go there'],
  ['Tab', 'keep the filter'],
  ['Esc', 'clear'],
];

export class Dashboard implements CommandHost {
  readonly client: CommandHost['client'];
  readonly keys: CommandHost['keys'];
  readonly local: boolean;
  readonly lookup: Context;
  readonly may: CommandHost['may'];
  readonly list: SessionList;
  readonly paint = paintFor(process.stdout);
  readonly coloured = process.stdout.hasColors();
  readonly redraw = (): void => this.#display?.redraw();
  readonly #status = new StatusLines(this.redraw);
  readonly #table = new SessionTable();
  readonly #query = new LineEditor();
  readonly #glance = new Glance(this);
  readonly #dialogs: Dialog[] = [];
  #typingQuery = false;
  /** The search was edited, and the selection has yet to be put on its first result. */
  #onBestMatch = false;
  /** Counts the work that has held the keys. */
  #turns = 0;
  /** What the table's entries were last made from. */
  #tableOf = '';
  #pageRows = 1;
  #place = '';
  /** The sessions that the user was in, the latest first. */
  #recent: string[] = [];
  /** The terminal that Escape returns to. */
  #attached?: string;
  #display?: Display;
  #close?: (result: { exit?: Exit; error?: unknown }) => void;
  /** No key has come since the dashboard's own key. */
  #justOpened = false;
  /** Set after a session ended under the user's fingers. */
  #ignoringKeys?: ReadingTime;

  constructor(private readonly deps: DashboardDeps) {
    const { client, keys, local, context, readOnly, watchOnly } = deps;
    [this.client, this.keys, this.local, this.lookup] = [client, keys, local, context];
    this.may = { operate: !readOnly, answer: !watchOnly };
    this.list = new SessionList(client);
  }

  get size(): { rows: number; cols: number } {
    return this.deps.terminal.size;
  }

  get current(): SessionFacts | undefined {
    return this.list.sessions.get(this.#attached ?? '');
  }

  /** Resolves when the user goes to a terminal, or with `undefined` when they quit. */
  async open({ reason, from, message }: Entrance): Promise<Exit | undefined> {
    const { terminal, context } = this.deps;
    const { url } = await context.settings();
    const where = url && new URL(url).host;
    this.#place = printable(
      `${this.may.operate ? '' : 'read-only  '}${this.client.owner}${where ? `@${where}` : ''}`,
    );
    if (from) this.#visit(from);
    this.#attached = reason === 'ended' ? undefined : from;
    this.#justOpened = reason === 'dashboard';
    this.#ignoringKeys = reason === 'ended' ? new ReadingTime(this.redraw) : undefined;
    this.#status.say(message ?? '');

    const closing = new AbortController();
    // Each of the list's calls listens to it, and Node's warning would be printed over the screen.
    setMaxListeners(100, closing.signal);
    const closed = new Promise<{ exit?: Exit; error?: unknown }>((resolve) => {
      this.#close = (result) => {
        this.#close = undefined;
        terminal.keyboard.hold();
        resolve(result);
      };
    });
    const fail = (error: unknown): void => this.#close?.({ error });
    this.#display = new Display(terminal, () => this.#frame(), fail);
    // Outages have a line of their own.
    context.divertNotices = (text) =>
      /Still trying\.$|responding again\.$/.test(text) || this.say(text);
    terminal.on('hangup', this.quit);
    this.list.follow(closing.signal).catch(fail);
    void this.#redrawOnChanges(closing.signal);
    if (reason === 'last') this.goToLast();
    else if (reason === 'next') this.goToNext();
    else this.#listen();

    const { exit, error } = await closed;
    closing.abort();
    this.#closeDialogs();
    this.#clearQuery();
    const marking = this.#glance.lookAt(undefined);
    terminal.off('hangup', this.quit);
    this.#display.close();
    [this.#display, context.divertNotices] = [undefined, undefined];
    if (error !== undefined) throw error;
    if (!exit) await marking;
    return exit;
  }

  readonly quit = (): void => this.#close?.({});

  push(dialog: Dialog): void {
    if (this.#close) this.#dialogs.push(dialog);
    else dialog.onClose?.();
  }

  pop(): void {
    this.#dialogs.pop()?.onClose?.();
  }

  say(text: string): void {
    this.#status.say(text);
  }

  markSeen(sessionId: string): void {
    // If this fails, the results only stay unseen.
    if (this.may.answer) this.client.call('session.markSeen', { sessionId }).catch(() => {});
  }

  run(label: string, work: () => Promise<string>): void {
    void this.#status.during(label, async () => this.say(await work()));
  }

  runFirst(label: string, work: (signal: AbortSignal) => Promise<void>): void {
    const { keyboard } = this.deps.terminal;
    const interrupts = ({ name }: Key): boolean => name === 'ctrl+c' || name === this.keys.detach;
    const turn = ++this.#turns;
    // The work may itself have started other work that holds the keys.
    void this.#status
      .during(label, () => keyboard.holdDuring(work, interrupts))
      .then(() => turn === this.#turns && this.#listen());
  }

  follow(sessionId: string, successorId: string): void {
    if (this.#table.selected?.facts.sessionId === sessionId) this.#select(successorId);
    this.#recent = this.#recent.map((each) => (each === sessionId ? successorId : each));
    if (this.#attached === sessionId) this.#attached = successorId;
  }

  async goTo(facts: SessionFacts, signal: AbortSignal): Promise<void> {
    const { sessionId, kind, lifecycle, reachable } = facts;
    if (kind === 'terminal' && facts.pty && reachable && !isFinished(lifecycle))
      return this.#attach(sessionId, signal);
    this.list.note(facts);
    this.#clearQuery();
    this.#visit(sessionId);
    this.markSeen(sessionId);
    this.#closeDialogs();
    this.push(new Reader(this, facts));
  }

  goToLast(): void {
    // From a session, the last one is the other. Otherwise it is the one that was just left.
    const target = this.#recent.find((sessionId) => sessionId !== this.#attached);
    this.runFirst('Going to the last session', async (signal) => {
      if (!target) return this.say('You have not been in another session yet.');
      if (this.deps.wasAttached(target)) return this.#attach(target, signal);
      return this.goTo((await this.client.session(target, { signal })).facts, signal);
    });
  }

  goToNext(): void {
    this.runFirst('Looking for what needs you', async (signal) => {
      await this.list.whenFresh(signal);
      const needing = [
        ...new Set(this.list.items.flatMap(({ session }) => session?.sessionId ?? [])),
      ];
      // Going on from the last one reaches them all, even if the user answers none.
      const at = needing.indexOf(this.#recent[0] ?? '');
      const target = [...needing.slice(at + 1), ...needing].find((each) => each !== this.#attached);
      if (!target) return this.say(`Nothing${needing.length > 0 ? ' else' : ''} needs you.`);
      const { facts } = await this.client.session(target, { signal });
      await this.goTo(facts, signal);
      if (facts.kind === 'agent' && questionOf(this, target)) answer(this, facts);
    });
  }

  back(key?: Key): void {
    const target = this.#attached;
    if (this.#query.text) this.#clearQuery();
    else if (target) this.runFirst('Going back', (signal) => this.#attach(target, signal, key));
  }

  move(by: number | 'pageup' | 'pagedown'): void {
    const rows = typeof by === 'number' ? by : this.#pageRows * (by === 'pageup' ? -1 : 1);
    this.#table.moveTo(this.#table.position + rows);
  }

  search(): void {
    this.#typingQuery = true;
  }

  async #attach(sessionId: string, signal: AbortSignal, key?: Key): Promise<void> {
    await this.deps.attach(sessionId, signal);
    if (!signal.aborted) this.#close?.({ exit: { key } });
  }

  #visit(sessionId: string): void {
    this.#recent = [...new Set([sessionId, ...this.#recent])].slice(0, 2);
    this.#select(sessionId);
  }

  #select(sessionId: string): void {
    this.#table.select(sessionId);
    this.#tableOf = '';
  }

  #clearQuery(): void {
    [this.#query.text, this.#typingQuery] = ['', false];
  }

  #listen(): void {
    if (!this.#close) return;
    this.deps.terminal.keyboard.listen({ onKey: (key) => this.#handle(key) });
    this.redraw();
  }

  #handle(key: Key): void {
    if (key.released || key.name === 'other') return;
    try {
      this.#onKey(key);
    } catch (error) {
      this.#status.fail(error);
    }
    this.redraw();
  }

  #onKey(key: Key): void {
    const { name } = key;
    const purpose = purposeOf(this.keys, name);
    if (purpose === 'detach') return this.quit();
    if (this.#ignoringKeys?.over === false) return;
    const quick =
      this.#justOpened && steadyNow() < (this.#display?.shownAt ?? Infinity) + SEND_KEY_MS;
    this.#justOpened = false;
    this.#status.say('');
    if (purpose && quick) return this.back(key);
    if (purpose === 'last') return this.goToLast();
    if (purpose === 'next') return this.goToNext();
    if (name === 'ctrl+z') return this.deps.terminal.suspend();
    if (name === 'ctrl+l') return this.#display?.repaint();
    const dialog = this.#dialogs.at(-1);
    if (purpose) return dialog ? this.#closeDialogs() : this.back();
    if (dialog) return dialog.onKey(key);
    if (this.#typingQuery) return this.#onQueryKey(key);
    const command = COMMANDS.find(({ keys }) => keys.includes(name));
    if (!command) return;
    if (command.needs && !this.may[command.needs]) throw new Error('You can only watch here.');
    // The key means the row that the user saw, so the table is made again only if it has to be.
    const run = (): void => {
      if (this.#tableOf === '') this.#updateTable();
      command.run(this, this.#table.selected?.facts);
    };
    if (command.immediate || this.list.loaded) return run();
    this.#whenFresh(run);
  }

  #closeDialogs(): void {
    while (this.#dialogs.length > 0) this.pop();
  }

  #whenFresh(then: () => void): void {
    this.runFirst('Loading', async (signal) => {
      await this.list.whenFresh(signal);
      if (!signal.aborted) then();
    });
  }

  #onQueryKey(key: Key): void {
    const { name } = key;
    const by = ({ up: -1, 'ctrl+p': -1, down: 1, 'ctrl+n': 1 } as Partial<Record<string, number>>)[
      name
    ];
    if (isCancel(key) || (name === 'backspace' && !this.#query.text)) return this.#clearQuery();
    if (name === 'tab') this.#typingQuery = false;
    else if (name === 'enter') {
      // The search may have been typed ahead, for a session that is newer than the list.
      this.#whenFresh(() => {
        this.#updateTable();
        const facts = this.#table.selected?.facts;
        if (facts) openSelected(this, facts);
      });
    } else if (by) {
      this.#updateTable();
      this.move(by);
      this.#onBestMatch = false;
    } else if (this.#query.onKey(key)) [this.#onBestMatch, this.#tableOf] = [true, ''];
  }

  #updateTable(): void {
    const { list } = this;
    const source = `${list.changed.count} ${this.#query.text}`;
    if (source === this.#tableOf || !list.loaded) return;
    this.#tableOf = source;
    const all = ordered(list.sessions.values(), list.items);
    this.#table.update(matching(all, this.#query.text, homeOf(this)));
    if (this.#onBestMatch && this.#query.text) this.#table.moveTo(0);
    this.#onBestMatch &&= !list.fresh;
  }

  async #redrawOnChanges(signal: AbortSignal): Promise<void> {
    while (await this.list.changed.wait(Infinity, signal)) this.redraw();
  }

  #frame(): Frame {
    this.#updateTable();
    const { cols } = this.size;
    const [dialog, query] = [this.#dialogs.at(-1), this.#query];
    const { selected } = this.#table;
    void this.#glance.lookAt(dialog?.fullScreen ? undefined : selected?.facts);
    const statuses = this.#status.lines(this.list, this.deps.trouble.cause, cols - 2);
    const showsQuery = !dialog && (this.#typingQuery || query.text !== '');
    if (showsQuery) statuses.push({ text: `/${query.draw(cols - 3, this.#typingQuery)}` });
    const ignoring = this.#ignoringKeys?.onDraw() === false;
    const frame = layOut({
      ...{ host: this, table: this.#table, place: this.#place, dialog, statuses },
      searching: query.text !== '',
      preview: this.#glance.preview,
      keys: ignoring ? [] : this.#typingQuery ? SEARCH_KEYS : hintsFor(this, selected),
    });
    this.#pageRows = Math.max(1, frame.rows.length);
    if (frame.panel && !dialog) this.#glance.onShown();
    return frame;
  }
}
