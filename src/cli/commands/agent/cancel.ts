// `holdfast agent cancel`: cancels a turn.
import { reportPause } from '../../conversation/queue-pause.js';
import { nameOf } from '../../resolve-session.js';
import type { CliCommand } from '../common/command.js';

export const agentCancel: CliCommand = {
  usage: 'agent cancel <session> [turn]',
  summary: "cancel an agent's turn and wait for it to end",
  examples: ['holdfast agent cancel fix'],
  async run(context, [target, given]) {
    const agent = await context.agent(target);
    const turnId = given ?? agent.facts.activeTurnId;
    if (turnId) await agent.cancel(turnId);
    const { outcome, session } = await agent.wait({ turnId, timeoutMs: turnId ? Infinity : 0 });
    if (!turnId || outcome.phase !== 'cancelled')
      context.notify(`Nothing was cancelled: ${nameOf(session)} had no such turn in progress.`);
    await reportPause(context, agent);
    await context.print({ outcome, session });
  },
};
