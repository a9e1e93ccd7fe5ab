// More sessions and events than a page could draw at once.
import pLimit from 'p-limit';
import { script } from './scripted.js';

/** They are titled `job 1` and so on, and have finished. */
export function manySessions(client, count) {
  const start = (index) =>
    client.start({ argv: ['true'], title: `job ${index + 1}`, until: { kind: 'exit' } });
  return pLimit(8).map(Array.from({ length: count }).keys(), start);
}

/** A turn of 500 events that do not merge: 100 paragraphs, each with a thought and a tool call. */
export function longTurn(number) {
  const steps = Array.from({ length: 100 }, (_, index) => [
    { think: 'Hm.' },
    { say: `Step **${number}.${index + 1}** is \`done\`.` },
    { tool: 'read', unasked: true, input: { path: `file-${index}` } },
  ]);
  return script(...steps.flat());
}

/** Runs turns of those until the agent has had 10,000 events more. */
export async function talkAtLength(agent) {
  for (let number = 1; number <= 20; number++)
    await agent.wait({ turnId: await agent.prompt(longTurn(number)), timeoutMs: Infinity });
}
