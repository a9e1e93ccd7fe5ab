// Handlers that read and change an agent's skills, MCP servers and extensions.
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { ReplyContext, Handlers } from '../../session/handler.js';
import type { EffectResult } from '../../store/journal.js';
import { requireValid } from '../../session/validity.js';
import type { AgentSession } from '../agent-session.js';
import { manageServer, sendExtensions } from '../extensions/changes.js';
import { listServers, offeredServers } from '../extensions/servers.js';
import { beginOperation } from '../turn/turns.js';
import { withReceipt } from './with-receipt.js';

const MAX_TOOLS = 256;

function operationOf(
  { operations }: AgentSession,
  operationId?: string,
): Result<'agent.mcp'>['operation'] {
  return operations.find((each) => each.operationId === operationId);
}

function serversOf<More extends object>(
  session: AgentSession,
  { fit }: ReplyContext,
  more: More & EffectResult,
): Result<'agent.mcp'> & More {
  const { revision, operationId } = session.stored.mcp;
  const servers = listServers(session);
  return fit(MAX_TOOLS, (size) => ({
    ...{ revision, supported: session.nextActions.includes('agent.manageMcp'), ...more },
    servers: servers.map((each) => ({ ...each, tools: each.tools.slice(0, size) })),
    availableServers: offeredServers(session.host.settings),
    operation: operationOf(session, more.operationId ?? operationId),
  }));
}

function extensionsOf(
  session: AgentSession,
  operationId = session.stored.extensions.context.operationId,
): Result<'agent.extensions'> {
  const { revision, current, requested } = session.stored.extensions.context;
  const [extensions = [], requestedExtensions = []] = [current, requested].map((keys) =>
    keys.map((key) => session.toolset.pinOf(key)),
  );
  return {
    revision,
    supported: session.nextActions.includes('agent.applyExtensions'),
    extensions,
    requestedExtensions,
    operation: operationOf(session, operationId),
  };
}

function replyWithExtensions(
  session: AgentSession,
  _: unknown,
  { operationId = '' }: EffectResult,
): Result<'agent.applyExtensions'> {
  return { ...extensionsOf(session, operationId), operationId, session: session.facts() };
}

type Names =
  `agent.${'skills' | 'mcp' | 'manageMcp' | 'extensions' | 'applyExtensions' | 'resumeExtensions'}`;

export const EXTENSION_HANDLERS: Handlers<Names, AgentSession> = {
  'agent.skills': {
    reply: ({ toolset, stored }) => ({
      skills: toolset.skills(stored.extensions.context.current.map((key) => toolset.pinned(key))),
    }),
  },

  'agent.mcp': { reply: (session, _, __, call) => serversOf(session, call, {}) },

  'agent.manageMcp': {
    apply: (session, params, call) =>
      withReceipt(session, call, (step) => ({ operationId: manageServer(step, params) })),
    reply: (session, _, { operationId = '' }, call) =>
      serversOf(session, call, { operationId, session: session.facts() }),
  },

  'agent.extensions': { reply: (session) => extensionsOf(session) },

  'agent.applyExtensions': {
    async apply(session, { extensions: pins, expectedConfigRevision }, call) {
      const { host, owner, description, toolset } = session;
      const pinned = await host.workspaces.ask(
        'resolvePins',
        owner,
        description.binding?.workspace?.workspaceId ?? '',
        pins,
      );
      requireValid(session, 'agent.applyExtensions');
      const { revision } = session.stored.extensions.context;
      if (expectedConfigRevision !== revision)
        throw revisionConflict('The list of extensions', revision);
      toolset.checkCompatible(session.stored.mcp.added, pinned);
      const requested = pinned.map((each) => toolset.storePin(each));
      return withReceipt(session, call, (step) => {
        const operationId = beginOperation(step, 'apply_extensions');
        sendExtensions(step, { type: 'agent.applyExtensions', requested, operationId });
        return { operationId };
      });
    },
    reply: replyWithExtensions,
  },

  'agent.resumeExtensions': {
    apply: (session, { operationId, recoverPrevious }, call) =>
      withReceipt(session, call, (step) => {
        const failed = step.state.extensions.context.operationId;
        if (operationId !== failed)
          throw new HoldfastError(
            'not_found',
            `The apply that failed is ${failed}, and not ${quote(operationId)}.`,
          );
        sendExtensions(step, { type: 'agent.resumeExtensions', recoverPrevious });
        return { operationId };
      }),
    reply: replyWithExtensions,
  },
};
