// The provider's members for tasks, skills, MCP servers and extensions.
import type { Params, Result } from '../protocol/methods.js';
import type { TaskEvent } from '../protocol/tooling-methods.js';
import type { Extension, Manifest, McpServer, Pin, Task } from '../protocol/tooling.js';
import {
  bytesOf,
  completed,
  type Calls,
  type CommandOptions,
  type Own,
  type Page,
  type Paging,
  type ProviderOperation,
  type Query,
  type RequestOptions,
} from './calls.js';

/** A method's result about a session, with its operation in the provider's shape. */
type Standing<Name extends 'agent.mcp' | 'agent.extensions'> = Omit<
  Result<Name>,
  'operation' | 'replayed'
> & {
  sessionId: string;
  operation?: ProviderOperation;
};

type Servers = Standing<'agent.mcp'>;
type Pinned = Standing<'agent.extensions'>;

export interface ToolingMembers {
  readonly tasks: {
    list(id: string, options: RequestOptions & Paging): Promise<Page<Task>>;
    get(id: string, taskId: string, options: RequestOptions): Promise<Task & { output: string }>;
    /** `nextCursor` is always there, to follow the task from. */
    listEvents(
      id: string,
      taskId: string,
      options: RequestOptions & { after?: string | null; limit?: number },
    ): Promise<Required<Page<TaskEvent>> & { hasMore: boolean }>;
    readonly cancel: {
      submit(id: string, taskId: string, options: CommandOptions): Promise<ProviderOperation>;
      query(
        id: string,
        taskId: string,
        operationId: string,
        options: RequestOptions,
      ): Promise<ProviderOperation>;
    };
  };
  readonly skills: { list(id: string, options: RequestOptions): Promise<Result<'agent.skills'>> };
  readonly mcp: { list(id: string, options: RequestOptions): Promise<{ servers: McpServer[] }> };
  readonly mcpManagement: {
    query(id: string, options: RequestOptions): Promise<Servers>;
    submit(id: string, change: Own<'agent.manageMcp'>, options: CommandOptions): Promise<Servers>;
    operation(...args: Parameters<Query>): Promise<Servers>;
  };
  readonly extensions: {
    list(workspaceId: string, options: RequestOptions): Promise<{ extensions: Extension[] }>;
    package(
      workspaceId: string,
      pin: Pin,
      options: RequestOptions,
    ): Promise<Extension & { manifest: Manifest }>;
    publish(
      workspaceId: string,
      extensionId: string | undefined,
      packageDigest: string,
      manifest: Params<'extension.publish'>['manifest'],
      archive: Blob | Uint8Array,
      options: CommandOptions,
    ): Promise<ProviderOperation & { extension: Extension }>;
    settings(
      workspaceId: string,
      extensionId: string,
      options: RequestOptions,
    ): Promise<Result<'extension.settings'>>;
    saveSettings(
      workspaceId: string,
      extensionId: string,
      expectedRevision: number,
      values: Params<'extension.saveSettings'>['values'],
      options: CommandOptions,
    ): Promise<ProviderOperation & { settingsRevision: number }>;
    query(id: string, options: RequestOptions): Promise<Pinned>;
    apply(
      id: string,
      change: Own<'agent.applyExtensions'>,
      options: CommandOptions,
    ): Promise<Pinned>;
    operation(...args: Parameters<Query>): Promise<Pinned>;
    resume(
      id: string,
      operationId: string,
      recoverPrevious: boolean,
      options: RequestOptions,
    ): Promise<Pinned>;
  };
}

function standing<
  Given extends Result<'agent.mcp' | 'agent.extensions'> & {
    session?: unknown;
    operationId?: string;
  },
>(
  sessionId: string,
  { operation, replayed = false, session: _, operationId: __, ...rest }: Given,
): Omit<Given, 'operation' | 'replayed' | 'session' | 'operationId'> & {
  sessionId: string;
  operation?: ProviderOperation;
} {
  return { ...rest, sessionId, operation: operation && { ...operation, sessionId, replayed } };
}

export function toolingMembers({ call, query }: Calls): ToolingMembers {
  const servers = async (sessionId: string, options: RequestOptions): Promise<Servers> =>
    standing(sessionId, await call('agent.mcp', { sessionId }, options));
  const pinned = async (sessionId: string, options: RequestOptions): Promise<Pinned> =>
    standing(sessionId, await call('agent.extensions', { sessionId }, options));
  /** The operation first, so that the rest is at least as new. */
  const withOperation =
    <T>(look: (sessionId: string, options: RequestOptions) => Promise<T>) =>
    async (...[sessionId, operationId, options]: Parameters<Query>): Promise<T> => {
      const operation = await query(sessionId, operationId, options);
      return { ...(await look(sessionId, options)), operation };
    };

  return {
    tasks: {
      async list(sessionId, options) {
        const { limit, cursor } = options;
        const { tasks, nextPage } = await call(
          'task.list',
          { sessionId, limit, page: cursor ?? undefined },
          options,
        );
        return { data: tasks, nextCursor: nextPage };
      },
      async get(sessionId, taskId, options) {
        const { task, output } = await call('task.get', { sessionId, taskId }, options);
        return { ...task, output };
      },
      async listEvents(sessionId, taskId, options) {
        const { limit, after } = options;
        const { events, cursor, hasMore } = await call(
          'task.events',
          { sessionId, taskId, limit, after: after ?? undefined },
          options,
        );
        return { data: events, nextCursor: cursor, hasMore };
      },
      cancel: {
        async submit(sessionId, taskId, options) {
          const { operationId, replayed } = await call(
            'task.cancel',
            { sessionId, taskId },
            options,
          );
          return query(sessionId, operationId, options, replayed);
        },
        query: (sessionId, _taskId, operationId, options) => query(sessionId, operationId, options),
      },
    },

    skills: { list: (sessionId, options) => call('agent.skills', { sessionId }, options) },

    mcp: {
      list: async (sessionId, options) => ({
        servers: (await servers(sessionId, options)).servers,
      }),
    },

    mcpManagement: {
      query: servers,
      submit: async (sessionId, change, options) =>
        standing(sessionId, await call('agent.manageMcp', { ...change, sessionId }, options)),
      operation: withOperation(servers),
    },

    extensions: {
      list: (workspaceId, options) => call('extension.list', { workspaceId }, options),
      async package(workspaceId, { extensionId, packageRevision, packageDigest }, options) {
        const { extension, manifest } = await call(
          'extension.get',
          { workspaceId, extensionId, packageRevision, packageDigest },
          options,
        );
        return { ...extension, manifest };
      },
      async publish(workspaceId, extensionId, packageDigest, manifest, archive, options) {
        const data = await bytesOf(archive);
        const result = await call(
          'extension.publish',
          { workspaceId, extensionId, packageDigest, manifest, data },
          options,
        );
        return { ...completed('publish_extension', result), extension: result.extension };
      },
      settings: (workspaceId, extensionId, options) =>
        call('extension.settings', { workspaceId, extensionId }, options),
      async saveSettings(workspaceId, extensionId, expectedRevision, values, options) {
        const result = await call(
          'extension.saveSettings',
          { workspaceId, extensionId, expectedRevision, values },
          options,
        );
        return {
          ...completed('save_extension_settings', result),
          settingsRevision: result.revision,
        };
      },
      query: pinned,
      async apply(sessionId, { expectedConfigRevision, extensions: given }, options) {
        // What `list` gives will do for a pin.
        const extensions = given.map(
          ({ extensionId, packageRevision, packageDigest, settingsRevision }) => ({
            extensionId,
            packageRevision,
            packageDigest,
            settingsRevision,
          }),
        );
        return standing(
          sessionId,
          await call(
            'agent.applyExtensions',
            { sessionId, expectedConfigRevision, extensions },
            options,
          ),
        );
      },
      operation: withOperation(pinned),
      resume: async (sessionId, operationId, recoverPrevious, options) =>
        standing(
          sessionId,
          await call(
            'agent.resumeExtensions',
            { sessionId, operationId, recoverPrevious },
            options,
          ),
        ),
    },
  };
}
