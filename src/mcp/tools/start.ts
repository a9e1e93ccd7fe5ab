// The tool `start`: starts a program in a session of its own.
import * as z from 'zod';
import { newsOf, newsShape, outcomeText } from '../news.js';
import { ACTS, lines, maxBytes, sessionName, timeoutMs, tool, until } from '../tool.js';

/** With nothing to wait for, it stays long enough to show a program that fails at once. */
const FIRST_LOOK_MS = 1500;

export const start = tool({
  title: 'Start a program in a session of its own',
  description:
    'Starts a server, a watcher, a long build or a REPL in a new terminal, and returns its first output. It keeps running ' +
    'until it ends or is closed, whatever happens to this server. With no command it starts a shell. ' +
    'Give until to wait for a line, or follow it with monitor and wait to be woken later, as when a port opens.',
  annotations: ACTS,
  input: {
    session: sessionName.describe('A name for it in this project.'),
    command: z.string().optional().describe('Run by the shell. The session ends when it does.'),
    shell: z.string().optional().describe('bash by default. exec also works in zsh, fish and sh.'),
    cwd: z.string().optional().describe("From the project's folder."),
    env: z.record(z.string(), z.string()).optional(),
    sandbox: z.string().optional().describe('A sandbox profile, such as offline or online.'),
    rows: z.number().int().min(1).optional(),
    cols: z.number().int().min(1).optional(),
    until,
    timeoutMs,
    maxBytes,
  },
  output: { ...newsShape, sessionId: z.string(), timedOut: z.boolean() },
  async run(
    { session: name, until: asked, timeoutMs: askedMs, maxBytes: budget, ...params },
    call,
  ) {
    const waiting = asked
      ? { until: asked, timeoutMs: call.timeLeft(askedMs) }
      : {
          until: [{ kind: 'prompt' }, { kind: 'input' }] as const,
          timeoutMs: Math.min(call.timeLeft(askedMs), FIRST_LOOK_MS),
        };
    const session = await call.project.start(
      name,
      { ...params, ...waiting, until: [...waiting.until] },
      call.signal,
    );
    const { text, data } = await newsOf(call, session, budget);
    const outcome = asked && session.outcome;
    return {
      text: lines(`[started "${name}"]`, text, outcomeText(outcome)),
      data: { ...data, sessionId: session.id, timedOut: outcome?.kind === 'timeout' },
    };
  },
});
