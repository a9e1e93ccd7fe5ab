// The managed-agent provider: a thin adapter over the SDK. It keeps no state, and runs in a browser too.
import type { Client } from '../client/client.js';
import { requireKind } from '../client/session-handle.js';
import { HoldfastError } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { SessionFacts } from '../protocol/session.js';
import { callsOn } from './calls.js';
import type {
  ManagedAgentProvider,
  ProviderOptions,
  SessionSummary,
  UserMessages,
} from './provider-types.js';
import { providerEvents, subscribeEvents } from './subscribe-events.js';
import { toolingMembers } from './tooling-members.js';
import { workspaceMembers } from './workspace-members.js';

function summaryOf(given: SessionFacts): SessionSummary {
  const facts = requireKind(given, 'agent');
  const lifecycleStatus = facts.archived
    ? 'archived'
    : facts.lifecycle === 'running'
      ? 'active'
      : 'closed';
  return { ...facts, lastSequence: facts.lastSeq, lifecycleStatus };
}

function messagesOf({ paused, messages }: Result<'agent.queue'>): UserMessages {
  return {
    paused,
    messages: messages.map((each) => ({
      ...each,
      input: [{ type: 'input_text', text: each.text }],
    })),
  };
}

function joined(pieces: Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  return bytes;
}

export function createManagedAgentProvider(
  client: Client,
  { modelPresets = [], ...creation }: ProviderOptions,
): ManagedAgentProvider {
  const calls = callsOn(client);
  const { call, query } = calls;

  return {
    ...toolingMembers(calls),
    ...workspaceMembers(calls, creation, modelPresets),
    storageKey: `holdfast:${client.owner}:${creation.agentId}:${creation.workspaceId ?? creation.cwd ?? ''}`,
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
      return { sessions: sessions.map(summaryOf), nextCursor: nextPage };
    },
    getSession: async (sessionId, options) =>
      summaryOf((await call('session.get', { sessionId }, options)).session),
    renameSession: async (sessionId, title, options) => ({
      displayName: (await call('session.rename', { sessionId, title }, options)).session.title,
    }),
    async createSession({ text, input }, options) {
      if (!text && !input?.length)
        throw new HoldfastError('invalid_request', 'createSession: give text or input.');
      const { session, turnId = '' } = await call(
        'agent.create',
        { ...creation, text, input },
        options,
      );
      return { sessionId: session.sessionId, turnId };
    },
    submitPrompt: async (sessionId, { text, input }, options) => ({
      sessionId,
      turnId: (await call('agent.prompt', { sessionId, text, input }, options)).turnId,
    }),
    cancel: async (sessionId, turnId, options) => ({
      ...{ sessionId, turnId },
      operationId: (await call('agent.cancel', { sessionId, turnId }, options)).operationId,
    }),
    queryCancelOperation: query,
    async getTranscript(sessionId, options) {
      const { before, limit } = options;
      const { events, olderCursor, lastEventId } = await call(
        'agent.transcript',
        { sessionId, before, limit },
        options,
      );
      return { events: providerEvents(events), olderCursor, lastEventId };
    },
    async exportSnapshot(sessionId, options) {
      const { items, nextPage } = await call(
        'agent.export',
        { sessionId, page: options.cursor ?? undefined },
        options,
      );
      return { items, nextCursor: nextPage ?? null, hasMore: nextPage !== undefined };
    },
    subscribeEvents: (sessionId, options) => subscribeEvents(client, sessionId, options),
    actions: {
      listPending: async (sessionId, options) =>
        (
          await call(
            'agent.actions',
            { sessionId, includeChildren: options.includeChildren },
            options,
          )
        ).actions,
      async respond({ sessionId, actionId, inputRevision, policyRevision }, chosen, options) {
        // Any other is refused by name.
        const optionId = chosen as 'allow' | 'deny' | 'always';
        await call(
          'agent.respond',
          { sessionId, actionId, optionId, inputRevision, policyRevision },
          options,
        );
      },
    },
    lifecycle: {
      async submit(kind, sessionId, options) {
        const { operationId, replayed } = await call(`session.${kind}`, { sessionId }, options);
        return query(sessionId, operationId, options, replayed);
      },
      query,
      unarchive: async (sessionId, options) =>
        summaryOf((await call('session.unarchive', { sessionId }, options)).session),
    },
    userMessages: {
      query: async (sessionId, options) =>
        messagesOf(await call('agent.queue', { sessionId, action: 'list' }, options)),
      command: async (sessionId, command, options) =>
        messagesOf(await call('agent.queue', { ...command, sessionId }, options)),
    },
    recovery: {
      query: (sessionId, options) => call('agent.recovery', { sessionId }, options),
      recheck: (sessionId, turnId, options) =>
        call('agent.recheck', { sessionId, turnId }, options),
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
      async submit(sessionId, change, options) {
        const {
          approvalMode,
          approvalRevision,
          planMode,
          permissionRules,
          replayed = false,
        } = await call(
          'agent.setApproval',
          { ...change, sessionId, requestId: options.requestId },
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
        return query(sessionId, operationId, options, replayed);
      },
      query,
    },
    toolDetails: {
      async get(sessionId, itemId, options) {
        const { input, output, truncated } = await call(
          'agent.toolDetails',
          { sessionId, itemId },
          options,
        );
        return { input, output, truncated };
      },
    },
    toolResults: {
      async read(sessionId, itemId, options) {
        const pieces: Uint8Array[] = [];
        let { offset = 0 } = options;
        for (
          let end = offset + (options.length ?? Number.MAX_SAFE_INTEGER - offset);
          offset < end;
        ) {
          const { data, range, byteLength } = await call(
            'agent.toolResult',
            { sessionId, itemId, offset, maxBytes: end - offset },
            options,
          );
          pieces.push(data);
          [offset, end] = [range.end, Math.min(end, byteLength)];
        }
        return joined(pieces);
      },
    },
  };
}
