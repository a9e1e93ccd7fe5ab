// The rows of the table for the `terminal.*` methods that tell what a terminal shows and does.
import * as z from 'zod';
import { pattern } from './conditions.js';
import { count, method, positive, target, withTerminal } from './method.js';
import { monitorDefinition, monitorFacts } from './monitor.js';
import { screen } from './screen.js';
import { caller } from './caller.js';
import { monitorEvent, range, STREAMS } from './session.js';

export const commandFacts = z.object({
  commandId: z.string(),
  command: z.string().describe('Cut to 1,024 characters. Empty if the shell keeps it private.'),
  caller: caller.optional().describe('Who gave it to `terminal.exec`. Absent if it was typed.'),
  status: z.enum(['running', 'finished', 'stopped', 'unknown']),
  exitCode: z.number().optional(),
  range: range.describe('Its output.'),
  cwd: z.string().optional().describe("The shell's directory afterwards."),
  startedAt: z.number(),
  durationMs: z.number(),
});
export type CommandFacts = z.infer<typeof commandFacts>;

export const searchMatch = z.object({
  line: z.string().describe('Cut to 1,024 characters around the match.'),
  cursor: z.number().describe('Where the line starts.'),
  before: z.array(z.string()).optional(),
  after: z.array(z.string()).optional(),
});
export type SearchMatch = z.infer<typeof searchMatch>;

const gap = range.optional().describe('Output that is no longer kept, and was passed over.');

export const INSPECTION_METHODS = {
  'terminal.screen': method({
    summary: 'Gives what the terminal shows, after all the output stored before the call.',
    effect: 'query',
    validWhen: 'notQuarantined',
    needsPty: true,
    agentParams: ['format', 'scrollback', 'page'],
    params: {
      ...target,
      format: z.enum(['text', 'cells', 'ansi']).default('text'),
      scrollback: count.default(0).describe('Rows from above the screen. 1,000 are kept.'),
      page: z
        .string()
        .max(128)
        .optional()
        .describe(
          "For a screen too large for one reply: `first`, and then each result's `nextPage`.",
        ),
    },
    result: {
      screen,
      part: z
        .string()
        .optional()
        .describe(
          'With `page`, in place of the contents. Joined, the parts are `text`, `ansi`, or `cells` as JSON.',
        ),
      nextPage: z.string().optional(),
      ...withTerminal,
    },
  }),
  'terminal.monitor': method({
    summary: 'Adds or changes a standing condition, whose events are pushed and kept.',
    effect: 'change',
    validWhen: 'running',
    agentParams: ['action', 'monitorId', 'definition'],
    params: {
      ...target,
      action: z.enum(['add', 'update', 'pause', 'resume', 'remove']),
      monitorId: z.string().min(1).max(64).optional().describe('For all but `add`.'),
      definition: monitorDefinition.optional().describe('For `add` and `update`.'),
    },
    result: { monitorId: z.string(), ...withTerminal },
    check({ action, monitorId, definition }) {
      const needs = (param: string, needed: boolean, given: unknown): string | undefined =>
        needed === (given !== undefined)
          ? undefined
          : `${String(action)} ${needed ? 'needs a' : 'takes no'} ${param}`;
      return (
        needs('monitorId', action !== 'add', monitorId) ??
        needs('definition', action === 'add' || action === 'update', definition)
      );
    },
  }),
  'terminal.inspect': method({
    summary: "Gives the foreground job, the shell's commands, the monitors and their events.",
    effect: 'query',
    validWhen: 'healthy',
    agentParams: ['afterEventId', 'acknowledgeEventId', 'maxEvents', 'waitMs'],
    hasSideEffects: ['acknowledgeEventId'],
    params: {
      ...target,
      afterEventId: count.default(0),
      acknowledgeEventId: count.optional().describe('Forgets the events up to this one.'),
      maxEvents: count.max(1024).default(256),
      waitMs: count.default(0).describe('How long to wait if there is no event to give.'),
    },
    result: {
      foreground: z
        .object({ pid: z.number(), command: z.string(), cwd: z.string().optional() })
        .nullable()
        .describe("The foreground job's first process."),
      commands: z.array(commandFacts).describe('The last 100, oldest first.'),
      monitors: z.array(monitorFacts),
      events: z.array(monitorEvent).describe('Those not acknowledged, oldest first.'),
      eventGapThrough: z.number().describe('The last event that was dropped for room, or 0.'),
      nextEventId: z.number().describe('The id that the next event will get.'),
      ...withTerminal,
    },
  }),
  'terminal.search': method({
    summary: 'Finds the lines of output that hold a pattern.',
    effect: 'query',
    validWhen: 'always',
    slow: true,
    abortable: true,
    agentParams: ['pattern', 'regex', 'context', 'limit', 'from', 'stream'],
    params: {
      ...target,
      pattern,
      regex: z.boolean().default(false),
      context: count.max(20).default(0).describe('Lines to give before and after each match.'),
      limit: positive.max(1000).default(100),
      from: count.default(0),
      stream: z.enum(STREAMS).default('stdout').describe('`stderr` needs `pty: false`.'),
    },
    result: {
      matches: z.array(searchMatch),
      nextFrom: z.number().optional().describe('Set if output is left to search: the next `from`.'),
      gap,
      ...withTerminal,
    },
  }),
  'terminal.recording': method({
    summary: 'Gives the output as asciicast v2, with its timing and resizes.',
    effect: 'query',
    validWhen: 'always',
    slow: true,
    abortable: true,
    params: { ...target, page: z.string().max(128).optional().describe("A result's `nextPage`.") },
    result: {
      recording: z.string().describe('Whole lines. The pages, joined, are one file.'),
      nextPage: z.string().optional(),
      gap,
      ...withTerminal,
    },
  }),
};
