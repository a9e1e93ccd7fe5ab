// A tool's result, as text and as structured content. Some clients show a model only the one and some only
// the other, so a tool writes its sentences once, and they go in both.
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';

/** A string is a note. The text has it in brackets, and the structured content in `notes`. */
export type ReportLine = string | { restated: string } | false | undefined;

export interface ToolReport<Data = Record<string, unknown>> {
  lines: ReportLine[];
  data: Data;
}

export const notesShape = {
  notes: z.array(z.string()).optional().describe('Warnings, hints and the status, in words.'),
};

/** Text that only lays out fields of the data, and so needs no note. */
export function dataText(text: string | false | undefined): ReportLine {
  return text ? { restated: text } : undefined;
}

export function renderLines(lines: ReportLine[]): string {
  return lines
    .flatMap((line) => {
      if (!line) return [];
      return typeof line === 'string' ? `[${line}]` : line.restated.replace(/\n$/, '');
    })
    .join('\n');
}

export function success({ lines, data }: ToolReport): CallToolResult {
  const notes = lines.filter((line) => line && typeof line === 'string');
  return {
    content: [{ type: 'text', text: renderLines(lines) }],
    // The notes come first, since a client may cut a long result.
    structuredContent: notes.length > 0 ? { notes, ...data } : data,
  };
}

/** It has no structured content, which clients would hold to the output schema, so all show its text. */
export function failure(message: string, notes: ReportLine[] = []): CallToolResult {
  return {
    isError: true,
    content: [{ type: 'text', text: renderLines([dataText(message), ...notes]) }],
  };
}
