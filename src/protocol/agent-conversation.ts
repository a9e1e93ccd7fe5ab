// The parts of a conversation that are the same for every agent: questions, to-do lists, content and usage.
import * as z from 'zod';

export const question = z.object({
  id: z.string().describe('Its key in `answers`.'),
  text: z.string(),
  header: z.string().optional().describe('A short label.'),
  type: z
    .enum(['text', 'choice', 'choices', 'number', 'boolean'])
    .describe('`choice` takes one value, and `choices` a list of them.'),
  choices: z
    .array(z.object({ value: z.string(), label: z.string(), description: z.string().optional() }))
    .optional(),
  freeText: z.boolean().optional().describe('It also takes text that is none of its choices.'),
  required: z.boolean(),
});
export type Question = z.infer<typeof question>;

const answerText = z.string().max(16_384);

export const answers = z
  .record(
    z.string().max(512),
    z.union([answerText, z.number(), z.boolean(), z.array(answerText).max(64)]),
  )
  .refine((given) => Object.keys(given).length <= 32, 'at most 32 answers are allowed');
export type Answers = z.infer<typeof answers>;

export const todo = z.object({
  text: z.string(),
  status: z.enum(['pending', 'in_progress', 'completed']),
});
export type Todo = z.infer<typeof todo>;

export const content = z.object({
  type: z.enum(['image', 'audio', 'resource', 'link']),
  itemId: z.string().describe('Unless it is a link, `agent.toolResult` returns its bytes.'),
  name: z.string().optional(),
  uri: z.string().optional().describe("The agent's own text, with any scheme."),
  mimeType: z.string().optional(),
  byteLength: z.number().optional(),
});
export type Content = z.infer<typeof content>;

export const usage = z.object({
  inputTokens: z.number().optional(),
  outputTokens: z.number().optional(),
  cachedReadTokens: z.number().optional(),
  cachedWriteTokens: z.number().optional(),
  thoughtTokens: z.number().optional(),
  totalTokens: z.number().optional(),
  cost: z.object({ amount: z.number(), currency: z.string() }).optional(),
});
export type Usage = z.infer<typeof usage>;

/** What a tool call does, whichever agent makes it. */
export const toolFacts = {
  kind: z
    .string()
    .optional()
    .describe("ACP's kind of tool: `execute`, `read`, `edit`, `fetch`, `other` and so on."),
  command: z.string().optional().describe('Its first 16,384 characters.'),
  paths: z.array(z.string()).optional(),
  url: z.string().optional(),
  mcp: z.object({ server: z.string().optional(), tool: z.string() }).optional(),
};

export const slashCommand = z.object({
  name: z.string().describe('Without the slash.'),
  description: z.string().optional(),
  hint: z.string().optional().describe('What input it takes.'),
});
export type SlashCommand = z.infer<typeof slashCommand>;

export const authMethod = z.object({ methodId: z.string(), label: z.string() });
export type AuthMethod = z.infer<typeof authMethod>;
