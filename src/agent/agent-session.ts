// A session that hosts a coding agent. It outlasts any number of the agent's processes.
import { NODE_FORGOTTEN } from '../protocol/agent.js';
import { HoldfastError } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { AgentMethod, Call, SessionMethod } from '../protocol/methods.js';
import type { AgentFacts, Operation } from '../protocol/session.js';
import {
  handlerIn,
  type CommonMethod,
  type HandledMethod,
  type Handler,
  type Handlers,
} from '../session/handler.js';
import { SESSION_HANDLERS } from '../session/session-handlers.js';
import { Session } from '../session/session.js';
import type { Processes } from '../session/teardown.js';
import type { AgentSetup } from '../store/description.js';
import { ItemFiles } from '../store/item-files.js';
import { atTime } from '../system/timers.js';
import {
  advance,
  extendDeadlinesAfterRestart,
  isReleasable,
  nextDeadline,
  fireDueDeadline,
} from './turn/advance.js';
import type { AgentHost } from './agent-host.js';
import { lastOffer, saveOffer } from './process/catalog.js';
import { failRuntime, isBetweenTurns, releaseRuntime } from './turn/charts.js';
import { agentOnlyFacts } from './handlers/facts.js';
import { COMMAND_HANDLERS } from './handlers/commands.js';
import { FILE_HANDLERS } from './handlers/files.js';
import { HISTORY_HANDLERS } from './handlers/history.js';
import { SETTINGS_HANDLERS } from './handlers/settings.js';
import { TASK_HANDLERS } from './handlers/tasks.js';
import { EXTENSION_HANDLERS } from './handlers/extensions.js';
import { TURN_HANDLERS } from './handlers/turns.js';
import { rejectionOf } from './handlers/rejections.js';
import type { Adapter } from './adapters/adapter.js';
import { ADAPTERS } from './adapters/registry.js';
import type { Demand, SlotUser } from './process/slots.js';
import { Sweeper } from './process/sweeper.js';
import type { AgentDefinition } from '../config/agent-definitions.js';
import { eraseSecrets } from './process/launch.js';
import { Runner } from './process/runner.js';
import { PromptFiles } from './turn/prompts.js';
import type { AgentState, AgentTables, Offer } from './core/state.js';
import { Step } from './core/step.js';
import { SetupRunner } from './tasks/setup.js';
import { shownOperation } from './tasks/tasks.js';
import { ToolsSocket } from './tasks/tools-socket.js';
import { dropRevokedServers } from './extensions/changes.js';
import { ServerChecks } from './extensions/server-checks.js';
import { Toolset } from './extensions/toolset.js';

const HANDLERS = {
  ...SESSION_HANDLERS,
  ...TURN_HANDLERS,
  ...SETTINGS_HANDLERS,
  ...COMMAND_HANDLERS,
  ...HISTORY_HANDLERS,
  ...TASK_HANDLERS,
  ...EXTENSION_HANDLERS,
  ...FILE_HANDLERS,
} satisfies Handlers<CommonMethod | AgentMethod | 'agent.create', AgentSession>;

/** For a session whose description can't be read. */
const NO_SETUP: AgentSetup = { agentId: '', approvalTimeoutMs: 0 };

export class AgentSession extends Session<AgentState, AgentTables> implements SlotUser {
  declare readonly host: AgentHost;
  readonly setup = this.description.agent ?? NO_SETUP;
  readonly runner: Runner = new Runner(this);
  readonly prompts: PromptFiles = new PromptFiles(this);
  readonly toolset: Toolset = new Toolset(this);
  readonly #helpers = [
    new SetupRunner(this),
    new ServerChecks(this),
    new ToolsSocket(this),
    new Sweeper(this),
  ];
  readonly items = new ItemFiles(`${this.directory}/items`, this.description.keepBytes);
  /** What the owner's last session of this agent was offered, for until this one has started it. */
  readonly #earlierOffer = this.stored.offer ?? lastOffer(this);
  #timer?: { at: number; cancel(): void };

  /** A close is not over until its tasks are closed too. */
  get processes(): Processes {
    const { runner, id } = this;
    const { family } = this.host;
    const hasTasks =
      !family.complete ||
      family.expectedBy(id).length > 0 ||
      family.childrenOf(id).some(({ lifecycle }) => lifecycle !== 'closed');
    return {
      find: (finder, table) => runner.find(finder, table),
      recover: () => runner.recover(),
      pending: runner.pending || hasTasks,
      pausedUntil: runner.pausedUntil,
    };
  }

  /** Absent for an agent that Holdfast knows only as one that speaks ACP. */
  get adapter(): Adapter | undefined {
    const preset = this.setup.preset ?? this.stored.recognised?.preset;
    return preset && ADAPTERS[preset];
  }

  /** The operator's, as it is now. A known agent on the PATH has none. */
  get definition(): AgentDefinition | undefined {
    const { agents = {} } = this.host.settings;
    return Object.hasOwn(agents, this.setup.agentId) ? agents[this.setup.agentId] : undefined;
  }

  /** It runs, and is not being closed. */
  get open(): boolean {
    return this.#active && this.chart.teardown === 'idle';
  }

  get parent(): AgentSession | undefined {
    const { parentId } = this.description;
    const parent = parentId && this.host.family.find(parentId);
    return parent instanceof AgentSession ? parent : undefined;
  }

  /** The unfinished agents below it. */
  get descendants(): AgentSession[] {
    const { family } = this.host;
    return family.childrenOf(this.id).flatMap(({ sessionId, kind, lifecycle }) => {
      const child = kind === 'agent' && !isFinished(lifecycle) && family.find(sessionId);
      return child instanceof AgentSession ? [child, ...child.descendants] : [];
    });
  }

  get lastActive(): number {
    return this.stored.updatedAt;
  }

  get activeTurnId(): string | undefined {
    return isBetweenTurns(this.stored) ? undefined : this.stored.turn.context.turnId;
  }

  /** The best that is known of what the agent can do. */
  get likelyOffer(): Partial<Offer> {
    const { acceptsImages: images, compressCommand: compressWith } = this.adapter ?? {};
    return this.stored.offer ?? this.#earlierOffer ?? { images, compressWith };
  }

  get demand(): Demand | undefined {
    const { stored } = this;
    if (this.chart.erased) return undefined;
    if (!this.runner.pending)
      return stored.queued && this.open
        ? { state: 'waiting', since: stored.queued.since }
        : undefined;
    if (isReleasable(stored)) return { state: 'idle', since: stored.updatedAt };
    return { state: stored.runtime.value === 'stopping' ? 'stopping' : 'busy', since: 0 };
  }

  retryStart(): void {
    this.stepOrRetry(() => {});
  }

  yieldProcess(): void {
    this.stepOrRetry((step) => void (isReleasable(step.state) && releaseRuntime(step)));
  }

  override get nextActions(): SessionMethod[] {
    return this.chart.nextActions.filter((method) => !rejectionOf(this, method));
  }

  override get operations(): Operation[] {
    const own = [...this.journal.table('operations').values()].map((each) =>
      shownOperation(this, each),
    );
    return [...super.operations, ...own];
  }

  resume(): void {
    // Its first prompt is stored with its start, so one that never started has acknowledged nothing.
    if (this.chart.lifecycle === 'created')
      this.send({ type: this.healthy ? 'start_failed' : 'started' });
    if (this.healthy) this.runInBackground(() => this.runner.removeOldRuns());
    if (this.#active) {
      this.runInBackground(() => this.step(extendDeadlinesAfterRestart));
      this.runInBackground(() => this.step(dropRevokedServers));
      this.runInBackground(() => this.prompts.removeUnused());
    }
    if (this.finished && this.runner.pending) this.runner.recover();
    this.reconcile(false);
  }

  override markNodeGone(): void {
    if (this.#active)
      this.step((step) => failRuntime(step, NODE_FORGOTTEN.code, NODE_FORGOTTEN.message));
    super.markNodeGone();
  }

  override markDeleted(): void {
    this.journal.detach();
    if (this.#active)
      this.step((step) => failRuntime(step, 'agent_lost', "The session's files were deleted."));
    super.markDeleted();
  }

  async refresh(): Promise<void> {}

  handlerFor({ method }: Call<HandledMethod>): Handler<HandledMethod, this> | undefined {
    return handlerIn<AgentSession>(HANDLERS, method);
  }

  rejectionFor(method: SessionMethod): HoldfastError | undefined {
    const objection = this.chart.nextActions.includes(method) && rejectionOf(this, method);
    return objection ? new HoldfastError(...objection) : undefined;
  }

  whenOperationsReconciled(): undefined {
    return undefined;
  }

  facts(): AgentFacts {
    const common = this.commonFacts();
    return {
      ...common,
      kind: 'agent',
      pid: this.runner.kept?.pid,
      ...agentOnlyFacts(this, common.nextActions),
    };
  }

  /** Makes the session run, with what `work` adds in the same entry. */
  begin(work: (step: Step) => void): void {
    const step = new Step(this);
    work(step);
    advance(step);
    this.send({ type: 'started' }, step.entry, step.events);
  }

  /** Stores `work` and all that follows from it as one entry, and then acts on that. */
  step<T>(work: (step: Step) => T): T {
    const step = new Step(this);
    const { offer, turn, runtime } = this.stored;
    this.#noteSent(step);
    const result = work(step);
    advance(step);
    const { entry } = step;
    // Only a forgotten node's agent outlives its session, whose history has been told.
    if (entry) this.emit(this.finished ? [] : step.events, entry, { urgent: true });
    this.runner.recover();
    this.#watchDeadlines(step);
    this.host.slots.update(this);
    const now = this.stored;
    if (
      now.offer &&
      now.runtime.value === 'ready' &&
      (now.offer !== offer || runtime.value !== 'ready')
    )
      this.runInBackground(
        () =>
          now.offer &&
          saveOffer(this.host.layout, this.owner, this.setup.agentId, {
            ...now.offer,
            recognised: now.recognised,
          }),
      );
    const turnEnded = now.turn !== turn && !now.turn.context.inFlight;
    if (turnEnded || entry?.rows?.some(([table]) => table === 'queue'))
      this.runInBackground(() => this.prompts.removeUnused());
    const { set = {}, rows = [] } = entry ?? {};
    if (set.extensions?.value === 'settled')
      this.runInBackground(() => this.toolset.removeUnused());
    if (
      set.runtime ??
      set.setup ??
      set.turn?.context.sweeping ??
      rows.some(([table]) => table === 'servers')
    )
      this.reconcileWorkers();
    return result;
  }

  /** For work that no caller waits for. */
  stepOrRetry(work: (step: Step) => void): void {
    this.runInBackground(
      () => this.#active && this.step(work),
      () => this.stepOrRetry(work),
    );
  }

  /** Has what runs beside the agent act on the state, and on that of its tasks. */
  reconcileWorkers(): void {
    for (const helper of this.#helpers)
      this.runInBackground(
        () => helper.review(),
        () => this.reconcileWorkers(),
      );
  }

  protected override reconcile(justFinished: boolean): void {
    if (this.#active) this.stepOrRetry(() => {});
    else this.#timer?.cancel();
    if (this.finished && this.healthy && !this.chart.erased)
      this.runInBackground(() => {
        eraseSecrets(this.directory);
        this.toolset.removeUnused();
      });
    this.host.slots.update(this);
    this.reconcileWorkers();
    super.reconcile(justFinished);
  }

  get #active(): boolean {
    return this.healthy && this.chart.lifecycle === 'running';
  }

  /** Takes out of the outbox what the keeper has. */
  #noteSent(step: Step): void {
    const { kept } = this.runner;
    const { ackedOp, runtime } = step.state;
    if (kept?.run !== runtime.context.run || kept.ackedOp <= ackedOp) return;
    for (let op = ackedOp + 1; op <= kept.ackedOp; op++) step.put('outbox', String(op));
    step.set({ ackedOp: kept.ackedOp });
  }

  /** A timer that is too early does no harm, so most steps leave it alone. */
  #watchDeadlines(step: Step): void {
    const at = nextDeadline(step);
    if (at >= (this.#timer?.at ?? Infinity)) return;
    this.#timer?.cancel();
    const cancel = atTime(at, async () => {
      // What the agent did in time, as during an outage, counts first.
      await this.runner.catchUp();
      if (this.#timer?.cancel === cancel) this.#timer = undefined;
      this.stepOrRetry(fireDueDeadline);
    });
    this.#timer = { at, cancel };
  }
}
