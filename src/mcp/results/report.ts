// Builds a tool's result as both text and structured content. Some clients show the model only the
// text and others only the structured content, so a tool writes each note once and it goes in both.
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';

/**
 * A string is a note, which appears in brackets in the text and under `notes` in the structured
 * content. Falsy lines are dropped.
 */
export type ReportLine = string | { dataText: string } | false | undefined;

export interface ToolReport<Data = Record<string, unknown>> {
  lines: ReportLine[];
  data: Data;
}

export const notesShape = {
  notes: z.array(z.string()).optional().describe('Warnings, hints and the status, in words.'),
};

/** Marks text that only repeats fields of the data, so it is left out of `notes`. */
export function dataText(text: string | false | undefined): ReportLine {
  return text ? { dataText: text } : undefined;
}

export function renderLines(lines: ReportLine[]): string {
  return lines
    .flatMap((line) => {
      if (!line) return [];
      return typeof line === 'string' ? `[${line}]` : line.dataText.replace(/\n$/, '');
    })
    .join('\n');
}

export function success({ lines, data }: ToolReport): CallToolResult {
  const notes = lines.filter((line) => line && typeof line === 'string');
  return {
    content: [{ type: 'text', text: renderLines(lines) }],
    // The notes come first, since a client may truncate a long result.
    structuredContent: notes.length > 0 ? { notes, ...data } : data,
  };
}

/** A failure has no structured content, which clients would validate against the output schema. */
export function failure(message: string, notes: ReportLine[] = []): CallToolResult {
  return {
    isError: true,
    content: [{ type: 'text', text: renderLines([dataText(message), ...notes]) }],
  };
}
