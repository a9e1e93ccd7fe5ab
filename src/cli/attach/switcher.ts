// Moves the user's terminal between sessions and the dashboard, until they detach.
import type { TerminalHandle } from '../../client/session-handle.js';
import { waitAtMost } from '../../system/timers.js';
import type { Key } from '../../vt/input/key-decoder.js';
import type { Context } from '../commands/common/context.js';
import type { Dashboard, Entrance } from '../dashboard/dashboard.js';
import { errorText } from '../io/error-text.js';
import { exitCodeOfWait } from '../io/exit-codes.js';
import { FLUSH_KEYS_MS } from '../io/key-sender.js';
import { UsageError } from '../io/usage-error.js';
import { nameOf, terminalOf } from '../resolve-session.js';
import { Attachment, type AttachmentDeps } from './attachment.js';
import { reservedKeys } from './reserved-keys.js';
import { UserTerminal } from './user-terminal.js';
import { WindowMarks } from './window-marks.js';

/** How long an exiting command waits to note its place in the session and to end its visit. */
const LEAVE_MS = 3000;

/** Sessions that are remembered, so that returning to one takes no lookup. */
const MAX_ATTACHMENTS = 16;

export interface SwitcherOptions {
  readOnly?: boolean;
  /** Prints each session's scrollback even if this window has had it. */
  scrollback?: boolean;
}

export function requireTerminal(command: string, inScripts: string): void {
  if (!process.stdin.isTTY || !process.stdout.isTTY)
    throw new UsageError(`${command} needs a terminal. In a script, use ${inScripts}.`);
}

export class Switcher {
  readonly #attachments = new Map<string, Attachment>();
  readonly #leaving = new Set<Promise<void>>();
  #current?: Attachment;
  #dashboard?: Dashboard;

  private constructor(
    private readonly context: Context,
    private readonly deps: AttachmentDeps,
    private readonly trouble: { cause?: string },
  ) {}

  static async connect(context: Context, options: SwitcherOptions): Promise<Switcher> {
    const keys = reservedKeys(await context.settings());
    const trouble: { cause?: string } = {};
    const onTrouble = (cause?: string): void => void (trouble.cause = cause);
    const client = await context.client({ retryForever: true, human: true, onTrouble });
    const role = client.login?.role;
    const watchOnly = Boolean(options.readOnly) || role === 'viewer';
    const readOnly = watchOnly || role === 'approver';
    const [terminal, marks] = [new UserTerminal(), new WindowMarks()];
    if (!options.scrollback) marks.load();
    const local = await context.isLocal();
    const deps = { output: context, client, terminal, marks, keys, readOnly, watchOnly, local };
    return new Switcher(context, deps, trouble);
  }

  /** Starts in the session, or else in the dashboard. Returns the exit code. */
  async run(first?: TerminalHandle): Promise<number> {
    const { context } = this;
    const { terminal, marks } = this.deps;
    if (first) await this.#arrive(first);
    terminal.handleSignals();
    terminal.open();
    process.on('exit', marks.save);
    const ended = await this.#alternate().finally(terminal.close);
    const session = this.#current?.session;
    if (session && !ended && terminal.showing) await context.write('\n');
    await this.#finish();
    if (!session) return 0;
    if (!ended) {
      await context.print({ session: session.facts });
      // From the dashboard, the user may have closed it.
      const still = this.#dashboard ? '' : ` ${nameOf(session.facts)} keeps running.`;
      context.notify(`Detached.${still}`);
      return 0;
    }
    const outcome = await session.wait({ kind: 'exit' });
    await context.print({ outcome, session: session.facts });
    if (outcome.kind !== 'lost') context.notify(`${nameOf(session.facts)} has ended.`);
    return exitCodeOfWait(context, outcome, session.facts);
  }

  /** Returns true if a session ended before the user ever opened the dashboard. */
  async #alternate(): Promise<boolean> {
    for (let entrance: Entrance | undefined = this.#current ? undefined : { reason: 'start' }; ;) {
      if (entrance) {
        const exit = await (await this.#loadDashboard()).open(entrance);
        if (!exit) return false;
        if (exit.key) this.#send(exit.key);
      }
      const current = this.#current;
      if (!current) return false;
      const from = current.session.id;
      try {
        const reason = await current.show();
        if (reason === 'detach') return false;
        if (reason === 'resumed') entrance = undefined;
        else if (reason !== 'ended' && reason !== 'ended_with_gap') entrance = { reason, from };
        else if (!this.#dashboard) return true;
        else entrance = this.#end(from, `${nameOf(current.session.facts)} has ended.`);
      } catch (error) {
        if (!this.#dashboard) throw error;
        entrance = this.#end(from, errorText(error));
      }
    }
  }

  #send({ bytes }: Key): void {
    this.#current?.sender?.type(bytes);
  }

  /** The session's last screen will not be drawn again, so it stays in the window. */
  #end(from: string, message: string): Entrance {
    const { terminal } = this.deps;
    if (terminal.showing === from) {
      terminal.write('\r\n');
      terminal.showing = undefined;
    }
    this.#leave();
    this.#attachments.delete(from);
    return { reason: 'ended', from, message };
  }

  readonly #arrive = async (session: TerminalHandle, signal?: AbortSignal): Promise<void> => {
    const attachment = this.#attachments.get(session.id) ?? new Attachment(session, this.deps);
    await attachment.arrive();
    if (signal?.aborted) return this.#track(attachment.leave());
    if (attachment !== this.#current) this.#leave();
    this.#current = attachment;
    this.#attachments.delete(session.id);
    this.#attachments.set(session.id, attachment);
    const [oldest = ''] = this.#attachments.keys();
    if (this.#attachments.size > MAX_ATTACHMENTS) this.#attachments.delete(oldest);
  };

  #leave(): void {
    if (this.#current) this.#track(this.#current.leave());
    this.#current = undefined;
  }

  #track(leaving: Promise<void>): void {
    this.#leaving.add(leaving);
    void leaving.finally(() => this.#leaving.delete(leaving));
  }

  async #finish(): Promise<void> {
    const senders = [...this.#attachments.values()].flatMap(({ sender }) => sender ?? []);
    this.#leave();
    await waitAtMost(FLUSH_KEYS_MS, Promise.all(senders.map((sender) => sender.finish())));
    if (!this.trouble.cause) await waitAtMost(LEAVE_MS, Promise.all(this.#leaving));
    for (const sender of senders) sender.reportUnacknowledged();
  }

  async #loadDashboard(): Promise<Dashboard> {
    const { Dashboard } = await import('../dashboard/dashboard.js');
    const { client } = this.deps;
    return (this.#dashboard ??= new Dashboard({
      ...this.deps,
      context: this.context,
      trouble: this.trouble,
      wasAttached: (sessionId) => this.#attachments.has(sessionId),
      attach: async (sessionId, signal) => {
        const known = this.#attachments.get(sessionId)?.session;
        await this.#arrive(
          known ?? terminalOf(await client.session(sessionId, { signal })),
          signal,
        );
      },
    }));
  }
}
