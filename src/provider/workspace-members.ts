// The provider's members for workspaces, their files and their worktrees.
import type { ApprovalMode, Model } from '../protocol/agent.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Params, Result } from '../protocol/methods.js';
import type { Workspace, Worktree } from '../protocol/workspace.js';
import {
  bytesOf,
  completed,
  type Calls,
  type CommandOptions,
  type Own,
  type Page,
  type Paging,
  type ProviderOperation,
  type RequestOptions,
} from './calls.js';

export type ProviderWorkspace = Workspace & { canCreateSession: boolean };

type Registration = ProviderOperation & { workspaceId: string };

type Create = (
  request: Partial<Own<'agent.create'>>,
  options: CommandOptions,
) => Promise<{ sessionId: string; turnId?: string }>;

type FileRequest<Name extends 'workspace.files' | 'workspace.readFile' | 'workspace.upload'> = Own<
  Name,
  'data'
>;

export interface WorkspaceMembers {
  readonly workspaceBinding: {
    readonly agentId: string;
    readonly modelPresets: readonly Model[];
    list(options: RequestOptions & Paging): Promise<Page<ProviderWorkspace> & { supported: true }>;
    get(workspaceId: string, options: RequestOptions): Promise<ProviderWorkspace>;
    createWorkspace(
      request: Own<'workspace.create', 'path'> & { localPath?: string },
      options: CommandOptions,
    ): Promise<ProviderWorkspace>;
    directories(
      request: { workspaceId: string; cwdRelative?: string } | { localPath: string },
      options: RequestOptions,
    ): Promise<Result<'workspace.directories'>>;
    getSessionOptions(
      agentId: string,
      options: RequestOptions,
    ): Promise<
      {
        approvalMode: ApprovalMode;
        availableApprovalModes: ApprovalMode[];
        models: Model[];
      } & Record<
        'planModeSupported' | 'inputAttachments' | 'skillsSupported' | 'modelSelectionSupported',
        boolean
      >
    >;
    /** It begins no turn. */
    createEmpty: Create;
    createSession: Create;
    readonly registration: {
      listNodes(options: RequestOptions): Promise<Page<{ nodeId: string; displayName: string }>>;
      checkDirectory(
        request: { nodeId: string; path: string },
        options: RequestOptions,
      ): Promise<{ nodeId: string; canonicalPath: string; platform: string }>;
      create(
        request: { nodeId: string; path: string; displayName: string },
        options: CommandOptions,
      ): Promise<Registration>;
      query(operationId: string, options: RequestOptions): Promise<Registration>;
    };
  };
  readonly workspaceFiles: {
    query(
      request: FileRequest<'workspace.files'>,
      options: RequestOptions,
    ): Promise<Result<'workspace.files'>>;
    read(
      request: FileRequest<'workspace.readFile'>,
      options: RequestOptions,
    ): Promise<Result<'workspace.readFile'>>;
    upload(
      request: FileRequest<'workspace.upload'>,
      content: Blob | Uint8Array,
      options: RequestOptions,
    ): Promise<Result<'workspace.upload'>>;
    queryUpload(
      uploadId: string,
      options: RequestOptions,
    ): Promise<Result<'workspace.uploadStatus'>>;
  };
  readonly sessionWorktrees: {
    options(
      request: Own<'worktree.options'>,
      options: RequestOptions,
    ): Promise<Result<'worktree.options'>>;
    list(workspaceId: string, options: RequestOptions): Promise<Page<Worktree>>;
    inspect(
      workspaceId: string,
      worktreeId: string,
      options: RequestOptions,
    ): Promise<Result<'worktree.inspect'>>;
    cleanup(workspaceId: string, worktreeId: string, options: CommandOptions): Promise<Worktree>;
  };
}

/** A request that names another place takes none of these from the provider's own settings. */
const OF_THE_PLACE = [
  'cwd',
  'workspaceId',
  'cwdRelative',
  'worktree',
  'extensionPins',
  'node',
  'nodeLabels',
];

function shown(workspace: Workspace): ProviderWorkspace {
  return { ...workspace, canCreateSession: workspace.state === 'ready' };
}

/** A registration is over when it is answered, so its operation is named for what it made. */
function registration({
  workspace: { workspaceId },
  replayed,
}: Result<'workspace.get'>): Registration {
  return {
    ...completed('register_workspace', { operationId: `op_${workspaceId}`, replayed }),
    workspaceId,
  };
}

export function workspaceMembers(
  { call }: Calls,
  creation: Params<'agent.create'>,
  modelPresets: readonly Model[],
): WorkspaceMembers {
  const create: Create = async (request, options) => {
    const elsewhere =
      (request.workspaceId ?? request.cwd ?? creation.workspaceId) !== creation.workspaceId;
    const defaults = Object.entries(creation).filter(
      ([name]) => !elsewhere || !OF_THE_PLACE.includes(name),
    );
    const { session, turnId } = await call(
      'agent.create',
      { agentId: creation.agentId, ...Object.fromEntries(defaults), ...request },
      options,
    );
    return { sessionId: session.sessionId, turnId };
  };

  return {
    workspaceBinding: {
      agentId: creation.agentId,
      modelPresets,
      async list(options) {
        const { limit, cursor } = options;
        const { workspaces, nextPage } = await call(
          'workspace.list',
          { limit, page: cursor ?? undefined },
          options,
        );
        return { data: workspaces.map(shown), nextCursor: nextPage, supported: true };
      },
      get: async (workspaceId, options) =>
        shown((await call('workspace.get', { workspaceId }, options)).workspace),
      createWorkspace: async ({ localPath: path, ...request }, options) =>
        shown((await call('workspace.create', { ...request, path }, options)).workspace),
      directories: (request, options) =>
        call(
          'workspace.directories',
          'localPath' in request ? { path: request.localPath } : request,
          options,
        ),
      async getSessionOptions(agentId, options) {
        const agent = (await call('agent.catalog', {}, options)).agents.find(
          (each) => each.agentId === agentId,
        );
        if (!agent) throw new HoldfastError('not_found', `There is no agent ${quote(agentId)}.`);
        const { modes, planMode, skills, models, preset } = agent;
        return {
          ...{ approvalMode: creation.approvalMode ?? 'default', models, inputAttachments: true },
          ...{ planModeSupported: planMode, skillsSupported: skills },
          availableApprovalModes: modes.filter((mode) => mode !== 'auto'),
          modelSelectionSupported: models.length > 0 || preset !== undefined,
        };
      },
      createEmpty: (request, options) =>
        create({ ...request, text: undefined, input: undefined }, options),
      createSession: create,
      registration: {
        async listNodes(options) {
          const { nodes } = await call('node.list', {}, options);
          return {
            data: nodes.flatMap(({ node, state }) =>
              state === 'unreachable' ? [] : { nodeId: node, displayName: node },
            ),
          };
        },
        async checkDirectory({ nodeId, path }, options) {
          const { canonicalPath, platform } = await call(
            'workspace.checkDirectory',
            { node: nodeId, path },
            options,
          );
          return { nodeId, canonicalPath, platform };
        },
        create: async ({ nodeId: node, path, displayName }, options) =>
          registration(await call('workspace.create', { node, path, displayName }, options)),
        query: async (operationId, options) =>
          registration(
            await call('workspace.get', { workspaceId: operationId.replace(/^op_/, '') }, options),
          ),
      },
    },

    workspaceFiles: {
      query: (request, options) => call('workspace.files', request, options),
      read: (request, options) => call('workspace.readFile', request, options),
      upload: async (request, content, options) =>
        call('workspace.upload', { ...request, data: await bytesOf(content) }, options),
      queryUpload: (uploadId, options) => call('workspace.uploadStatus', { uploadId }, options),
    },

    sessionWorktrees: {
      options: (request, options) => call('worktree.options', request, options),
      list: async (workspaceId, options) => ({
        data: (await call('worktree.list', { workspaceId }, options)).worktrees,
      }),
      inspect: (workspaceId, worktreeId, options) =>
        call('worktree.inspect', { workspaceId, worktreeId }, options),
      cleanup: async (workspaceId, worktreeId, options) =>
        (await call('worktree.cleanup', { workspaceId, worktreeId }, options)).worktree,
    },
  };
}
