// The provider's public interface, in the shapes that Qwen Code's front end is written against.
import type { PermissionRules } from '../protocol/agent-methods.js';
import type { ApprovalMode, Model } from '../protocol/agent.js';
import type { Params, Result } from '../protocol/methods.js';
import type { AgentFacts } from '../protocol/session.js';
import type { ActionsMember } from './actions.js';
import type { CommandOptions, CallerParams, RequestOptions } from './calls.js';
import type { ErrorClass } from './errors.js';
import type { ProviderEvent } from './events.js';
import type { ExportPage } from './export.js';
import type { ExtensionsMember } from './extensions.js';
import type { FilesMember } from './files.js';
import type { ToolDetails } from './items.js';
import type { McpMembers } from './mcp.js';
import type { Compression, ProviderOperation, Query } from './operations.js';
import type { Prompt, QueueMember } from './prompts.js';
import type { SubscribeOptions } from './subscribe-events.js';
import type { ProviderRecovery, SessionSummary } from './summaries.js';
import type { TasksMember } from './tasks.js';
import type { ToolResultsMember } from './tool-results.js';
import type { ModelPreset, WorkspaceMembers } from './workspace-members.js';

/** The params with which `createSession` creates each agent. */
export type ProviderOptions = Omit<
  Params<'agent.create'>,
  'text' | 'input' | 'name' | 'idempotencyKey' | 'caller' | 'requestId'
> & {
  /** Models for the front end to offer before any session has reported the agent's own. */
  modelPresets?: readonly ModelPreset[];
  /**
   * The front end's HTTP error class. If set, failed calls throw it, with the front end's codes.
   */
  errorClass?: ErrorClass;
};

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

export interface ManagedAgentProvider extends McpMembers, WorkspaceMembers {
  /** A key for the front end's storage, unique to this provider's owner, agent and directory. */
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
  ): Promise<ExportPage>;
  subscribeEvents(
    id: string,
    options: RequestOptions & SubscribeOptions,
  ): AsyncIterable<ProviderEvent>;
  readonly actions: ActionsMember;
  readonly lifecycle: {
    submit(
      kind: 'close' | 'archive' | 'delete',
      id: string,
      options: CommandOptions,
    ): Promise<ProviderOperation>;
    query: Query;
    unarchive(id: string, options: CommandOptions): Promise<SessionSummary>;
  };
  readonly userMessages: QueueMember;
  readonly recovery: {
    query(id: string, options: RequestOptions): Promise<ProviderRecovery>;
    recheck(id: string, turnId: string, options: RequestOptions): Promise<ProviderRecovery>;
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
      change: CallerParams<'agent.setApproval', 'sessionId' | 'permissionRules'> & {
        permissionRules?: Partial<Record<keyof PermissionRules, readonly string[]>>;
      },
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
    ): Promise<Compression>;
    query: Query<Compression>;
  };
  readonly toolDetails: {
    get(id: string, itemId: string, options: RequestOptions): Promise<ToolDetails>;
  };
  readonly toolResults: ToolResultsMember;
  readonly tasks: TasksMember;
  readonly skills: { list(id: string, options: RequestOptions): Promise<Result<'agent.skills'>> };
  readonly extensions: ExtensionsMember;
  readonly workspaceFiles: FilesMember;
}
