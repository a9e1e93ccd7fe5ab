// The provider's members, in the shapes that a front end is written against.
import type { ExportItem, PermissionRules, QueuedMessage } from '../protocol/agent-methods.js';
import type { Action, ApprovalMode, Model, Recovery } from '../protocol/agent.js';
import type { Params } from '../protocol/methods.js';
import type { AgentFacts } from '../protocol/session.js';
import type { CommandOptions, Own, ProviderOperation, Query, RequestOptions } from './calls.js';
import type { ProviderEvent, Subscribing } from './subscribe-events.js';
import type { ToolingMembers } from './tooling-members.js';
import type { WorkspaceMembers } from './workspace-members.js';

/** What `createSession` creates with. */
export type ProviderOptions = Omit<
  Params<'agent.create'>,
  'text' | 'input' | 'name' | 'idempotencyKey' | 'caller' | 'requestId'
> & {
  /** For a front end to offer before any session has told of its models. */
  modelPresets?: readonly Model[];
};

export type Prompt = Pick<Params<'agent.prompt'>, 'input'> & { text: string };

export type SessionSummary = AgentFacts & {
  lastSequence: number;
  lifecycleStatus: 'active' | 'closed' | 'archived';
};

export interface UserMessages {
  paused: boolean;
  /** `input` is a message's text, cut if `truncated`. Its files and images are named in `attachments`. */
  messages: (QueuedMessage & { input: { type: 'input_text'; text: string }[] })[];
}

interface Turn {
  sessionId: string;
  turnId: string;
}

interface Approval {
  approvalMode: ApprovalMode;
  approvalRevision: number;
  planMode: boolean;
  permissionRules: PermissionRules;
}

type ModelSelection = AgentFacts['modelSelection'];

export interface ManagedAgentProvider extends ToolingMembers, WorkspaceMembers {
  /** A name for this provider's owner, agent and place, under which a front end can store things. */
  readonly storageKey: string;
  readonly canCancel: true;
  readonly titleSearch: true;
  readonly exportConsistency: 'live';
  listSessions(
    options: RequestOptions &
      Pick<Params<'session.list'>, 'archiveState' | 'titleQuery' | 'limit'> & { cursor?: string },
  ): Promise<{ sessions: SessionSummary[]; nextCursor?: string }>;
  getSession(id: string, options: RequestOptions): Promise<SessionSummary>;
  renameSession(
    id: string,
    displayName: string,
    options: CommandOptions,
  ): Promise<{ displayName: string }>;
  createSession(prompt: Prompt, options: CommandOptions): Promise<Turn>;
  submitPrompt(id: string, prompt: Prompt, options: CommandOptions): Promise<Turn>;
  cancel(
    id: string,
    turnId: string,
    options: CommandOptions,
  ): Promise<Turn & { operationId: string }>;
  queryCancelOperation: Query;
  getTranscript(
    id: string,
    options: RequestOptions & { before?: string; limit?: number },
  ): Promise<{ events: ProviderEvent[]; olderCursor?: string; lastEventId: number }>;
  exportSnapshot(
    id: string,
    options: RequestOptions & { cursor?: string | null },
  ): Promise<{ items: ExportItem[]; nextCursor: string | null; hasMore: boolean }>;
  subscribeEvents(id: string, options: RequestOptions & Subscribing): AsyncIterable<ProviderEvent>;
  readonly actions: {
    listPending(
      id: string,
      options: RequestOptions & { includeChildren?: boolean },
    ): Promise<Action[]>;
    respond(
      action: Pick<Action, 'sessionId' | 'actionId' | 'inputRevision' | 'policyRevision'>,
      optionId: string,
      options: CommandOptions,
    ): Promise<void>;
  };
  readonly lifecycle: {
    submit(
      kind: 'close' | 'archive' | 'delete',
      id: string,
      options: CommandOptions,
    ): Promise<ProviderOperation>;
    query: Query;
    unarchive(id: string, options: CommandOptions): Promise<SessionSummary>;
  };
  readonly userMessages: {
    query(id: string, options: RequestOptions): Promise<UserMessages>;
    command(
      id: string,
      command: Own<'agent.queue'>,
      options: CommandOptions,
    ): Promise<UserMessages>;
  };
  readonly recovery: {
    query(id: string, options: RequestOptions): Promise<Recovery>;
    recheck(id: string, turnId: string, options: RequestOptions): Promise<Recovery>;
  };
  readonly approvalChange: {
    queryOptions(
      id: string,
      options: RequestOptions,
    ): Promise<
      Approval & { availableApprovalModes: ApprovalMode[] } & Record<
          'supported' | 'planModeSupported' | 'liveSupported' | 'permissionRulesSupported',
          boolean
        >
    >;
    submit(
      id: string,
      change: Own<'agent.setApproval'>,
      options: CommandOptions & { requestId?: string },
    ): Promise<Approval & { sessionId: string; replayed: boolean }>;
  };
  readonly modelChange: {
    queryOptions(
      id: string,
      options: RequestOptions,
    ): Promise<{ models: Model[]; modelSelection: ModelSelection; supported: boolean }>;
    submit(
      id: string,
      change: { modelId: string; expectedRevision: number },
      options: CommandOptions,
    ): Promise<{ sessionId: string; modelSelection: ModelSelection; replayed: boolean }>;
  };
  readonly contextCompression: {
    submit(
      id: string,
      request: { expectedCompactionRevision: number },
      options: CommandOptions,
    ): Promise<ProviderOperation>;
    query: Query;
  };
  readonly toolDetails: {
    get(
      id: string,
      itemId: string,
      options: RequestOptions,
    ): Promise<{ input: string; output: string; truncated: boolean }>;
  };
  readonly toolResults: {
    /** By default all of the output. */
    read(
      id: string,
      itemId: string,
      options: RequestOptions & { offset?: number; length?: number },
    ): Promise<Uint8Array>;
  };
}
