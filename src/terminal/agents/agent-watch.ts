// Follows the coding agent whose own interface is a terminal's foreground job. The activity samples find
// the agent. From then on its screen is read after output, and each change of state is journaled.
import { isDeepStrictEqual } from 'node:util';
import type { Activity, EventDraft } from '../../protocol/session.js';
import type { TerminalAgent } from '../../protocol/terminal-agent.js';
import type { SessionServices } from '../../session/session-services.js';
import { shellDirectory } from '../../store/layout.js';
import { steadyNow } from '../../system/clock.js';
import type { ProcessStat } from '../../system/process-identity.js';
import { oneAtATime } from '../../system/timers.js';
import type { SessionOutput } from '../output/session-output.js';
import type { SessionScreen } from '../screen/session-screen.js';
import type { TerminalState, TerminalStore } from '../stored-state.js';
import { findAgent, isInForeground } from './agent-process.js';
import { activityOf, agentFacts, stateEvent, type AgentRecord } from './agent-record.js';
import { catalogOf, type AgentCatalog, type AgentRules, type Reading } from './agent-rules.js';
import { readHookReport } from './launch-hooks.js';
import { StateFilter, type Look, type Verdict } from './state-filter.js';

/** The time between reads of the screen while output keeps coming, and while input is unanswered. */
const LOOK_PERIOD_MS = 250;
const EAGER_LOOK_PERIOD_MS = 40;

/** Lets the rest of a frame arrive. */
const FRAME_MS = 15;

const RETRY_MS = 1000;

const [CR, LF] = [0x0d, 0x0a];

interface Deps {
  output: Pick<SessionOutput, 'logs'>;
  screen: Pick<SessionScreen, 'read'>;
}

interface AgentListener {
  /** Asks for a sample of the job, which comes back through `onSample`. */
  onSampleNeeded(): void;
}

/** What is known about the present launch, and is not stored. */
interface Observation {
  filter: StateFilter;
  title?: string;
  text?: string;
  reading?: Reading;
  changedAt: number;
  /** The screen when the unanswered input was sent. */
  textAtInput?: string;
  /** A hook's report that no rule has applied since. */
  reported?: Reading;
}

export class AgentWatch {
  #seen?: Observation;
  #job: Look['job'] = 'busy';
  /** The title that the last launch left behind. */
  #staleTitle?: string;
  #lookedAt = 0;
  #timer?: NodeJS.Timeout;
  #timerDueAt = Infinity;

  constructor(
    private readonly store: TerminalStore,
    private readonly services: Pick<SessionServices, 'settings'>,
    private readonly deps: Deps,
    private readonly listener: AgentListener,
  ) {}

  get facts(): TerminalAgent | undefined {
    return this.#record && agentFacts(this.#record);
  }

  /** Absent if no agent is running. */
  get activity(): Activity | undefined {
    return this.#record && activityOf(this.#record);
  }

  /** The agent's state, unless input or the screen suggests that it is about to change. */
  get settledState(): TerminalAgent['state'] | undefined {
    const record = this.#record;
    const isSettled = this.#seen?.text !== undefined && !this.#seen.filter.isChanging;
    return isSettled && !record?.input ? record?.state : undefined;
  }

  /** Reads the screen now. It never rejects. */
  readonly look = oneAtATime(() => this.#look().catch(() => this.#lookIn(RETRY_MS)));

  onOutput(): void {
    const record = this.#record;
    if (!record) return;
    const period = record.input ? EAGER_LOOK_PERIOD_MS : LOOK_PERIOD_MS;
    this.#lookIn(Math.max(FRAME_MS, this.#lookedAt + period - steadyNow()));
  }

  /** `terminals` are the names under which a process may have the session's terminal open. */
  onSample(job: ProcessStat[], { state, confidence }: Activity, terminals: string[]): void {
    const waits = confidence === 'certain' ? 'reads' : 'polls';
    const [before, current] = [this.#job, this.#record];
    this.#job = state === 'needs_input' ? waits : state === 'busy' ? 'busy' : 'unknown';
    if (current && isInForeground(current)) {
      const isUndecided = !this.#seen?.reading || current.input;
      if (!this.#seen || (isUndecided && this.#job !== before)) this.#lookIn(0);
      return;
    }
    this.end();
    const found = findAgent(this.#catalog, job, terminals);
    if (!found || !isInForeground(found)) return;
    const last = this.store.state.agent;
    const resumed = last?.pid === found.pid && last.startTicks === found.startTicks;
    const { turns = 0, conversationId, inTurn, reportedAt } = resumed ? last : {};
    const kept = { turns, conversationId, inTurn, reportedAt };
    if (resumed) this.#staleTitle = undefined;
    this.#announce({ ...found, ...kept, state: 'starting', since: Date.now() });
    this.#lookIn(0);
  }

  /** Returns what to store with a write, so that the state from before it satisfies no wait. */
  stateAfterWrite(parts: Uint8Array[]): Pick<TerminalState, 'agent'> | undefined {
    const record = this.#record;
    if (!record) return undefined;
    this.#job = 'busy';
    const isBlocked = record.state === 'blocked';
    // A digit chooses an option in a dialog.
    const isChoice = isBlocked && /^\d$/.test(Buffer.concat(parts).toString('latin1', 0, 2));
    const submits = isChoice || parts.some((part) => part.includes(CR) || part.includes(LF));
    if (!submits && (!isBlocked || record.input)) return undefined;
    if (this.#seen) this.#seen.textAtInput = this.#seen.text;
    this.#lookIn(EAGER_LOOK_PERIOD_MS);
    return { agent: { ...record, input: submits ? 'submit' : 'key' } };
  }

  /** Call this when the shell is back at its prompt, or the session's process has ended. */
  end(): void {
    const record = this.#record;
    if (!record) return;
    this.#announce({ ...record, gone: true });
    this.#staleTitle = this.#seen?.title;
    this.#seen = undefined;
  }

  get #record(): AgentRecord | undefined {
    const { agent } = this.store.state;
    return agent && !agent.gone && !this.store.finished && this.store.healthy ? agent : undefined;
  }

  get #catalog(): AgentCatalog {
    return catalogOf(this.services.settings.terminalAgents);
  }

  #lookIn(ms: number): void {
    if (steadyNow() + ms >= this.#timerDueAt) return;
    clearTimeout(this.#timer);
    this.#timerDueAt = steadyNow() + ms;
    this.#timer = setTimeout(() => {
      this.#timerDueAt = Infinity;
      void this.look();
    }, ms);
  }

  async #look(): Promise<void> {
    if (!this.#record) return;
    this.#lookedAt = steadyNow();
    const options = { format: 'text', scrollback: 0, maxBytes: Infinity } as const;
    const { title, text = '' } = await this.deps.screen.read(options);
    const record = this.#record;
    if (!record) return;
    // The rules may have been removed from the settings since the agent was found.
    const rules = this.#catalog.get(record.agentId);
    if (!rules || !isInForeground(record)) return this.end();

    const seen = this.#observe(rules, record, title, text);
    const reported = this.#applyHookReport(record, seen);
    if (seen.reading) seen.reported = undefined;
    const { reading, recheckMs } = seen.filter.decide(record.state, {
      now: steadyNow(),
      reading: seen.reading ?? seen.reported,
      changedAt: seen.changedAt,
      inputAt: reported.input && this.store.state.lastWrite.at,
      job: this.#job,
    });
    this.#apply(record, reported, reading, text !== seen.textAtInput);
    if (recheckMs !== undefined) this.#lookIn(recheckMs);
    if (recheckMs !== undefined && reported.input && this.#job === 'busy')
      this.listener.onSampleNeeded();
    this.store.changed.notify();
  }

  #observe(rules: AgentRules, { state }: AgentRecord, title: string, text: string): Observation {
    const seen = (this.#seen ??= { filter: new StateFilter(), changedAt: 0 });
    if (title === seen.title && text === seen.text) return seen;
    if (text !== seen.text) seen.changedAt = steadyNow();
    if (title !== this.#staleTitle || state === 'idle') this.#staleTitle = undefined;
    const reading = rules.read(title === this.#staleTitle ? '' : title, text, state === 'starting');
    // A start that stalls is treated like any other screen that no rule knows.
    return Object.assign(seen, {
      title,
      text,
      reading: reading?.state === 'starting' ? undefined : reading,
    });
  }

  /** A hook proves that a turn began, however briefly the screen showed it. */
  #applyHookReport(record: AgentRecord, seen: Observation): AgentRecord {
    const report = readHookReport(shellDirectory(this.store.directory));
    if (!report || report.writtenAt === record.reportedAt) return record;
    const { state, conversationId, writtenAt: reportedAt } = report;
    seen.reported = state && { state };
    const beganTurn = state && record.state === 'idle' && record.input === 'submit';
    return { ...record, conversationId, reportedAt, ...(beganTurn && { inTurn: true }) };
  }

  #apply(
    stored: AgentRecord,
    record: AgentRecord,
    reading: Verdict['reading'],
    screenChanged: boolean,
  ): void {
    if (reading) {
      const { state, detail, isGuess } = reading;
      const turnFinished = state === 'idle' && record.inTurn === true;
      // One dialog can follow another with nothing in between.
      const isNewDialog = state === 'blocked' && record.input === 'submit' && screenChanged;
      if (state !== record.state || turnFinished || isNewDialog) {
        const inTurn = state === 'working' || (state === 'blocked' && record.inTurn);
        const turns = record.turns + Number(turnFinished);
        const next = { state, detail, isGuess, inTurn, turns, input: undefined, since: Date.now() };
        return this.#announce({ ...record, ...next }, turnFinished);
      }
      if (record.input || record.isGuess !== isGuess)
        record = { ...record, isGuess, input: undefined };
    }
    if (isDeepStrictEqual(record, stored)) return;
    this.store.commit({ set: { agent: record } });
  }

  /** A dialog is also a question, for `needs_input` events and monitors. */
  #announce(agent: AgentRecord, turnFinished = false): void {
    const { store, deps } = this;
    const events: EventDraft[] = [stateEvent(agent, turnFinished)];
    const { state, gone, detail: line = '' } = agent;
    const asks = state === 'blocked' && !gone;
    if (asks) events.push({ type: 'needs_input', data: { activity: activityOf(agent), line } });
    const question = asks ? { line, at: steadyNow(), cursor: deps.output.logs.stdout.end } : null;
    const questions = store.state.questions + Number(asks || (state === 'idle' && !gone));
    store.emit(events, { set: { agent, question, questions } });
  }
}
