// The state and tables in an agent session's journal. These field names are a stored format.
import type { ChartState } from '../../../machines/driver.js';
import type { ExtensionsContext } from '../../../machines/extensions.js';
import type { RuntimeContext } from '../../../machines/runtime.js';
import type { SessionContext } from '../../../machines/session.js';
import type { TurnContext } from '../../../machines/turn.js';
import type { PresetName } from '../../config/agent-definitions.js';
import type {
  AuthMethod,
  Content,
  SlashCommand,
  Todo,
  Usage,
} from '../../protocol/agent-conversation.js';
import type { QueuedMessage, QueuePause, TurnOutcome } from '../../protocol/agent-methods.js';
import type { Action, Decider, Model, ModelContext } from '../../protocol/agent.js';
import type { Caller } from '../../protocol/caller.js';
import type { Operation } from '../../protocol/session.js';
import type { McpServer } from '../../protocol/tooling.js';
import { coreState, type CoreState } from '../../session/core-state.js';
import type { TurnBoundary } from '../../workspace/review/turn-checkpoints.js';
import type { Bounds } from '../acp/forms.js';
import type { AcpPermissionRequest } from '../acp/messages.js';
import type { MergedTool } from '../acp/tool-report.js';
import type { PermissionRequest, Policy, Subject } from '../policy/decide.js';

/** The capabilities that the agent has reported. */
export interface Offer {
  /** The ACP method that resumes the agent's own session. Absent if it can't resume. */
  resume?: 'session/resume' | 'session/load';
  images: boolean;
  embeddedFiles: boolean;
  httpServers?: boolean;
  models: Model[];
  modes: string[];
  /** The mode that the agent started in. */
  firstMode?: string;
  /** The ids of the agent's config options for the model and the mode, if it has any. */
  modelOption?: string;
  modeOption?: string;
  /** The prompt that makes the agent compress its history. */
  compressWith?: string;
  effortOption?: string;
  efforts?: string[];
  commands?: SlashCommand[];
  authMethods?: AuthMethod[];
}

/** Which known agent a definition without a preset turned out to run. */
export interface Recognition {
  /** Absent if the agent is not a known one. */
  preset?: PresetName;
  /** A hash of the definition's command and arguments. The recognition is void if they change. */
  commandLine: string;
}

/** The settings that a process was started with, which can't change while it runs. */
export interface Launched {
  preset?: PresetName;
  /** The adapter's launch requirements, which make the agent ask about what the rules cover. */
  askFor: string[];
  trusted: boolean;
  /** The process runs in an empty directory, only to find out which agent it is. */
  probe?: boolean;
}

/** Facts about the current turn that determine how it ends. */
export interface TurnProgress {
  /** When the prompt was sent, in the unit of a process's `startTicks`. */
  sentTicks?: number;
  /** The agent ran a command, so a cancel must look for leftover processes. */
  ranCommands?: true;
  /** A tool call was denied, which pauses the queue when the turn ends. */
  denied?: true;
  /** The message that came with a person's denial. It is sent as a prompt once the agent has stopped. */
  message?: string;
  /**
   * The agent must stop for that message by `until`. An agent that stops
   * by itself gets no cancel at first.
   */
  interruption?: { until: number; cancelSent?: true };
  stopReason?: string;
  /** A failure that the agent reported before it replied to the prompt. */
  error?: string;
  usage?: Usage;
}

export interface AgentState extends CoreState {
  turn: ChartState<TurnContext>;
  runtime: ChartState<RuntimeContext>;
  /** The cursor up to which the process's stdout has been handled. */
  consumed: number;
  /** The number of the last frame queued for the process, and of the last that its keeper acknowledged. */
  lastOp: number;
  ackedOp: number;
  /** When the wait for a reply outside a turn began. */
  waitingSince: number;
  /** The agent's own ACP session. It is worth resuming only once it has been prompted. */
  peer: {
    sessionId?: string;
    prompted: boolean;
    failedResumes: number;
    mode?: string;
    model?: string;
    /** The values of the agent's config options, by id. */
    options?: Record<string, string>;
    /** The mode may have changed without a report, so it is set again before the next prompt. */
    modeUnsure?: boolean;
    /** The number of setting changes sent since all settings last had the wanted values. */
    changes?: number;
    /** The agent is replaying its history, so its updates are ignored until the next prompt. */
    replaying?: boolean;
    /** The hash of the text that the adapter reported with `_echo`. */
    echo?: string;
  };
  recognised?: Recognition | null;
  /** Absent if the process was started by a release that had no adapters. */
  launched?: Launched;
  /** Reset for each new process. */
  process?: {
    triedLogin?: boolean;
    /** Why the agent lacks an MCP server that it should have, by server id. */
    serverErrors?: Record<string, string>;
    /** Hashes of the unexpected messages that have been reported in notices. */
    oddities?: string[];
  };
  /** Waiting for a process slot: the node is `full`, or has not counted its processes yet. */
  queued?: { since: number; full: boolean } | null;
  /** A caller is waiting for the agent to start, though there is no turn. */
  startWanted?: boolean;
  /** The login method chosen with `agent.authenticate`. */
  authMethod?: string | null;
  trusted?: boolean;
  /** The agent was answered with one of its `allow_always` options, which it may remember permanently. */
  toldAlways?: boolean;
  progress?: TurnProgress;
  /** When the last prompt ended, and its turn (none for a compression). Late chunks are matched to it. */
  lastPrompt?: { endedAt: number; endedTicks?: number; turnId?: string };
  usage?: Usage;
  /** The last cumulative usage figures, for an agent that reports usage cumulatively. */
  totals?: Usage;
  todos?: Todo[];
  offer?: Offer;
  policy: Policy;
  approvalRevision: number;
  modelSelection: { modelId?: string; effort?: string; revision: number };
  modelContext?: ModelContext;
  compactionRevision: number;
  compression: { operationId: string; sent: boolean } | null;
  /** The number of item ids issued, and the key of the text item that further chunks continue. */
  items: { count: number; open?: string };
  queuePaused: boolean;
  /** Absent if the queue was paused by a release that did not record the cause. */
  queuePausedBy?: QueuePause | null;
  extensions: ChartState<ExtensionsContext>;
  /** The operator-defined MCP servers added to the session, and the ids of all disabled servers. */
  mcp: { revision: number; added: string[]; disabled: string[]; operationId?: string };
  /** The process was started with outdated settings, skills or servers, and is replaced once idle. */
  stale: boolean;
  /** The progress of the worktree's `setup` command. */
  setup?: { state: 'running' | 'completed' | 'failed'; attempt: number; taskId?: string };
  /** The checkpoints of the worktree that have yet to be taken, oldest first. */
  dueCheckpoints?: TurnBoundary[];
  /** What has happened to the worktree, to be sent with the next prompt. */
  note?: string | null;
  /** The turn of the prompt that came with `agent.create`. */
  firstTurnId?: string;
  admittedAt: number;
  updatedAt: number;
}

export interface TurnRecord {
  /** The turn's events have `after < seq <= through`. */
  after: number;
  through?: number;
  promptFile: string;
  ending?: Pick<TurnOutcome, 'phase' | 'stopReason' | 'code' | 'message' | 'usage'>;
}

export interface ToolRecord extends Omit<MergedTool, 'name'> {
  itemId: string;
  toolName: string;
  state: 'pending' | 'asking' | 'running';
  started?: boolean;
  /** The agent has reported the call as in progress, so its input is complete. */
  reported?: true;
  deniedBy?: Decider;
  /** The output preview in the last event. */
  shown?: string;
  /** The size of the stored output. */
  outputBytes?: number;
  exitCode?: number;
  hasDiff?: true;
  /** The call overwrites a file whose current content the diff does not show. */
  hidesOld?: true;
  contents?: Content[];
  /** Permission was requested, and granted. */
  asked?: true;
  allowed?: true;
  /**
   * A synthetic call that Holdfast made up for an own tool or a question.
   * The agent never reports on it.
   */
  own?: true;
  /** The call began without a permission request, and a rule denies it. */
  forbidden?: true;
  /** The deadline for the agent to act on the answer to its permission request. */
  confirmBy?: number;
}

export interface ActionRecord {
  action: Action;
  /** The steady clock's skew when the action was opened, if any. */
  clockSkew?: number;
  /** For a settled action: a hash of the answers or message that came with the chosen option. */
  said?: string;
  /** For an open action: the agent's request, and the agent's option ids. */
  request?: {
    /** The JSON-RPC id. Absent if the request came from a call to one of Holdfast's own tools. */
    id?: string | number;
    subject: Subject;
    /** The own-tool calls that an `allow` grants. */
    deeds?: PermissionRequest[];
    allow?: string;
    deny?: string;
    /** The `allow` option makes the agent stop asking about such calls. */
    lasting?: true;
    /** How a question arrived: as an elicitation, or as a permission request with several ways to allow. */
    form?: 'elicitation' | 'options';
    bounds?: Record<string, Bounds>;
  };
}

export type AgentRequest = NonNullable<ActionRecord['request']>;

/** A test connection to an MCP server. It is pending until it has `checkedAt`. */
export interface ServerCheck extends Pick<McpServer, 'serverId' | 'tools' | 'error' | 'checkedAt'> {
  checkId: string;
  /** The pin of the extension that provides the server. */
  pinKey?: string;
}

export interface MonitorTask {
  taskId: string;
  childSessionId: string;
  monitorId: string;
  title: string;
  createdAt: number;
  cancelledAt?: number;
}

type RequestPurpose =
  | 'initialize'
  | 'authenticate'
  | 'new'
  | 'resume'
  | 'mode'
  | 'model'
  | 'option'
  | 'prompt'
  | 'compress';

/**
 * An outbox entry. Without `message`, it closes stdin. A prompt's
 * content stays in `promptFile` until sent.
 */
export interface Frame {
  message?: {
    id?: string | number;
    method?: string;
    params?: object;
    result?: object;
    error?: object;
  };
  promptFile?: string;
  /** Holdfast's own text, which follows the prompt's. */
  note?: string;
  /** Add the MCP servers when sending. They are not stored, because their environment may hold secrets. */
  withServers?: true;
}

export type AgentTables = {
  turns: TurnRecord;
  /** Open tool calls, by the agent's id for the call. */
  tools: ToolRecord;
  /** Recently ended tool calls, kept because an agent may continue to report their output. */
  endedTools: Pick<ToolRecord, 'itemId' | 'toolName' | 'kind' | 'title' | 'outputBytes'> & {
    /** The turn ended before the call did. */
    unknownOutcome?: true;
  };
  actions: ActionRecord;
  /** Permission requests that are waiting for their tool's input, by tool call id. */
  held: { id: string | number; request: AcpPermissionRequest; until: number };
  queue: QueuedMessage & { promptFile: string; caller: Caller };
  /** Each operation, with the id of the turn, server or task that it concerns. */
  operations: Operation & { turnId?: string; serverId?: string; taskId?: string };
  /** Keyed by `checkKey`. */
  servers: ServerCheck;
  monitors: MonitorTask;
  /**
   * Own-tool calls that a person has allowed in this turn, by
   * `PermissionRequest.key`. Each is used once.
   */
  grants: { usedBy?: string; toolCallId?: string };
  /** Keyed by keeper operation number. */
  outbox: Frame;
  /** Requests that the agent has not replied to yet, by JSON-RPC id. */
  requests: { purpose: RequestPurpose; value?: string; configId?: string };
};

export function initialAgentState(
  context: SessionContext,
  createdAt: number,
  policy: Policy = { mode: 'default', planMode: false, rules: { allow: [], ask: [], deny: [] } },
): AgentState {
  return {
    ...coreState(context),
    turn: { value: 'created', context: { inFlight: false } },
    runtime: { value: 'absent', context: { run: 0 } },
    consumed: 0,
    lastOp: 0,
    ackedOp: 0,
    waitingSince: 0,
    peer: { prompted: false, failedResumes: 0 },
    policy,
    approvalRevision: 0,
    modelSelection: { revision: 0 },
    compactionRevision: 0,
    compression: null,
    items: { count: 0 },
    queuePaused: false,
    extensions: { value: 'settled', context: { revision: 0, current: [], requested: [] } },
    mcp: { revision: 0, added: [], disabled: [] },
    stale: false,
    admittedAt: createdAt,
    updatedAt: createdAt,
  };
}
