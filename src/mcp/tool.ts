// What a row of the table of MCP tools holds, and the params that several share.
import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { condition } from '../protocol/conditions.js';
import { DEFAULT_TIMEOUT_MS } from '../protocol/defaults.js';
import { DEFAULT_SESSION } from '../protocol/own-tools.js';
import type { Project } from './project.js';

/** Many clients give a call up after a minute. */
export const LONGEST_WAIT_MS = 45_000;

export interface ToolCall {
  project: Project;
  signal: AbortSignal;
  /** What is left of the time that was asked for, or of the most that a call may take. */
  timeLeft(askedMs?: number): number;
}

export interface Tool<
  Input extends z.ZodRawShape = z.ZodRawShape,
  Output extends z.ZodRawShape = z.ZodRawShape,
> {
  title: string;
  description: string;
  annotations: ToolAnnotations;
  input: Input;
  output: Output;
  /** `text` is for a model to read, and says all that `data` does. */
  run(
    args: z.output<z.ZodObject<Input>>,
    call: ToolCall,
  ): Promise<{ text: string; data: z.input<z.ZodObject<Output>> }>;
}

export function tool<Input extends z.ZodRawShape, Output extends z.ZodRawShape>(
  row: Tool<Input, Output>,
): Tool<Input, Output> {
  return row;
}

export const LOOKS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const ACTS: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  openWorldHint: true,
};

export const sessionName = z
  .string()
  .regex(/^[\w-]{1,48}$/, 'must be 1 to 48 letters, digits, "_" or "-"');

export const session = sessionName
  .default(DEFAULT_SESSION)
  .describe("The session's name in this project, or its id.");

export const timeoutMs = z
  .number()
  .int()
  .min(0)
  .default(DEFAULT_TIMEOUT_MS)
  .describe(`How long to wait, up to ${LONGEST_WAIT_MS}. Nothing is killed when it passes.`);

export const until = z
  .array(condition)
  .min(1)
  .max(12)
  .optional()
  .describe(
    'Return at the first of these, as in [{"kind":"match","pattern":"Listening"}]. "exit" is the end of the session, and "prompt" that of a command in its shell.',
  );

export const maxBytes = z
  .number()
  .int()
  .min(256)
  .max(256 << 10)
  .default(16 << 10)
  .describe('The most output to return.');

/** The parts that are there, each on lines of its own. */
export function lines(...parts: (string | false | undefined)[]): string {
  return parts.flatMap((part) => (part ? [part.replace(/\n$/, '')] : [])).join('\n');
}
