// Generates more sessions and events than a page can render at once.
import pLimit from 'p-limit';
import { script } from './scripted.js';

/** Runs `count` sessions to completion, titled `job 1`, `job 2` and so on. */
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

/** Runs long turns until the agent has 10,000 more events. */
export async function talkAtLength(agent) {
  for (let number = 1; number <= 20; number++)
    await agent.wait({ turnId: await agent.prompt(longTurn(number)), timeoutMs: Infinity });
}
