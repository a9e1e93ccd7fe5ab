// Handlers for the agent's slash commands and login methods.
import type { SlashCommand } from '../../protocol/agent-conversation.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { ApplyContext } from '../../session/handler.js';
import { requireValid } from '../../session/validity.js';
import { steadyNow } from '../../system/clock.js';
import { releaseRuntime } from '../process/runtime.js';
import { admitPrompt } from '../turn/turns.js';
import type { CommonDeps, HandlerGroup } from './deps.js';
import { awaitStart, discoverOffer } from './discover-offer.js';
import { withReceipt } from './with-receipt.js';

/**
 * How long to wait for the command list, which agents send shortly after
 * opening their session, if at all.
 */
const COMMAND_LIST_WAIT_MS = 3000;

async function commandsOf(session: CommonDeps, call?: ApplyContext): Promise<SlashCommand[]> {
  const { state } = session.store;
  if (state.offer?.commands) return state.offer.commands;
  await discoverOffer(session, call);
  const deadline = state.updatedAt + COMMAND_LIST_WAIT_MS;
  // Wait until the agent lists its commands, or the deadline passes.
  while (!state.offer?.commands && (await session.store.transitioned.wait(deadline - steadyNow())));
  return state.offer?.commands ?? [];
}

export const COMMAND_HANDLERS = {
  'agent.commands': {
    reply: async (session, { peek }) => ({
      commands: peek ? (session.agent.likelyOffer.commands ?? []) : await commandsOf(session),
    }),
  },

  'agent.command': {
    async apply(session, { name: rawName, input, caller }, call) {
      const name = rawName.replace(/^\//, '');
      if (session.agent.adapter?.blockedCommands?.includes(name))
        throw new HoldfastError(
          'forbidden',
          `/${name} would bypass approvals or change the agent's own settings. Use the agent's own program for that.`,
        );
      if (!(await commandsOf(session, call)).some((each) => each.name === name))
        throw new HoldfastError(
          'not_found',
          `The agent has no command ${quote(`/${name}`)}. "holdfast agent commands" lists its commands.`,
          because('no_such_object', { kind: 'command' }),
        );
      requireValid(session, 'agent.command');
      const text = input ? `/${name} ${input}` : `/${name}`;
      return withReceipt(session, call, (step) => ({
        turnId: admitPrompt(
          step,
          step.prompts.saveCommand(text),
          session.store.callerOrOwner(caller),
        ),
      }));
    },
    reply: (session, _, { turnId = '' }) => ({ turnId, session: session.facts() }),
  },

  'agent.authenticate': {
    async apply(session, { methodId }, call) {
      const { state } = session.store;
      await discoverOffer(
        session,
        call,
        () => (state.offer?.authMethods ?? state.peer.sessionId) !== undefined,
      );
      if (methodId === undefined) return {};
      const offered = (state.offer?.authMethods ?? []).map((each) => each.methodId);
      if (!offered.includes(methodId))
        throw new HoldfastError(
          'not_found',
          `The agent has no login method ${quote(methodId)}. It has ${offered.join(', ') || 'none'}.`,
          because('no_such_object', { kind: 'login method' }),
        );
      requireValid(session, 'agent.authenticate');
      // Logging in is part of the handshake, so the process is restarted.
      return withReceipt(session, call, (step) => {
        step.set({ authMethod: methodId, stale: true, startWanted: true });
        releaseRuntime(step);
      });
    },
    async reply(session, { methodId }) {
      const { state } = session.store;
      if (methodId)
        await awaitStart(session, () => !state.startWanted && !state.runtime.context.failure);
      return {
        methods: state.offer?.authMethods ?? [],
        methodId: state.authMethod ?? session.agent.definition?.authMethod,
        session: session.facts(),
      };
    },
  },
} satisfies HandlerGroup<CommonDeps>;
