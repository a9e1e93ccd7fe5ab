// The definition of an MCP tool, the context of one call, and the params that tools share.
import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { condition } from '../protocol/conditions.js';
import { DEFAULT_TIMEOUT_MS } from '../protocol/defaults.js';
import { DEFAULT_SESSION } from '../protocol/own-tools.js';
import type { Project } from './project/project.js';
import type { ToolReport } from './results/report.js';

/** Many clients time a call out after a minute. */
export const MAX_WAIT_MS = 45_000;

export interface McpToolCall {
  project: Project;
  signal: AbortSignal;
  startedAt: number;
  /** Adds a note at the start of the result. The note is kept even if the call fails. */
  note(text: string): void;
  /** Registers an undo that runs if the client cancels the call. Undos run in reverse order. */
  onCancel(undo: () => void): void;
  /** Returns what is left of `askedMs`, capped by what is left of `MAX_WAIT_MS`. */
  timeLeft(askedMs?: number): number;
}

export interface McpTool<
  Input extends z.ZodRawShape = z.ZodRawShape,
  Output extends z.ZodRawShape = z.ZodRawShape,
> {
  title: string;
  description: string;
  annotations: ToolAnnotations;
  input: Input;
  output: Output;
  run(
    args: z.output<z.ZodObject<Input>>,
    call: McpToolCall,
  ): Promise<ToolReport<z.input<z.ZodObject<Output>>>>;
}

/** Exists only to infer the types of `run` from `input` and `output`. */
export function tool<Input extends z.ZodRawShape, Output extends z.ZodRawShape>(
  definition: McpTool<Input, Output>,
): McpTool<Input, Output> {
  return definition;
}

export const READ_ONLY: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const DESTRUCTIVE: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  openWorldHint: true,
};

export const sessionName = z
  .string()
  .regex(/^[\w-]{1,48}$/, 'must be 1 to 48 letters, digits, "_" or "-"');

// Descriptions use up context, so a shared param is described only in the tool where that helps
// most.
export const session = sessionName.default(DEFAULT_SESSION);

export const milliseconds = z.number().int().min(0);

export const timeoutMs = milliseconds.default(DEFAULT_TIMEOUT_MS);

export const until = z.array(condition).min(1).max(12).optional();

export const maxBytes = z
  .number()
  .int()
  .min(256)
  .max(256 << 10)
  .default(16 << 10);
