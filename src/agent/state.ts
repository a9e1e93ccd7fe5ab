// What an agent session's journal holds besides events and receipts. These names are a stored format.
import type { StateValue } from 'xstate';
import type { ExtensionsContext } from '../../machines/extensions.js';
import type { RuntimeContext } from '../../machines/runtime.js';
import type { SessionContext } from '../../machines/session.js';
import type { TurnContext } from '../../machines/turn.js';
import type { QueuedMessage, TurnOutcome } from '../protocol/agent-methods.js';
import type { Action, Decider, Model, ModelContext } from '../protocol/agent.js';
import type { Caller } from '../protocol/caller.js';
import type { Operation } from '../protocol/session.js';
import type { McpServer } from '../protocol/tooling.js';
import { coreState, type CoreState } from '../session/stored-state.js';
import type { PermissionRequest } from './acp/messages.js';
import type { Policy, Subject } from './policy/decide.js';
import type { Deed } from './policy/deeds.js';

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
  };
  offer?: Offer;
  policy: Policy;
  approvalRevision: number;
  modelSelection: { modelId?: string; revision: number };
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
  ending?: Pick<TurnOutcome, 'phase' | 'stopReason' | 'code' | 'message'>;
}

export interface ToolRecord {
  itemId: string;
  toolName: string;
  kind: string;
  title?: string;
  state: 'pending' | 'asking' | 'running';
  started?: boolean;
  /** The agent has said that it runs, and with that all that it will of its input. */
  reported?: true;
  deniedBy?: Decider;
  /** What the last event showed of its output. */
  shown?: string;
}

export interface ActionRecord {
  action: Action;
  /** While it is open: the agent's request, and the agent's own ids for the answers. */
  request?: {
    /** Absent if it is Holdfast's own tool that asks. */
    id?: string | number;
    subject: Subject;
    /** What an answer of `allow` lets one of those tools do. */
    deeds?: Deed[];
    allow?: string;
    deny?: string;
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

export type Purpose = 'initialize' | 'new' | 'resume' | 'mode' | 'model' | 'prompt' | 'compress';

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
  actions: ActionRecord;
  /** Requests for permission that wait for their tool's input, by the tool's id. */
  held: { id: string | number; request: PermissionRequest; until: number };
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
  requests: { purpose: Purpose; value?: string };
};

export function initialAgentState(
  context: SessionContext,
  createdAt: number,
  policy: Policy = { mode: 'default', planMode: false, rules: { allow: [], ask: [], deny: [] } },
  modelId?: string,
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
    modelSelection: { modelId, revision: 0 },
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
