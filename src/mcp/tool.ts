// What a row of the table of MCP tools holds, and the params that several share.
import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { condition } from '../protocol/conditions.js';
import { DEFAULT_TIMEOUT_MS } from '../protocol/defaults.js';
import { DEFAULT_SESSION } from '../protocol/own-tools.js';
import type { Project } from './project/project.js';
import type { ToolReport } from './results/report.js';

/** Many clients give a call up after a minute. */
export const MAX_WAIT_MS = 45_000;

export interface McpToolCall {
  project: Project;
  signal: AbortSignal;
  begunAt: number;
  /** Adds a note that opens the result, and that an error keeps too. */
  note(text: string): void;
  /** Runs if the client cancels the call, and so never sees its result. The last one given runs first. */
  ifCancelled(undo: () => void): void;
  /** What is left of the time that was asked for, or of the most that a call may take. */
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

export function tool<Input extends z.ZodRawShape, Output extends z.ZodRawShape>(
  row: McpTool<Input, Output>,
): McpTool<Input, Output> {
  return row;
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

// Descriptions are in every conversation. A param that several tools share has one only where it says most.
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
