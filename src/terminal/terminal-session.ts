// A session that is one process, on a PTY or on pipes. This class only assembles the components.
// Each one is given components that are built before it, and reaches later ones through callbacks.
import type { HoldfastError } from '../protocol/errors.js';
import { inboxItemsOf } from '../protocol/inbox-items.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { Call, SessionMethod, TerminalMethod } from '../protocol/methods.js';
import type { TerminalFacts } from '../protocol/session.js';
import {
  handlerIn,
  type CommonMethod,
  type HandledMethod,
  type Handler,
  type Handlers,
} from '../session/handler.js';
import type { ReplicatedEpochs } from '../session/replication/event-replicator.js';
import { SESSION_HANDLERS } from '../session/session-handlers.js';
import { Session } from '../session/session.js';
import type { Processes } from '../session/teardown.js';
import { steadyNow } from '../system/clock.js';
import { ActivityWatch } from './activity/activity-watch.js';
import { Foreground } from './activity/foreground.js';
import { AgentWatch } from './agents/agent-watch.js';
import { checkConditions } from './handlers/check-conditions.js';
import { INSPECTION_HANDLERS } from './handlers/inspection-handlers.js';
import { SHELL_HANDLERS } from './handlers/shell-handlers.js';
import { TERMINAL_HANDLERS } from './handlers/terminal-handlers.js';
import { rejectionWithoutPty } from './handlers/without-pty.js';
import { InputEvents } from './input/input-events.js';
import { SessionLease } from './input/session-lease.js';
import { Visitors } from './input/visitors.js';
import type { SensorDeps } from './monitors/sensor.js';
import { SessionMonitors } from './monitors/session-monitors.js';
import { Waits } from './monitors/waits.js';
import { Delivery } from './output/delivery.js';
import { NotificationEvents } from './output/notification-events.js';
import { OutputReplicator } from './output/output-replicator.js';
import { ReadPosition } from './output/read-position.js';
import { SessionOutput } from './output/session-output.js';
import { KeeperOperations } from './process/keeper-operations.js';
import { ProcessLink } from './process/process-link.js';
import { SessionProgram } from './process/session-program.js';
import { QueryResponder } from './screen/query-responder.js';
import { SessionScreen } from './screen/session-screen.js';
import { ExecQueue } from './shell/exec-queue.js';
import { ShellCommands } from './shell/shell-commands.js';
import { ShellEnvironment } from './shell/shell-environment.js';
import { ShellLine } from './shell/shell-line.js';
import { ShellTracker } from './shell/shell-tracker.js';
import type { TerminalState, TerminalTables } from './stored-state.js';
import { terminalFacts } from './terminal-facts.js';

const HANDLERS = {
  ...SESSION_HANDLERS,
  ...TERMINAL_HANDLERS,
  ...SHELL_HANDLERS,
  ...INSPECTION_HANDLERS,
} satisfies Handlers<CommonMethod | TerminalMethod | 'terminal.start', TerminalSession>;

export class TerminalSession extends Session<TerminalState, TerminalTables> {
  readonly lease = new SessionLease(this.store);
  readonly inputEvents = new InputEvents(this.store);
  readonly delivery = new Delivery(this.store);
  readonly readPosition = new ReadPosition(this.store);
  readonly execQueue = new ExecQueue(this.store.changed);

  readonly output: SessionOutput = new SessionOutput(this.store, this.host, {
    onOutput: () => {
      this.activity.scheduleSample();
      this.agent.onOutput();
      this.outputReplicator.catchUpSoon();
    },
    onMark: (body, range) => this.shell.handleMark(body, range),
    onNotification: (notification, cursor) => this.notifications.report(notification, cursor),
    onQuery: (query, cursor, modes) => this.queries.respond(query, cursor, modes),
    onSizeChanged: () => this.host.onSessionChanged(this),
  });
  readonly notifications = new NotificationEvents(this.store, this.output);
  readonly outputReplicator = new OutputReplicator(this.store, this.host, {
    output: this.output,
    eventReplicator: this.replicator,
  });
  readonly screen = new SessionScreen(this.store, this.host, this.output);
  readonly agent: AgentWatch = new AgentWatch(
    this.store,
    this.host,
    { output: this.output, screen: this.screen },
    { onSampleNeeded: () => void this.activity.refresh() },
  );

  readonly link: ProcessLink = new ProcessLink(
    this.store,
    this.host,
    { output: this.output, screen: this.screen, sandbox: this.sandbox },
    {
      onEnvironmentReports: (reports) => this.environment.record(reports),
      onAttached: () => {
        this.monitors.reconcile();
        this.activity.scheduleSample();
      },
      onOperationsVoided: (isVoid) => this.commands.withdraw(isVoid),
      beforeEnd: () => {
        this.inputEvents.flush();
        this.agent.end();
      },
      onEnd: (exit) => this.commands.onShellEnded(exit),
      onDirectoryDeleted: () => this.markDeleted(),
    },
  );
  readonly keeper = this.link.keeper;
  readonly program = new SessionProgram(this.store, this.keeper, this.sandbox);
  readonly visitors = new Visitors(this.store, this.host, {
    lease: this.lease,
    link: this.link,
    keeper: this.keeper,
  });

  readonly commands = new ShellCommands(this.store, this.host, {
    output: this.output,
    keeper: this.keeper,
  });
  readonly shell: ShellTracker = new ShellTracker(
    this.store,
    { commands: this.commands, output: this.output, program: this.program },
    {
      onMarkApplied: () => this.activity.invalidate(),
      onPrompt: () => {
        this.agent.end();
        this.line.onPrompt();
      },
      onLineReport: (content) => this.line.onReport(content),
    },
  );
  readonly environment = new ShellEnvironment(this.store, {
    link: this.link,
    keeper: this.keeper,
    program: this.program,
  });
  readonly queries = new QueryResponder(this.store, this.host, {
    screen: this.screen,
    shell: this.shell,
    keeper: this.keeper,
  });
  readonly activity = new ActivityWatch(this.store, {
    agent: this.agent,
    shell: this.shell,
    output: this.output,
    program: this.program,
    link: this.link,
    keeper: this.keeper,
  });
  readonly foreground = new Foreground(this.store, {
    shell: this.shell,
    commands: this.commands,
    activity: this.activity,
    output: this.output,
    program: this.program,
  });
  readonly keeperOperations: KeeperOperations = new KeeperOperations(this.store, this.host, {
    // The base class knows which methods are valid.
    validity: this,
    link: this.link,
    keeper: this.keeper,
    activity: this.activity,
    commands: this.commands,
  });
  readonly line = new ShellLine(this.store, {
    shell: this.shell,
    output: this.output,
    link: this.link,
    keeper: this.keeper,
    keeperOperations: this.keeperOperations,
  });

  readonly #sensorDeps: SensorDeps = {
    store: this.store,
    host: this.host,
    output: this.output,
    screen: this.screen,
    activity: this.activity,
    agent: this.agent,
    program: this.program,
    sandbox: this.sandbox,
  };
  readonly monitors = new SessionMonitors(this.store, this.host, this.link, this.#sensorDeps);
  readonly waits = new Waits(this.#sensorDeps);

  constructor(...args: ConstructorParameters<typeof Session<TerminalState, TerminalTables>>) {
    super(...args);
    this.store.terminalContext = {
      msSinceInput: () => steadyNow() - this.store.state.lastWrite.at,
      commandText: (commandId) => this.commands.find(commandId)?.command,
    };
  }

  get processes(): Processes {
    return this.link;
  }

  get lastActive(): number {
    return this.output.lastActive;
  }

  override get idle(): boolean {
    const { output, outputReplicator, screen, monitors, readPosition } = this;
    const workers = [output, outputReplicator, screen, monitors, readPosition];
    return super.idle && !workers.some(({ busy }) => busy);
  }

  override get replicatedEpochs(): ReplicatedEpochs {
    return { ...super.replicatedEpochs, output: this.outputReplicator.replicatedEpoch };
  }

  override markNodeGone(): void {
    if (!this.store.finished) this.commands.onShellEnded(undefined);
    super.markNodeGone({ set: { final: this.output.finalExtent() } });
  }

  override async replicate(): Promise<void> {
    await super.replicate();
    await this.outputReplicator.catchUp();
  }

  override async stopReplication(): Promise<void> {
    await Promise.all([super.stopReplication(), this.outputReplicator.stop()]);
  }

  resume(): void {
    if (!this.store.finished) {
      this.commands.reconcile();
      this.keeper.recover();
      this.visitors.resume();
    }
    this.reconcile(false);
  }

  async refresh(): Promise<void> {
    await this.activity.refresh();
    await this.foreground.refresh();
  }

  handlerFor(call: Call<HandledMethod>): Handler<HandledMethod, this> | undefined {
    checkConditions(call, this.store.description.pty, this.host.settings);
    return handlerIn<this>(HANDLERS, call.method);
  }

  rejectionFor(method: SessionMethod): HoldfastError | undefined {
    return rejectionWithoutPty(this.store, method);
  }

  whenOperationsReconciled(): Promise<void> | undefined {
    return this.link.settled ? undefined : this.link.whenSettled();
  }

  facts(): TerminalFacts {
    return terminalFacts(this, this.commonFacts());
  }

  inboxItems(): InboxItem[] {
    const { unseen, question } = this.store.state;
    const mayAsk = question !== null || this.activity.current.state === 'needs_input';
    return mayAsk || unseen?.length ? inboxItemsOf(this.facts()) : [];
  }

  protected override reconcile(justFinished: boolean): void {
    if (justFinished && !this.store.neverRan) this.output.publishOffsets();
    this.outputReplicator.catchUpSoon();
    this.lease.reconcile();
    this.monitors.reconcile();
    super.reconcile(justFinished);
  }
}
