// What an agent session's journal holds besides events and receipts. These names are a stored format.
import type { StateValue } from 'xstate';
import type { ExtensionsContext } from '../../../machines/extensions.js';
import type { RuntimeContext } from '../../../machines/runtime.js';
import type { SessionContext } from '../../../machines/session.js';
import type { TurnContext } from '../../../machines/turn.js';
import type { QueuedMessage, TurnOutcome } from '../../protocol/agent-methods.js';
import type { PresetName } from '../../config/agent-definitions.js';
import type {
  AuthMethod,
  Content,
  SlashCommand,
  Todo,
  Usage,
} from '../../protocol/agent-conversation.js';
import type { Action, Decider, Model, ModelContext } from '../../protocol/agent.js';
import type { Caller } from '../../protocol/caller.js';
import type { Operation } from '../../protocol/session.js';
import type { McpServer } from '../../protocol/tooling.js';
import { coreState, type CoreState } from '../../session/core-state.js';
import type { Bounds } from '../acp/forms.js';
import type { AcpPermissionRequest } from '../acp/messages.js';
import type { MergedTool } from '../acp/tool-report.js';
import type { Policy, Subject } from '../policy/decide.js';
import type { PermissionRequest } from '../policy/own-tool-requests.js';

/** What the agent has said that it can do. */
export interface Offer {
  /** The method that takes its own history up again. */
  resume?: 'session/resume' | 'session/load';
  images: boolean;
  embeddedFiles: boolean;
  httpServers?: boolean;
  models: Model[];
  modes: string[];
  /** The mode that it was in at first. */
  firstMode?: string;
  /** The ids of its config options for these, where it has any. */
  modelOption?: string;
  modeOption?: string;
  /** The prompt that has it compress its history. */
  compressWith?: string;
  effortOption?: string;
  efforts?: string[];
  commands?: SlashCommand[];
  authMethods?: AuthMethod[];
}

/** Which known agent a definition with no preset has turned out to start. */
export interface Recognition {
  /** Absent if it is none of them. */
  preset?: PresetName;
  /** A hash of the definition's command and arguments. It holds only while they are the same. */
  commandLine: string;
}

/** What a process was started with. It can't be changed while the process runs. */
export interface Launched {
  preset?: PresetName;
  askFor: string[];
  trusted: boolean;
  /** It runs in an empty directory, and only to say which agent it is. */
  probe?: boolean;
}

/** What has happened in the turn under way, as far as its end depends on that. */
export interface TurnProgress {
  /** When the agent was given the prompt, in the unit of a process's `startTicks`. */
  sentTicks?: number;
  ranCommands?: true;
  denied?: true;
  /** What a person said with a denial. The agent gets it as a prompt once it has stopped. */
  message?: string;
  /** The agent must stop for that message by then. One that stops by itself is first sent no cancel. */
  interruption?: { until: number; cancelSent?: true };
  stopReason?: string;
  /** Why the agent has said that the turn failed, ahead of its answer to the prompt. */
  error?: string;
  usage?: Usage;
}

export interface AgentState extends CoreState {
  turn: { value: StateValue; context: TurnContext };
  runtime: { value: StateValue; context: RuntimeContext };
  /** The process's stdout up to here has had its effect. */
  consumed: number;
  /** The last frame that was meant for the process, and the last that its keeper is known to have. */
  lastOp: number;
  ackedOp: number;
  /** Since when the agent has owed an answer, outside a turn. */
  waitingSince: number;
  /** The agent's own session. It is worth resuming only once it has been prompted. */
  peer: {
    sessionId?: string;
    prompted: boolean;
    failedResumes: number;
    mode?: string;
    model?: string;
    /** The values of its config options, by their ids. */
    options?: Record<string, string>;
    /** Something may have changed its mode unreported, so that is set again before the next prompt. */
    modeUnsure?: boolean;
    /** How many settings have been sent since they were last all as wanted. */
    changes?: number;
    /** What it sends is its history again, until it is prompted. */
    replaying?: boolean;
    /** The hash of the text that its adapter has announced with `_echo`. */
    echo?: string;
  };
  recognised?: Recognition | null;
  /** Absent if a version without adapters started the process. */
  launched?: Launched;
  /** Of the present process. */
  process?: {
    triedLogin?: boolean;
    /** Why the agent lacks a server that it should have, by the server's id. */
    serverErrors?: Record<string, string>;
    /** Hashes of the odd messages that the user has been told of. */
    oddities?: string[];
  };
  /** It waits to start the agent: because the node is `full`, or until the node has counted its processes. */
  queued?: { since: number; full: boolean } | null;
  /** A caller waits for the agent to start, though there is no turn. */
  startWanted?: boolean;
  /** The method that `agent.authenticate` chose. */
  authMethod?: string | null;
  trusted?: boolean;
  /** The agent was given one of its own "always" options, which it may remember for good. */
  toldAlways?: boolean;
  progress?: TurnProgress;
  /** When the agent last had done with a prompt, and the turn if that was one. Some chunks come after that. */
  lastPrompt?: { endedAt: number; endedTicks?: number; turnId?: string };
  usage?: Usage;
  /** The running totals that the agent last reported, where it reports such. */
  totals?: Usage;
  todos?: Todo[];
  offer?: Offer;
  policy: Policy;
  approvalRevision: number;
  modelSelection: { modelId?: string; effort?: string; revision: number };
  modelContext?: ModelContext;
  compactionRevision: number;
  compression: { operationId: string; sent: boolean } | null;
  /** How many items there have been, and the text that further chunks would go on with. */
  items: { count: number; open?: string };
  queuePaused: boolean;
  extensions: { value: StateValue; context: ExtensionsContext };
  /** The operator's servers that it has added, and any of its servers that are off. */
  mcp: { revision: number; added: string[]; disabled: string[]; operationId?: string };
  /** The process was started with other skills or servers than are wanted now. */
  stale: boolean;
  /** Of its worktree's command. */
  setup?: { state: 'running' | 'completed' | 'failed'; attempt: number; taskId?: string };
  /** Of the prompt that came with its creation. */
  firstTurnId?: string;
  admittedAt: number;
  updatedAt: number;
}

export interface TurnRecord {
  /** Its events lie within these. */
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
  /** The agent has said that it runs, and with that all that it will of its input. */
  reported?: true;
  deniedBy?: Decider;
  /** What the last event showed of its output. */
  shown?: string;
  /** How much of its output is stored. */
  outputBytes?: number;
  exitCode?: number;
  hasDiff?: true;
  /** It overwrites a file whose present content the diff does not show. */
  hidesOld?: true;
  contents?: Content[];
  /** The agent has asked about it, and has been told yes. */
  asked?: true;
  allowed?: true;
  /** It is Holdfast's, and the agent will not report on it. */
  own?: true;
  /** A rule denied it when it began to run, and the agent has not asked. */
  forbidden?: true;
  /** The agent must have acted on its approval's answer by then. */
  confirmBy?: number;
}

export interface ActionRecord {
  action: Action;
  /** The skew of the steady clock when it was asked, if there was one. */
  clockSkew?: number;
  /** Once it is settled: a hash of the answers or the message that came with its option. */
  said?: string;
  /** While it is open: the agent's request, and the agent's own ids for the answers. */
  request?: {
    /** Absent if it is Holdfast's own tool that asks. */
    id?: string | number;
    subject: Subject;
    /** What an answer of `allow` lets one of those tools do. */
    deeds?: PermissionRequest[];
    allow?: string;
    deny?: string;
    /** `allow` has the agent stop asking about such calls. */
    lasting?: true;
    /** A question came as an elicitation, or as several options that all allow. */
    form?: 'elicitation' | 'options';
    bounds?: Record<string, Bounds>;
  };
}

/** A connection to an MCP server, which has yet to be made unless it has `checkedAt`. */
export interface ServerCheck extends Pick<McpServer, 'serverId' | 'tools' | 'error' | 'checkedAt'> {
  checkId: string;
  /** Names the extension that brings it. */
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

export type RequestPurpose =
  | 'initialize'
  | 'authenticate'
  | 'new'
  | 'resume'
  | 'mode'
  | 'model'
  | 'option'
  | 'prompt'
  | 'compress';

/** A message, or the end of the input. A prompt's content stays in its file until it is sent. */
export interface Frame {
  message?: {
    id?: string | number;
    method?: string;
    params?: object;
    result?: object;
    error?: object;
  };
  promptFile?: string;
  /** Likewise its MCP servers, whose variables may be secret. */
  withServers?: true;
}

export type AgentTables = {
  turns: TurnRecord;
  /** Those that are open, by the agent's id for them. */
  tools: ToolRecord;
  /** The last that have ended, since an agent may go on reporting their output. */
  endedTools: Pick<ToolRecord, 'itemId' | 'toolName' | 'kind' | 'title' | 'outputBytes'> & {
    /** Its turn ended first. */
    unknownOutcome?: true;
  };
  actions: ActionRecord;
  /** Requests for permission that wait for their tool's input, by the tool's id. */
  held: { id: string | number; request: AcpPermissionRequest; until: number };
  queue: QueuedMessage & { promptFile: string; caller: Caller };
  /** Each with what it is about. */
  operations: Operation & { turnId?: string; serverId?: string; taskId?: string };
  /** By `checkKey`. */
  servers: ServerCheck;
  monitors: MonitorTask;
  /** What a person has allowed in this turn, by the deed's key, and the call that has used it. */
  grants: { usedBy?: string; toolCallId?: string };
  /** By operation. */
  outbox: Frame;
  /** Those that the agent has yet to answer, by id. */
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

/** It has no `setup` command, or that has succeeded. */
export function isSetUp({ setup }: AgentState): boolean {
  return !setup || setup.state === 'completed';
}
