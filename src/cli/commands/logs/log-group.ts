// Prints several sessions' output together, with each session's name before its lines.
import pLimit from 'p-limit';
import type { SessionHandle } from '../../../client/session-handle.js';
import { codeOf } from '../../../protocol/errors.js';
import { paintFor } from '../../conversation/styles.js';
import { errorText } from '../../io/error-text.js';
import { rejectFeedbackLoop } from '../../io/feedback-loop.js';
import type { Output } from '../../io/output.js';
import { nameOf, shortId, terminalOf } from '../../resolve-session.js';
import type { Context } from '../common/context.js';
import { errorTextFor, SESSION_CONCURRENCY } from '../common/for-each-session.js';
import { printSession, type Group, type LogOptions } from './print-session.js';

/** Without red, which would look like an error. */
const COLOURS = [
  ...(['cyan', 'yellow', 'green', 'magenta', 'blue'] as const),
  ...(['cyanBright', 'yellowBright', 'greenBright', 'magentaBright', 'blueBright'] as const),
];

/** Small, so that a flood in one session delays the others little, and memory stays bounded. */
const PAGE_BYTES = 64 << 10;

/** How long a wait for output holds its turn: when every session has one, and when they must share. */
const WAIT_MS = 10_000;
const SHARED_WAIT_MS = 200;

export class LogGroup {
  /** Some session's output could not be printed. */
  failed = false;
  readonly #turns = pLimit(SESSION_CONCURRENCY);
  /** stdout and stderr may be one pipe, in which two unfinished writes would mix. */
  readonly #writes = pLimit(1);
  /** The ids of the sessions whose name another of the first sessions has too. */
  readonly #namesakes = new Set<string>();
  #width = 0;
  #added = 0;
  #active = 0;

  constructor(
    private readonly context: Context,
    private readonly options: LogOptions,
    first: (SessionHandle | Error)[],
  ) {
    const sessions = first.flatMap((each) => (each instanceof Error ? [] : each));
    const newest = new Map(sessions.map(({ id, facts }) => [nameOf(facts), id]));
    for (const session of sessions) {
      if (newest.get(nameOf(session.facts)) !== session.id) this.#namesakes.add(session.id);
      this.#width = Math.max(this.#width, this.#labelOf(session).length);
    }
  }

  /** Resolves when the session is printed or has failed. Rejects only if nothing can be written. */
  async add(target: SessionHandle | Error, overrides?: LogOptions): Promise<void> {
    if (target instanceof Error) return this.#fail(errorText(target));
    this.#active++;
    try {
      await this.#print(target, { ...this.options, ...overrides });
    } catch (error) {
      if (codeOf(error) === 'EPIPE') throw error;
      if (codeOf(error) !== 'session_not_found') return this.#fail(errorTextFor(target, error));
      this.context.notify(`${this.#labelOf(target)} has been deleted.`);
    } finally {
      this.#active--;
    }
  }

  #fail(message: string): void {
    this.failed = true;
    this.context.notify(message);
  }

  #labelOf({ id, facts }: SessionHandle): string {
    return this.#namesakes.has(id) ? shortId(id) : nameOf(facts);
  }

  async #print(handle: SessionHandle, options: LogOptions): Promise<void> {
    const { context } = this;
    const session = terminalOf(handle);
    const colour = COLOURS[this.#added++ % COLOURS.length] ?? 'cyan';
    const [paintOut, paintErrors] = [paintFor(process.stdout), paintFor(process.stderr)];
    const group: Group = {
      // The name is looked up for each line, since the session may be renamed.
      prefix: (destination) => {
        const label = this.#labelOf(session);
        this.#width = Math.max(this.#width, label.length);
        const paint = destination === process.stdout ? paintOut : paintErrors;
        return `${paint(colour, `${label.padEnd(this.#width)} |`)} `;
      },
      inTurn: (step) => this.#turns(step),
      maxWaitMs: () => (this.#active > SESSION_CONCURRENCY ? SHARED_WAIT_MS : WAIT_MS),
      pageBytes: PAGE_BYTES,
    };
    const output: Output = {
      json: context.json,
      notify: (message) => context.notify(`${this.#labelOf(session)}: ${message}`),
      write: (data, stream) => this.#writes(() => context.write(data, stream)),
      print: (value) =>
        context.print({ sessionId: session.id, name: session.facts.name, ...Object(value) }),
    };
    const client = await context.client();
    const visit = options.follow && (await this.#turns(() => rejectFeedbackLoop(client, session)));
    await printSession(output, session, options, group).finally(() => visit && visit.leave());
  }
}
