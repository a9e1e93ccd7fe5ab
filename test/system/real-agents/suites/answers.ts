// Gives the same answer to every request in a turn.
import { ended } from '../../../support/agents.js';

/** Approves every request in the turn, and returns the turn's outcome. */
export async function allowAll(agent, turnId) {
  for (let waited; (waited = await agent.wait({ turnId })).outcome.kind !== 'settled';)
    for (const { actionId } of waited.outcome.actions ?? []) await agent.respond(actionId, 'allow');
  return ended(agent, turnId, 'completed');
}

/** Runs a turn, denies every request in it, and returns the denied actions. */
export async function denyAll(agent, prompt) {
  const turnId = await agent.prompt(prompt);
  const actions = [];
  for (
    let outcome;
    ({ outcome } = await agent.wait({ turnId, timeoutMs: 60_000 })).outcome.kind === 'action';
  ) {
    actions.push(outcome.actions[0]);
    await agent.respond(outcome.actions[0].actionId, 'deny');
  }
  await ended(agent, turnId, 'completed');
  return actions;
}
