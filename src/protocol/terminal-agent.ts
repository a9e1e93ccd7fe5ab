// The schemas for an agent that runs its own interface in a terminal, and for programs' notifications.
import * as z from 'zod';

const STATES = ['starting', 'working', 'blocked', 'idle'] as const;

const agentFields = {
  agentId: z
    .string()
    .describe('`claude`, `codex`, `gemini`, `opencode`, `qwen`, or an id from `terminalAgents`.'),
  turns: z.number().describe('How many turns have finished since the agent was launched.'),
  detail: z.string().optional().describe('While it is blocked, the line that says what it asks.'),
  conversationId: z
    .string()
    .optional()
    .describe("The agent's own id for the conversation, if a hook has reported it."),
};

export const terminalAgent = z.object({
  ...agentFields,
  state: z.enum(STATES),
  since: z.number().describe('When it entered this state.'),
});
export type TerminalAgent = z.infer<typeof terminalAgent>;

export const agentStateEvent = z.object({
  ...agentFields,
  state: z.enum([...STATES, 'gone']).describe('`gone` if it has exited or been suspended.'),
  turnFinished: z.literal(true).optional().describe('Set on the `idle` that ends a turn.'),
});

export const notificationEvent = z.object({
  source: z.enum(['bell', 'osc9', 'osc99', 'osc777']),
  title: z.string().optional(),
  text: z.string().describe('Empty for a bell.'),
  cursor: z.number().describe('The cursor just past the bell or the sequence.'),
  afterInput: z
    .literal(true)
    .optional()
    .describe('Set on a bell that rang within a second of input, as when a completion fails.'),
  dropped: z
    .number()
    .optional()
    .describe('How many notifications the rate limit has dropped since the previous event.'),
});
