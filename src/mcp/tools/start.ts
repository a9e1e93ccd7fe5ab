// The tool `start`: starts a program in a session of its own.
import * as z from 'zod';
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Condition } from '../../protocol/conditions.js';
import { codeOf } from '../../protocol/errors.js';
import { DEFAULT_SESSION } from '../../protocol/own-tools.js';
import { steadyNow } from '../../system/clock.js';
import { inheritFromOwnShell } from '../shell/inheritance.js';
import { collectUpdate, updateShape, outcomeNote } from '../results/session-update.js';
import {
  DESTRUCTIVE,
  maxBytes,
  sessionName,
  timeoutMs,
  tool,
  until,
  type McpToolCall,
} from '../tool.js';

/** With nothing to wait for, it stays long enough to show a program that fails at once. */
const FIRST_LOOK_MS = 1500;

/** A port that is open the moment the program starts is likely another's, and the program about to fail. */
async function portOpenAlready(
  { signal }: McpToolCall,
  session: TerminalHandle,
  asked: Condition[] = [],
): Promise<number | undefined> {
  const ports = asked.filter((each) => each.kind === 'port');
  if (ports.length === 0) return undefined;
  const { index = -1 } = await session.wait(ports, { timeoutMs: 0, signal });
  return ports[index]?.port;
}

export const start = tool({
  title: 'Start a program in a session of its own',
  description:
    "Starts a server, watcher or REPL in a new session, in your shell's present directory and environment, and returns its " +
    'first output. It runs until it ends or is closed. With no command it starts a shell. Use until to wait for a port or a line.',
  annotations: DESTRUCTIVE,
  input: {
    session: sessionName.describe('A name for it'),
    command: z.string().optional(),
    shell: z.string().optional().describe('Default bash; also zsh, fish, sh'),
    cwd: z.string().optional().describe("From the project's directory"),
    env: z.record(z.string(), z.string()).optional(),
    sandbox: z.string().optional().describe('A profile: offline, online...'),
    rows: z.number().int().min(1).optional(),
    cols: z.number().int().min(1).optional(),
    until,
    timeoutMs,
    maxBytes,
  },
  output: { ...updateShape, sessionId: z.string(), cwd: z.string(), timedOut: z.boolean() },
  async run(
    { session: name, until: asked, timeoutMs: givenMs, maxBytes: budget, ...params },
    call,
  ) {
    const { project, signal } = call;
    const preparedFrom = steadyNow();
    const { params: placed, inheritedCwd, note } = await inheritFromOwnShell(call, params, budget);
    // Slow start-up files take none of the time that was meant for the program.
    const askedMs = givenMs + (steadyNow() - preparedFrom);
    // The conditions go with the start, which refuses a bad one before anything runs.
    const first: Condition[] = [{ kind: 'started' }, ...(asked ?? [])];
    const session = await project
      .start(name, { ...placed, until: first, timeoutMs: call.timeLeft() }, signal)
      .catch((error: unknown) => {
        if (inheritedCwd && codeOf(error) !== 'name_taken')
          call.note(`with no cwd it starts in ${inheritedCwd}, where ${DEFAULT_SESSION} is`);
        throw error;
      });
    const taken = await portOpenAlready(call, session, asked);
    if (taken)
      await session.wait(
        { kind: 'exit' },
        { timeoutMs: Math.min(call.timeLeft(askedMs), FIRST_LOOK_MS), signal },
      );
    const outcome = await session.wait(asked ?? [{ kind: 'prompt' }, { kind: 'input' }], {
      timeoutMs: Math.min(call.timeLeft(askedMs), asked ? Infinity : FIRST_LOOK_MS),
      from: 0,
      signal,
    });
    const { lines, data } = await collectUpdate(call, session, budget);
    const { cwd } = session.facts;
    return {
      lines: [
        `started "${name}" in ${cwd}`,
        note,
        ...lines,
        asked && outcomeNote(outcome, asked),
        taken !== undefined &&
          `port ${taken} was open from the start, so another program may have it`,
      ],
      data: {
        ...data,
        sessionId: session.id,
        cwd,
        timedOut: asked !== undefined && outcome.kind === 'timeout',
      },
    };
  },
});
