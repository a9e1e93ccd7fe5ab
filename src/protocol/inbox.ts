// The schemas for the inbox: what needs a person, and what a session has done that nobody has seen.
import * as z from 'zod';
import { action } from './agent.js';
import { INBOX_KINDS } from './inbox-kinds.js';

export const inboxKind = z.enum(INBOX_KINDS);

const described = {
  at: z.number().describe('When it happened.'),
  summary: z
    .string()
    .describe('What happened, such as `Exited 3`. It holds no output and no tool input.'),
  detail: z
    .string()
    .optional()
    .describe(
      "A program's own text, such as its question or its error: up to 500 characters, not sanitised.",
    ),
  exitCode: z.number().optional(),
  commandId: z.string().optional().describe('The shell command that ended.'),
  turnId: z.string().optional().describe('The turn that ended.'),
};

/** A stored format. */
export const unseen = z.object({
  seq: z.number().describe('The `seq` of the event that reported it.'),
  kind: inboxKind,
  ...described,
});
export type Unseen = z.infer<typeof unseen>;

export const openQuestion = z.object({
  number: z.number().describe("Counts the session's questions, from 1."),
  at: z.number(),
  line: z.string(),
  fullScreen: z
    .literal(true)
    .optional()
    .describe('Set if `line` is only the last row of a full screen.'),
});

export const inboxItem = z.object({
  itemId: z.string().describe('Identifies this occurrence, on every node and after a restart.'),
  kind: inboxKind.describe('See [the inbox](inbox.md#items). Later versions may add kinds.'),
  ...described,
  node: z.string(),
  session: z
    .object({
      sessionId: z.string(),
      kind: z.enum(['terminal', 'agent']),
      name: z.string().optional(),
      title: z.string(),
      lifecycle: z.enum(['created', 'running', 'exited', 'lost', 'closed']),
      labels: z.record(z.string(), z.string()),
      parentId: z.string().optional(),
    })
    .optional()
    .describe('Absent if the item is about a node.'),
  action: action.optional().describe('What to answer with `agent.respond`.'),
  fullScreen: z
    .literal(true)
    .optional()
    .describe('Set if a full-screen program is waiting for keys.'),
  secret: z.literal(true).optional().describe('Set if the program is asking for a password.'),
});
export type InboxItem = z.infer<typeof inboxItem>;
