// Assembles a session that hosts a coding agent. The session outlives any
// number of the agent's processes.
import { NODE_FORGOTTEN } from '../protocol/agent.js';
import { HoldfastError } from '../protocol/errors.js';
import { inboxItemsOf } from '../protocol/inbox-items.js';
import type { InboxItem } from '../protocol/inbox.js';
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
import { ItemFiles } from '../store/item-files.js';
import type { AgentHost } from './agent-host.js';
import { AgentContext, type Relatives } from './core/context.js';
import type { AgentState, AgentTables } from './core/state.js';
import { hasProcess, isActive } from './core/status.js';
import { dropRevokedServers } from './extensions/changes.js';
import { ServerChecks } from './extensions/server-checks.js';
import { COMMAND_HANDLERS } from './handlers/commands.js';
import { EXTENSION_HANDLERS } from './handlers/extensions.js';
import { agentOnlyFacts, runningToolOf } from './handlers/facts.js';
import { FENCE_HANDLERS } from './handlers/fence.js';
import { FILE_HANDLERS } from './handlers/files.js';
import { HISTORY_HANDLERS } from './handlers/history.js';
import { rejectionOf } from './handlers/rejections.js';
import { SETTINGS_HANDLERS } from './handlers/settings.js';
import { TASK_HANDLERS } from './handlers/tasks.js';
import { actionsOf, TURN_HANDLERS } from './handlers/turns.js';
import { AgentSlot } from './process/agent-slot.js';
import { eraseSecrets } from './process/launch.js';
import { Runner } from './process/runner.js';
import { failRuntime } from './process/runtime.js';
import { Sweeper } from './process/sweeper.js';
import { handleAgentCall } from './tasks/gate.js';
import { SetupRunner } from './tasks/setup.js';
import { hasUnclosedTasks, shownOperation } from './tasks/tasks.js';
import { ToolsSocket } from './tasks/tools-socket.js';
import { Checkpointer } from './turn/checkpoints.js';
import { extendDeadlinesAfterRestart } from './turn/deadlines.js';
import { PromptFiles } from './turn/prompts.js';
import { dropQueue } from './turn/queue.js';
import { Stepper } from './turn/stepper.js';

const HANDLERS = {
  ...SESSION_HANDLERS,
  ...TURN_HANDLERS,
  ...SETTINGS_HANDLERS,
  ...COMMAND_HANDLERS,
  ...HISTORY_HANDLERS,
  ...TASK_HANDLERS,
  ...EXTENSION_HANDLERS,
  ...FILE_HANDLERS,
  ...FENCE_HANDLERS,
} satisfies Handlers<CommonMethod | AgentMethod | 'agent.create', AgentSession>;

export class AgentSession extends Session<AgentState, AgentTables> {
  /** `SessionKind` passes a `SessionHost`, but a shard is always an `AgentHost` too. */
  declare readonly host: AgentHost;
  readonly agent: AgentContext;
  readonly items: ItemFiles;
  readonly prompts: PromptFiles;
  readonly steps: Stepper;
  readonly runner: Runner;
  readonly slot: AgentSlot;
  /** Each does asynchronous work that the state calls for, and reports back in a step. */
  readonly #workers: { reconcile(): void }[];

  constructor(...args: ConstructorParameters<typeof Session<AgentState, AgentTables>>) {
    super(...args);
    const { store, host } = this;
    const relatives: Relatives = {
      findAgent: (sessionId) => this.#findAgent(sessionId)?.agent,
      children: () => host.family.childrenOf(store.id),
    };
    this.agent = new AgentContext(store, host, relatives, this.sandbox);
    this.items = new ItemFiles(`${store.directory}/items`, store.description.keepBytes);
    this.prompts = new PromptFiles(store, host);
    this.steps = new Stepper(store, this);
    this.runner = new Runner(store, host, this);
    this.slot = new AgentSlot(this.agent, host.slots, this.steps);
    this.#workers = [
      new SetupRunner(store, this),
      new Checkpointer(store, host, this.steps),
      new ServerChecks(this.agent, this.steps),
      new ToolsSocket(store, host, (...call) => handleAgentCall(this, ...call)),
      new Sweeper(store, host, this.runner, this.steps),
    ];
  }

  get processes(): Processes {
    const { runner } = this;
    return {
      find: (finder, table) => runner.find(finder, table),
      recover: () => runner.recover(),
      // A close is not complete until the agent's tasks are closed too.
      pending: hasProcess(this.store.state) || hasUnclosedTasks(this),
      pausedUntil: 0,
    };
  }

  /** The unfinished agents below this one, at any depth. */
  get descendants(): AgentSession[] {
    return this.host.family.childrenOf(this.store.id).flatMap(({ sessionId, kind, lifecycle }) => {
      const child = kind === 'agent' && !isFinished(lifecycle) && this.#findAgent(sessionId);
      return child ? [child, ...child.descendants] : [];
    });
  }

  get lastActive(): number {
    return this.store.state.updatedAt;
  }

  override get nextActions(): SessionMethod[] {
    return this.store.chart.nextActions.filter((method) => !rejectionOf(this.store, method));
  }

  override get operations(): Operation[] {
    const rows = [...this.store.journal.table('operations').values()];
    return [...super.operations, ...rows.map((each) => shownOperation(this, each))];
  }

  resume(): void {
    const { store, steps, runner } = this;
    // The first prompt is stored with the start, so a session that never
    // started has acknowledged nothing.
    if (store.chart.lifecycle === 'created')
      store.send({ type: store.healthy ? 'start_failed' : 'started' });
    if (store.healthy) store.runInBackground(() => runner.removeOldRuns());
    if (isActive(store)) {
      store.runInBackground(() => steps.run(extendDeadlinesAfterRestart));
      store.runInBackground(() => steps.run(dropRevokedServers));
      store.runInBackground(() => this.prompts.removeUnused());
    }
    if (store.finished && hasProcess(store.state)) runner.recover();
    this.reconcile(false);
  }

  override markNodeGone(): void {
    if (isActive(this.store))
      this.steps.run((step) => {
        dropQueue(step, 'lost');
        failRuntime(step, NODE_FORGOTTEN.code, NODE_FORGOTTEN.message);
      });
    super.markNodeGone();
  }

  override markDeleted(): void {
    this.store.journal.detach();
    if (isActive(this.store))
      this.steps.run((step) =>
        failRuntime(step, 'agent_lost', "The session's files were deleted."),
      );
    super.markDeleted();
  }

  /** An agent has no facts that must be sampled. */
  async refresh(): Promise<void> {}

  handlerFor({ method }: Call<HandledMethod>): Handler<HandledMethod, this> | undefined {
    return handlerIn<AgentSession>(HANDLERS, method);
  }

  rejectionFor(method: SessionMethod): HoldfastError | undefined {
    const rejection =
      this.store.chart.nextActions.includes(method) && rejectionOf(this.store, method);
    return rejection ? new HoldfastError(...rejection) : undefined;
  }

  /**
   * An agent's receipts never depend on a keeper operation, since the outbox
   * is resent until it is acknowledged.
   */
  whenOperationsReconciled(): undefined {
    return undefined;
  }

  facts(): AgentFacts {
    const common = this.commonFacts();
    return {
      ...common,
      kind: 'agent',
      pid: this.runner.kept?.pid,
      currentDirectory: common.cwd,
      currentCommand: runningToolOf(this.store),
      ...agentOnlyFacts(this, common.nextActions),
    };
  }

  inboxItems(): InboxItem[] {
    const actions = actionsOf(this);
    const hasItems = actions.length > 0 || this.store.state.unseen?.length;
    return hasItems ? inboxItemsOf(this.facts(), actions) : [];
  }

  /** Makes the workers act on the session's state and on the state of its tasks. */
  reconcileWorkers(): void {
    for (const worker of this.#workers)
      this.store.runInBackground(
        () => worker.reconcile(),
        () => this.reconcileWorkers(),
      );
  }

  protected override reconcile(justFinished: boolean): void {
    const { store } = this;
    // Even an empty step advances the session, for example to stop the agent when a close begins.
    if (isActive(store)) this.steps.runOrRetry(() => {});
    else this.steps.cancelTimer();
    if (store.finished && store.healthy && !store.chart.erased)
      store.runInBackground(() => {
        eraseSecrets(store.directory);
        this.agent.toolset.removeUnused();
      });
    this.slot.update();
    this.reconcileWorkers();
    super.reconcile(justFinished);
  }

  #findAgent(sessionId: string): AgentSession | undefined {
    const session = this.host.family.find(sessionId);
    return session instanceof AgentSession ? session : undefined;
  }
}
