// Benchmark: echo and flood with and without replicating output to JetStream.
import { Stack, TWO_SHARDS } from '../test/support/stack.js';
import { compareWays } from './two-ways.js';

export async function copies({ scratch }) {
  const stacks = [
    new Stack({ settings: TWO_SHARDS }),
    new Stack({ settings: { ...TWO_SHARDS, NATS_OUTPUT_COPY: 0 } }),
  ];
  try {
    for (const stack of stacks) await stack.start();
    await compareWays(scratch, { 'with the copy': stacks[0].client, without: stacks[1].client });
  } finally {
    await Promise.all(stacks.map((stack) => stack.stop()));
  }
}
