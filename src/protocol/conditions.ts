// The conditions that a call can wait for, and the outcome of a wait.
import * as z from 'zod';
import { DEFAULT_TIMEOUT_MS } from './defaults.js';
import { count, positive } from './method.js';
import { exitStatus } from './session.js';

export const timeoutMs = count
  .default(DEFAULT_TIMEOUT_MS)
  .describe('How long to wait. A timeout is reported as an outcome, not as an error.');

export const pattern = z.string().min(1, 'must not be empty');

export const endpoint = {
  host: z.string().min(1).max(255).default('localhost'),
  port: positive.max(65_535),
};

const patternFields = { pattern, regex: z.boolean().optional() };

export const condition = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('started') }).describe('The process has started.'),
  z.strictObject({ kind: z.literal('exit') }).describe('The process has ended.'),
  z
    .strictObject({ kind: z.literal('quiet'), durationMs: positive })
    .describe('There has been no output and no input for `durationMs`.'),
  z
    .strictObject({ kind: z.literal('match'), ...patternFields })
    .describe("The output's text contains the pattern. The echo of typed text does not count."),
  z
    .strictObject({ kind: z.literal('screen'), ...patternFields })
    .describe('The screen shows the pattern.'),
  z.strictObject({ kind: z.literal('prompt') }).describe('The shell is ready for a command.'),
  z.strictObject({ kind: z.literal('input') }).describe('The foreground job is waiting for input.'),
  z
    .strictObject({ kind: z.literal('idle') })
    .describe('The agent in the terminal is ready for a prompt.'),
  z
    .strictObject({ kind: z.literal('blocked') })
    .describe('The agent in the terminal shows an approval, a question or another dialog.'),
  z
    .strictObject({ kind: z.literal('port'), ...endpoint, host: endpoint.host.unwrap().optional() })
    .describe("The port accepts a connection. `host` defaults to the session's `localhost`."),
]);
export type Condition = z.infer<typeof condition>;

export const until = z.preprocess(
  (value: Condition | Condition[]) => (Array.isArray(value) ? value : [value]),
  z.array(condition).min(1).max(16),
);

export const outcome = z.object({
  kind: z.enum(['started', 'condition_met', 'exited', 'signal', 'lost', 'cancelled', 'timeout']),
  index: z.number().optional().describe('The index of the condition that was met.'),
  match: z.string().optional().describe('The text that matched.'),
  cursor: z
    .number()
    .optional()
    .describe("The cursor just past the match. For a `screen` condition, the screen's `offset`."),
  ...exitStatus,
  from: z.number().optional().describe('Set after a timeout. Pass it as `from` to the next wait.'),
});
export type Outcome = z.infer<typeof outcome>;
