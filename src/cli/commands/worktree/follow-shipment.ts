// Runs a shipment from the command line. A question from git, ssh or a hook is put to the user, and
// Ctrl-C stops git.
import type { Client } from '../../../client/client.js';
import type { ShipOptions } from '../../../client/worktree-handle.js';
import { codeOf } from '../../../protocol/errors.js';
import type { Shipment } from '../../../protocol/workspace.js';
import { oneAtATime } from '../../../system/timers.js';
import { isInteractive } from '../../conversation/action-prompter.js';
import { errorText } from '../../io/error-text.js';
import { printableText } from '../../io/printable.js';
import { shortId, terminalOf } from '../../resolve-session.js';
import type { Context } from '../common/context.js';

/** Watches the terminal in which git is running. */
class GitTerminal {
  #sessionId?: string;
  #stopping = false;
  #lastQuestion?: string;
  /** The terminal whose output the user has seen as it came. */
  relayed?: string;

  constructor(
    private readonly context: Context,
    private readonly client: Client,
  ) {}

  /** Resolves once the user has been given their terminal back. */
  readonly check = oneAtATime(() =>
    this.#check().catch((error: unknown) => {
      // A step's terminal is deleted when the shipment ends.
      if (codeOf(error) !== 'session_not_found') this.context.notify(errorText(error));
    }),
  );

  readonly onProgress = ({ sessionId }: Shipment): void => {
    this.#sessionId = sessionId;
    void this.check();
  };

  readonly stop = (): void => {
    this.context.notify('Stopping git. Press Ctrl-C again to exit without waiting.');
    this.#stopping = true;
    void this.check();
  };

  async ended(): Promise<void> {
    this.#sessionId = undefined;
    await this.check();
  }

  async #check(): Promise<void> {
    const { context } = this;
    const sessionId = this.#sessionId;
    if (!sessionId) return;
    const session = terminalOf(await this.client.session(sessionId));
    if (this.#stopping) return void (await session.close());
    const { question } = session.facts;
    const key = question && `${sessionId} ${question.number}`;
    if (!question || key === this.#lastQuestion) return;
    this.#lastQuestion = key;
    const advice = `Answer it in the inbox, or with "holdfast attach ${shortId(sessionId)}".`;
    if (!isInteractive(context) || this.relayed === sessionId)
      return context.notify(`git is asking: ${question.line.trim()}\n${advice}`);
    this.relayed = sessionId;
    const { relayTerminal } = await import('../../attach/run-relay.js');
    const { detachKey } = await context.settings();
    if ((await relayTerminal(context, session, { detachKey })) === 'detached')
      context.notify(`git is still waiting. ${advice}`);
  }
}

/** Prints what git printed, and any warning. */
export async function followShipment(
  context: Context,
  ship: (options: ShipOptions) => Promise<Shipment>,
): Promise<Shipment> {
  const terminal = new GitTerminal(context, await context.client());
  process.once('SIGINT', terminal.stop);
  const shipment = await ship({ onProgress: terminal.onProgress }).finally(() => {
    process.off('SIGINT', terminal.stop);
    return terminal.ended();
  });
  const { output = '', warning } = shipment;
  if (output.trim() && !terminal.relayed && !context.json)
    await context.write(`${printableText(output).trimEnd()}\n`, process.stderr);
  if (warning) context.notify(warning);
  return shipment;
}
