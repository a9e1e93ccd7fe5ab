// Assembles the managed-agent provider, which implements Qwen Code's interface on top of the SDK.
// It also runs in a browser.
import type { Client } from '../client/client.js';
import { actionsMember } from './actions.js';
import { createCalls } from './calls.js';
import { providerError } from './errors.js';
import { providerEvents } from './events.js';
import { exportPage } from './export.js';
import { extensionsMember } from './extensions.js';
import { filesMember } from './files.js';
import { toolDetails } from './items.js';
import { mcpMembers } from './mcp.js';
import { queryCommand, queryCompression } from './operations.js';
import { promptParams, queueMember } from './prompts.js';
import type { ManagedAgentProvider, ProviderOptions } from './provider-types.js';
import { subscribeEvents } from './subscribe-events.js';
import { recoveryOf, summaryOf, type WorktreeLists } from './summaries.js';
import { tasksMember } from './tasks.js';
import { toolResultsMember } from './tool-results.js';
import { workspaceMembers } from './workspace-members.js';

export function createManagedAgentProvider(
  client: Client,
  { modelPresets = [], errorClass, ...createParams }: ProviderOptions,
): ManagedAgentProvider {
  const calls = createCalls(client, errorClass);
  const { call } = calls;

  return {
    ...mcpMembers(calls),
    ...workspaceMembers(calls, createParams, modelPresets, client.login?.role),
    storageKey: `holdfast:${client.owner}:${createParams.agentId}:${createParams.workspaceId ?? createParams.cwd ?? ''}`,
    canCancel: true,
    titleSearch: true,
    exportConsistency: 'live',
    async listSessions(options) {
      const { archiveState, titleQuery, limit, cursor: page } = options;
      const { sessions, nextPage } = await call(
        'session.list',
        { kind: 'agent', archiveState, titleQuery, limit, page },
        options,
      );
      const lists: WorktreeLists = new Map();
      const summaries = sessions.map((session) => summaryOf(calls, session, options, lists));
      return { sessions: await Promise.all(summaries), nextCursor: nextPage };
    },
    getSession: async (sessionId, options) =>
      summaryOf(calls, (await call('session.get', { sessionId }, options)).session, options),
    renameSession: async (sessionId, title, options) => ({
      displayName: (await call('session.rename', { sessionId, title }, options)).session.title,
    }),
    async createSession({ text, input }, options) {
      if (!text && !input?.length)
        throw providerError('invalid_request', 'createSession: give text or input.');
      const { session, turnId = '' } = await call(
        'agent.create',
        { ...createParams, ...promptParams({ text, input }) },
        options,
      );
      return { sessionId: session.sessionId, turnId };
    },
    submitPrompt: async (sessionId, prompt, options) => ({
      sessionId,
      turnId: (await call('agent.prompt', { sessionId, ...promptParams(prompt) }, options)).turnId,
    }),
    cancel: async (sessionId, turnId, options) => ({
      ...{ sessionId, turnId },
      operationId: (await call('agent.cancel', { sessionId, turnId }, options)).operationId,
    }),
    queryCancelOperation: (...args) => queryCommand(calls, args),
    async getTranscript(sessionId, options) {
      const { before, limit } = options;
      const { events, olderCursor, lastEventId } = await call(
        'agent.transcript',
        { sessionId, before, limit },
        options,
      );
      return { events: await providerEvents(calls, events, options), olderCursor, lastEventId };
    },
    exportSnapshot: (sessionId, options) => exportPage(calls, sessionId, options),
    subscribeEvents: (sessionId, options) => subscribeEvents(client, calls, sessionId, options),
    actions: actionsMember(calls),
    lifecycle: {
      async submit(kind, sessionId, options) {
        const { operationId, replayed } = await call(`session.${kind}`, { sessionId }, options);
        return queryCommand(calls, [sessionId, operationId, options], replayed);
      },
      query: (...args) => queryCommand(calls, args),
      unarchive: async (sessionId, options) =>
        summaryOf(
          calls,
          (await call('session.unarchive', { sessionId }, options)).session,
          options,
        ),
    },
    userMessages: queueMember(calls),
    recovery: {
      query: async (sessionId, options) =>
        recoveryOf(await call('agent.recovery', { sessionId }, options)),
      recheck: async (sessionId, turnId, options) =>
        recoveryOf(await call('agent.recheck', { sessionId, turnId }, options)),
    },
    approvalChange: {
      async queryOptions(sessionId, options) {
        const { session, ...approval } = await call('agent.approval', { sessionId }, options);
        const { approvalModeChange: supported, planMode: planModeSupported } = session.capabilities;
        return {
          ...approval,
          supported,
          planModeSupported,
          liveSupported: supported,
          permissionRulesSupported: supported,
        };
      },
      async submit(sessionId, { permissionRules: given, ...change }, options) {
        const { allow = [], ask = [], deny = [] } = given ?? {};
        const rules = given && { allow: [...allow], ask: [...ask], deny: [...deny] };
        const {
          approvalMode,
          approvalRevision,
          planMode,
          permissionRules,
          replayed = false,
        } = await call(
          'agent.setApproval',
          { ...change, sessionId, permissionRules: rules, requestId: options.requestId },
          options,
        );
        return { sessionId, approvalMode, approvalRevision, planMode, permissionRules, replayed };
      },
    },
    modelChange: {
      async queryOptions(sessionId, options) {
        const { models, modelSelection, session } = await call(
          'agent.models',
          { sessionId },
          options,
        );
        return { models, modelSelection, supported: session.capabilities.modelChange };
      },
      async submit(sessionId, change, options) {
        const { modelSelection, replayed = false } = await call(
          'agent.setModel',
          { ...change, sessionId },
          options,
        );
        return { sessionId, modelSelection, replayed };
      },
    },
    contextCompression: {
      async submit(sessionId, request, options) {
        const { operationId, replayed } = await call(
          'agent.compress',
          { ...request, sessionId },
          options,
        );
        return queryCompression(calls, [sessionId, operationId, options], replayed);
      },
      query: (...args) => queryCompression(calls, args),
    },
    toolDetails: { get: (...args) => toolDetails(calls, ...args) },
    toolResults: toolResultsMember(calls),
    tasks: tasksMember(calls),
    skills: { list: (sessionId, options) => call('agent.skills', { sessionId }, options) },
    extensions: extensionsMember(calls),
    workspaceFiles: filesMember(calls),
  };
}
