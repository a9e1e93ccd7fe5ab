// The provider's `workspaceBinding` and `sessionWorktrees` members, which map Qwen Code's workspace
// and worktree calls onto Holdfast's methods. See docs/provider.md.
import type { ApprovalMode, Model } from '../protocol/agent.js';
import { quote } from '../protocol/errors.js';
import type { Params, Result } from '../protocol/methods.js';
import type { Skill } from '../protocol/tooling.js';
import type { Workspace } from '../protocol/workspace.js';
import type {
  ProviderCalls,
  CommandOptions,
  CallerParams,
  Page,
  Paging,
  RequestOptions,
} from './calls.js';
import { ignoreNotFound, providerError } from './errors.js';
import { completed, type ProviderOperation } from './operations.js';
import { promptParams, type Prompt } from './prompts.js';
import { worktreeOf, type ProviderWorktree } from './summaries.js';

export type ProviderWorkspace = Omit<Workspace, 'state'> & {
  state: 'active' | Exclude<Workspace['state'], 'ready'>;
  canCreateSession: boolean;
  canSelectDirectory: boolean;
  defaultCwdRelative: '.';
};

/** `agentId` defaults to the provider's own agent. */
export type ModelPreset = Pick<Model, 'label'> & { modelId?: string; agentId?: string };

type WorkspacePage = Page<ProviderWorkspace> & {
  supported: true;
  /** The workspace that the provider was created with. */
  defaultWorkspace: ProviderWorkspace | null;
} & Record<
    | 'canCreateWorkspace'
    | 'canSelectDirectory'
    | 'canImportLocalDirectory'
    | 'supportsApprovalModeSelection',
    boolean
  >;

type Registration = ProviderOperation<'workspace_create'> & { workspaceId: string };

type ImportedSkill = Skill & { model_invocable?: boolean };

type Create = (
  request: Partial<CallerParams<'agent.create', keyof Prompt | 'skills'>> &
    Prompt & { skills?: ImportedSkill[] },
  options: CommandOptions,
) => Promise<{ sessionId: string; turnId?: string }>;

export interface WorkspaceMembers {
  readonly workspaceBinding: {
    readonly agentId: string;
    readonly modelPresets: readonly (ModelPreset & { agentId: string })[];
    list(options: RequestOptions & Paging): Promise<WorkspacePage>;
    get(workspaceId: string, options: RequestOptions): Promise<ProviderWorkspace>;
    createWorkspace(
      request: CallerParams<'workspace.create', 'path'> & { localPath?: string },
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
    /** Creates a session without starting a turn. */
    createEmpty: Create;
    createSession: Create;
    readonly registration: {
      listNodes(
        options: RequestOptions,
      ): Promise<Page<{ nodeId: string; displayName: string }> & { supported: boolean }>;
      checkDirectory(
        request: { nodeId: string; path: string },
        options: RequestOptions,
      ): Promise<{ nodeId: string; canonicalPath: string; platform: 'linux' | 'darwin' }>;
      create(
        request: { nodeId: string; path: string; displayName: string },
        options: CommandOptions,
      ): Promise<Registration>;
      query(operationId: string, options: RequestOptions): Promise<Registration>;
    };
  };
  readonly sessionWorktrees: {
    options(
      request: CallerParams<'worktree.options'>,
      options: RequestOptions,
    ): Promise<Result<'worktree.options'>>;
    list(workspaceId: string, options: RequestOptions): Promise<Page<ProviderWorktree>>;
    inspect(
      workspaceId: string,
      worktreeId: string,
      options: RequestOptions,
    ): Promise<Omit<Result<'worktree.inspect'>, 'worktree'> & { worktree: ProviderWorktree }>;
    cleanup(
      workspaceId: string,
      worktreeId: string,
      options: CommandOptions,
    ): Promise<ProviderWorktree>;
  };
}

/**
 * A request for another directory or workspace inherits none of these from the provider's options.
 */
const LOCATION_PARAMS = [
  'cwd',
  'workspaceId',
  'cwdRelative',
  'worktree',
  'extensionPins',
  'node',
  'nodeLabels',
];

/**
 * A registration has finished when its call returns, so its operation id is derived from the
 * workspace id.
 */
function registration({
  workspace: { workspaceId },
  replayed,
}: Result<'workspace.get'>): Registration {
  return {
    ...completed('workspace_create', { operationId: `op_${workspaceId}`, replayed }),
    workspaceId,
  };
}

export function workspaceMembers(
  { call, asFailureOf }: ProviderCalls,
  createParams: Params<'agent.create'>,
  modelPresets: readonly ModelPreset[],
  role?: string,
): WorkspaceMembers {
  // Only a client that connects through a gateway has a role.
  const canCreate = role !== 'viewer' && role !== 'approver';
  const presets = modelPresets.map((each) => ({
    ...each,
    agentId: each.agentId ?? createParams.agentId,
  }));

  function workspaceOf({ state, ...workspace }: Workspace): ProviderWorkspace {
    const usable = canCreate && state === 'ready';
    return {
      ...workspace,
      state: state === 'ready' ? 'active' : state,
      canCreateSession: usable,
      canSelectDirectory: usable,
      defaultCwdRelative: '.',
    };
  }

  async function defaultWorkspace(options: RequestOptions): Promise<ProviderWorkspace | null> {
    const { workspaceId } = createParams;
    if (!workspaceId || !canCreate) return null;
    const found = await call('workspace.get', { workspaceId }, options).catch(ignoreNotFound);
    return found?.workspace.state === 'ready' ? workspaceOf(found.workspace) : null;
  }

  /** Drops the front end's extra skill fields, which Holdfast would reject. */
  function skillOf({ name, description, body, model_invocable }: ImportedSkill): Skill {
    if (model_invocable !== false) return { name, description, body };
    const message = `The skill ${quote(name)} can't be hidden from the model. Leave it out.`;
    throw asFailureOf('agent.create', providerError('unsupported', message));
  }

  const create: Create = async (request, options) => {
    const given = Object.entries({
      ...request,
      ...promptParams(request),
      skills: request.skills?.map(skillOf),
    }).filter(([, value]) => value !== undefined);
    const requested = request.workspaceId ?? request.cwd;
    const elsewhere = requested !== undefined && requested !== createParams.workspaceId;
    const defaults = Object.entries(createParams).filter(
      ([name]) => !elsewhere || !LOCATION_PARAMS.includes(name),
    );
    const { session, turnId } = await call(
      'agent.create',
      { agentId: createParams.agentId, ...Object.fromEntries([...defaults, ...given]) },
      options,
    );
    return { sessionId: session.sessionId, turnId };
  };

  return {
    workspaceBinding: {
      agentId: createParams.agentId,
      modelPresets: presets,
      async list(options) {
        const { limit, cursor } = options;
        const { workspaces, nextPage } = await call(
          'workspace.list',
          { limit, page: cursor ?? undefined },
          options,
        );
        return {
          data: workspaces.map(workspaceOf),
          nextCursor: nextPage,
          supported: true,
          defaultWorkspace: await defaultWorkspace(options),
          canCreateWorkspace: canCreate,
          canSelectDirectory: canCreate,
          canImportLocalDirectory: canCreate,
          supportsApprovalModeSelection: true,
        };
      },
      get: async (workspaceId, options) =>
        workspaceOf((await call('workspace.get', { workspaceId }, options)).workspace),
      createWorkspace: async ({ localPath: path, ...request }, options) =>
        workspaceOf((await call('workspace.create', { ...request, path }, options)).workspace),
      directories: (request, options) =>
        call(
          'workspace.directories',
          'localPath' in request ? { path: request.localPath || '~' } : request,
          options,
        ),
      async getSessionOptions(agentId, options) {
        const agent = (await call('agent.catalog', {}, options)).agents.find(
          (each) => each.agentId === agentId,
        );
        if (!agent) throw providerError('not_found', `There is no agent ${quote(agentId)}.`);
        const { modes, planMode, skills, models, preset } = agent;
        return {
          ...{
            approvalMode: createParams.approvalMode ?? 'default',
            models,
            inputAttachments: true,
          },
          ...{ planModeSupported: planMode, skillsSupported: skills },
          // Qwen Code's interface does not count `auto` among the modes that a session can start in.
          availableApprovalModes: modes.filter((mode) => mode !== 'auto'),
          // The front end locks its composer if this is false while a preset names a model.
          modelSelectionSupported:
            models.length > 0 ||
            preset !== undefined ||
            presets.some((each) => each.agentId === agentId && each.modelId !== undefined),
        };
      },
      createEmpty: (request, options) =>
        create({ ...request, text: undefined, input: undefined }, options),
      createSession: create,
      registration: {
        async listNodes(options) {
          const { nodes } = await call('node.list', {}, options);
          return {
            supported: canCreate,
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
          return { nodeId, canonicalPath, platform: platform === 'darwin' ? platform : 'linux' };
        },
        create: async ({ nodeId: node, path, displayName }, options) =>
          registration(await call('workspace.create', { node, path, displayName }, options)),
        query: async (operationId, options) =>
          registration(
            await call('workspace.get', { workspaceId: operationId.replace(/^op_/, '') }, options),
          ),
      },
    },

    sessionWorktrees: {
      options: (request, options) => call('worktree.options', request, options),
      list: async (workspaceId, options) => ({
        data: (await call('worktree.list', { workspaceId }, options)).worktrees.map(worktreeOf),
      }),
      async inspect(workspaceId, worktreeId, options) {
        const found = await call('worktree.inspect', { workspaceId, worktreeId }, options);
        return { ...found, worktree: worktreeOf(found.worktree) };
      },
      cleanup: async (workspaceId, worktreeId, options) =>
        worktreeOf((await call('worktree.cleanup', { workspaceId, worktreeId }, options)).worktree),
    },
  };
}
