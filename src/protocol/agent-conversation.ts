// The parts of a conversation that are the same for every agent: questions, to-do lists, content and usage.
import * as z from 'zod';

export const question = z.object({
  id: z.string().describe("The question's key in `answers`."),
  text: z.string(),
  header: z.string().optional().describe('A short label for the question.'),
  type: z
    .enum(['text', 'choice', 'choices', 'number', 'boolean'])
    .describe('The type of answer. `choice` accepts one value, and `choices` a list of values.'),
  choices: z
    .array(z.object({ value: z.string(), label: z.string(), description: z.string().optional() }))
    .optional(),
  freeText: z
    .boolean()
    .optional()
    .describe('Whether the answer may be text that is not among the choices.'),
  required: z.boolean(),
});
export type Question = z.infer<typeof question>;

const answerText = z.string().max(16_384);

export const answers = z
  .record(
    z.string().max(512),
    z.union([answerText, z.number(), z.boolean(), z.array(answerText).max(64)]),
  )
  .refine((value) => Object.keys(value).length <= 32, 'at most 32 answers are allowed');
export type Answers = z.infer<typeof answers>;

export const todo = z.object({
  text: z.string(),
  status: z.enum(['pending', 'in_progress', 'completed']),
});
export type Todo = z.infer<typeof todo>;

export const content = z.object({
  type: z.enum(['image', 'audio', 'resource', 'link']),
  itemId: z
    .string()
    .describe(
      "Pass this id to `agent.toolResult` to get the content's bytes. A link has no bytes.",
    ),
  name: z.string().optional(),
  uri: z
    .string()
    .optional()
    .describe('The URI exactly as the agent sent it. It may have any scheme.'),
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
    .describe('The ACP tool kind: `execute`, `read`, `edit`, `fetch`, `other` and so on.'),
  command: z
    .string()
    .optional()
    .describe('The command that the tool runs, truncated to 16,384 characters.'),
  paths: z.array(z.string()).optional(),
  url: z.string().optional(),
  mcp: z.object({ server: z.string().optional(), tool: z.string() }).optional(),
};

export const slashCommand = z.object({
  name: z.string().describe("The command's name, without the slash."),
  description: z.string().optional(),
  hint: z.string().optional().describe('Describes the input that the command accepts.'),
});
export type SlashCommand = z.infer<typeof slashCommand>;

export const authMethod = z.object({ methodId: z.string(), label: z.string() });
export type AuthMethod = z.infer<typeof authMethod>;
