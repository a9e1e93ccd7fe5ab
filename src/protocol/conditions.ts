// What a call can wait for, and how a wait ends.
import * as z from 'zod';
import { DEFAULT_TIMEOUT_MS } from './defaults.js';
import { count, positive } from './method.js';
import { exitStatus } from './session.js';

export const timeoutMs = count
  .default(DEFAULT_TIMEOUT_MS)
  .describe('A timeout is an outcome, not an error.');

export const pattern = z.string().min(1, 'must not be empty');

export const endpoint = {
  host: z.string().min(1).max(255).default('localhost'),
  port: positive.max(65_535),
};

const sought = { pattern, regex: z.boolean().optional() };

export const condition = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('started') }).describe('The process has started.'),
  z.strictObject({ kind: z.literal('exit') }).describe('It has ended.'),
  z
    .strictObject({ kind: z.literal('quiet'), durationMs: positive })
    .describe('Nothing was printed or written for that long.'),
  z
    .strictObject({ kind: z.literal('match'), ...sought })
    .describe("The output's text holds the pattern. The echo of typed text does not count."),
  z.strictObject({ kind: z.literal('screen'), ...sought }).describe('The screen shows it.'),
  z.strictObject({ kind: z.literal('prompt') }).describe('The shell is ready for a command.'),
  z.strictObject({ kind: z.literal('input') }).describe('The foreground job waits for input.'),
  z
    .strictObject({ kind: z.literal('port'), ...endpoint, host: endpoint.host.unwrap().optional() })
    .describe("The port takes a connection, by default on the session's `localhost`."),
]);
export type Condition = z.infer<typeof condition>;

export const until = z.preprocess(
  (given: Condition | Condition[]) => (Array.isArray(given) ? given : [given]),
  z.array(condition).min(1).max(16),
);

export const outcome = z.object({
  kind: z.enum(['started', 'condition_met', 'exited', 'signal', 'lost', 'cancelled', 'timeout']),
  index: z.number().optional().describe('Which condition was met.'),
  match: z.string().optional().describe('The text that matched.'),
  cursor: z.number().optional().describe("Just past the match, or the screen's `offset`."),
  ...exitStatus,
  from: z.number().optional().describe('After a timeout: give it to the next wait.'),
});
export type Outcome = z.infer<typeof outcome>;
