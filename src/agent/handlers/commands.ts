// Handlers for the agent's slash commands and login methods.
import type { SlashCommand } from '../../protocol/agent-conversation.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { ApplyContext, Handlers } from '../../session/handler.js';
import { requireValid } from '../../session/validity.js';
import { steadyNow } from '../../system/clock.js';
import type { AgentSession } from '../agent-session.js';
import { releaseRuntime } from '../turn/charts.js';
import { admitPrompt } from '../turn/turns.js';
import { awaitStart, discoverOffer } from './discover-offer.js';
import { withReceipt } from './with-receipt.js';

/**
 * How long to wait for the command list, which agents send shortly after opening their session, if at
 * all.
 */
const LISTING_MS = 3000;

async function commandsOf(session: AgentSession, call?: ApplyContext): Promise<SlashCommand[]> {
  const { stored } = session;
  if (stored.offer?.commands) return stored.offer.commands;
  await discoverOffer(session, call);
  const deadline = stored.updatedAt + LISTING_MS;
  while (!stored.offer?.commands && (await session.transitioned.wait(deadline - steadyNow())));
  return stored.offer?.commands ?? [];
}

type Names = 'agent.commands' | 'agent.command' | 'agent.authenticate';

export const COMMAND_HANDLERS: Handlers<Names, AgentSession> = {
  'agent.commands': {
    reply: async (session, { peek }) => ({
      commands: peek ? (session.likelyOffer.commands ?? []) : await commandsOf(session),
    }),
  },

  'agent.command': {
    async apply(session, { name: given, input, caller }, call) {
      const name = given.replace(/^\//, '');
      if (session.adapter?.blockedCommands?.includes(name))
        throw new HoldfastError(
          'forbidden',
          `/${name} would get round approvals or change the agent's own settings. Use the agent's own program for that.`,
        );
      if (!(await commandsOf(session, call)).some((each) => each.name === name))
        throw new HoldfastError(
          'not_found',
          `The agent has no command ${quote(`/${name}`)}. "holdfast agent commands" lists those that it has.`,
        );
      requireValid(session, 'agent.command');
      const text = input ? `/${name} ${input}` : `/${name}`;
      return withReceipt(session, call, (step) => ({
        turnId: admitPrompt(
          step,
          session.prompts.storeCommand(text),
          session.callerOrOwner(caller),
        ),
      }));
    },
    reply: (session, _, { turnId = '' }) => ({ turnId, session: session.facts() }),
  },

  'agent.authenticate': {
    async apply(session, { methodId }, call) {
      const { stored } = session;
      await discoverOffer(
        session,
        call,
        () => (stored.offer?.authMethods ?? stored.peer.sessionId) !== undefined,
      );
      if (methodId === undefined) return {};
      const offered = (stored.offer?.authMethods ?? []).map((each) => each.methodId);
      if (!offered.includes(methodId))
        throw new HoldfastError(
          'not_found',
          `The agent has no login method ${quote(methodId)}. It has ${offered.join(', ') || 'none'}.`,
        );
      requireValid(session, 'agent.authenticate');
      // Logging in is part of the handshake, so the process is restarted.
      return withReceipt(session, call, (step) => {
        step.set({ authMethod: methodId, stale: true, startWanted: true });
        releaseRuntime(step);
      });
    },
    async reply(session, { methodId }) {
      const { stored } = session;
      if (methodId)
        await awaitStart(session, () => !stored.startWanted && !stored.runtime.context.failure);
      return {
        methods: stored.offer?.authMethods ?? [],
        methodId: stored.authMethod ?? session.definition?.authMethod,
        session: session.facts(),
      };
    },
  },
};
