// Handlers that read and change an agent's skills, MCP servers and extensions.
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { Operation } from '../../protocol/session.js';
import type { ReplyContext } from '../../session/handler.js';
import { requireValid } from '../../session/validity.js';
import type { EffectResult } from '../../store/journal.js';
import type { AgentHost } from '../agent-host.js';
import { beginOperation } from '../core/operations.js';
import { manageServer, sendExtensions } from '../extensions/changes.js';
import { listServers, offeredServers } from '../extensions/servers.js';
import type { CommonDeps, HandlerGroup } from './deps.js';
import { withReceipt } from './with-receipt.js';

interface Deps extends CommonDeps {
  readonly host: Pick<AgentHost, 'workspaces'>;
  readonly operations: Operation[];
}

const MAX_TOOLS = 256;

function operationOf({ operations }: Deps, operationId?: string): Result<'agent.mcp'>['operation'] {
  return operations.find((each) => each.operationId === operationId);
}

function serversOf<More extends object>(
  session: Deps,
  { fit }: ReplyContext,
  more: More & EffectResult,
): Result<'agent.mcp'> & More {
  const { revision, operationId } = session.store.state.mcp;
  const servers = listServers(session.agent);
  return fit(MAX_TOOLS, (size) => ({
    revision,
    supported: session.nextActions.includes('agent.manageMcp'),
    ...more,
    servers: servers.map((each) => ({ ...each, tools: each.tools.slice(0, size) })),
    availableServers: offeredServers(session.agent.settings),
    operation: operationOf(session, more.operationId ?? operationId),
  }));
}

function extensionsOf(
  session: Deps,
  operationId = session.store.state.extensions.context.operationId,
): Result<'agent.extensions'> {
  const { revision, current, requested } = session.store.state.extensions.context;
  const [extensions = [], requestedExtensions = []] = [current, requested].map((keys) =>
    keys.map((key) => session.agent.toolset.pinOf(key)),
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
  session: Deps,
  _: unknown,
  { operationId = '' }: EffectResult,
): Result<'agent.applyExtensions'> {
  return { ...extensionsOf(session, operationId), operationId, session: session.facts() };
}

export const EXTENSION_HANDLERS = {
  'agent.skills': {
    reply: ({ agent: { toolset }, store }) => ({
      skills: toolset.skills(
        store.state.extensions.context.current.map((key) => toolset.pinned(key)),
      ),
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
      const { owner, description } = session.store;
      const { toolset } = session.agent;
      const pinned = await session.host.workspaces.ask(
        'resolvePins',
        owner,
        description.binding?.workspace?.workspaceId ?? '',
        pins,
      );
      requireValid(session, 'agent.applyExtensions');
      const { revision } = session.store.state.extensions.context;
      if (expectedConfigRevision !== revision)
        throw revisionConflict('The list of extensions', revision);
      toolset.checkCompatible(session.store.state.mcp.added, pinned);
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
            `The failed extensions change is ${failed}, not ${quote(operationId)}.`,
          );
        sendExtensions(step, { type: 'agent.resumeExtensions', recoverPrevious });
        return { operationId };
      }),
    reply: replyWithExtensions,
  },
} satisfies HandlerGroup<Deps>;
