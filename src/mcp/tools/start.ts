// The `start` tool: starts a program in a session of its own.
import * as z from 'zod';
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Condition } from '../../protocol/conditions.js';
import { codeOf } from '../../protocol/errors.js';
import { DEFAULT_SESSION } from '../../protocol/own-tools.js';
import { steadyNow } from '../../system/clock.js';
import { inheritFromOwnShell } from '../shell/inheritance.js';
import { outcomeNote } from '../results/session-state.js';
import { collectUpdate, updateShape } from '../results/session-update.js';
import {
  DESTRUCTIVE,
  maxBytes,
  sessionName,
  timeoutMs,
  tool,
  until,
  type McpToolCall,
} from '../tool.js';

/** Without a condition, the call waits this long so that it shows a program that fails at once. */
const DEFAULT_WAIT_MS = 1500;

/**
 * Returns an awaited port that is open as the program starts. Another program probably holds it.
 */
async function portOpenAlready(
  { signal }: McpToolCall,
  session: TerminalHandle,
  conditions: Condition[] = [],
): Promise<number | undefined> {
  const ports = conditions.filter((each) => each.kind === 'port');
  if (ports.length === 0) return undefined;
  const { index = -1 } = await session.wait(ports, { timeoutMs: 0, signal });
  return ports[index]?.port;
}

export const start = tool({
  title: 'Start a program in a session of its own',
  description:
    "Starts a server, watcher or REPL in a new session, in your shell's current directory and environment, and returns its " +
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
    { session: name, until: conditions, timeoutMs: givenMs, maxBytes: budget, ...params },
    call,
  ) {
    const { project, signal } = call;
    const preparedFrom = steadyNow();
    const {
      params: startParams,
      inheritedCwd,
      note,
    } = await inheritFromOwnShell(call, params, budget);
    // Time spent in slow startup files does not count against the caller's timeout.
    const askedMs = givenMs + (steadyNow() - preparedFrom);
    // The conditions are sent with the start, so that an invalid one is rejected before anything
    // runs.
    const startConditions: Condition[] = [{ kind: 'started' }, ...(conditions ?? [])];
    const session = await project
      .start(name, { ...startParams, until: startConditions, timeoutMs: call.timeLeft() }, signal)
      .catch((error: unknown) => {
        if (inheritedCwd && codeOf(error) !== 'name_taken')
          call.note(`with no cwd it starts in ${inheritedCwd}, where ${DEFAULT_SESSION} is`);
        throw error;
      });
    const takenPort = await portOpenAlready(call, session, conditions);
    if (takenPort)
      await session.wait(
        { kind: 'exit' },
        { timeoutMs: Math.min(call.timeLeft(askedMs), DEFAULT_WAIT_MS), signal },
      );
    const outcome = await session.wait(conditions ?? [{ kind: 'prompt' }, { kind: 'input' }], {
      timeoutMs: Math.min(call.timeLeft(askedMs), conditions ? Infinity : DEFAULT_WAIT_MS),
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
        conditions && outcomeNote(outcome, conditions),
        takenPort !== undefined &&
          `port ${takenPort} was open from the start, so another program may have it`,
      ],
      data: {
        ...data,
        sessionId: session.id,
        cwd,
        timedOut: conditions !== undefined && outcome.kind === 'timeout',
      },
    };
  },
});
