// The handlers of the methods that run and signal the commands of a session's shell.
import type { SHELL_METHODS } from '../../protocol/shell-methods.js';
import type { Handlers } from '../handler.js';
import { checkCursor } from '../read-output.js';
import type { TerminalSession } from '../terminal-session.js';
import { awaitCommand } from './await-command.js';
import { feedStdin, whenReading } from './command-stdin.js';
import { sendCommand } from './send-command.js';
import { signalJob } from './signal-job.js';

export const SHELL_HANDLERS: Handlers<keyof typeof SHELL_METHODS, TerminalSession> = {
  'terminal.exec': {
    looksLike: ({ commandId }) => (commandId === undefined ? undefined : 'terminal.inspect'),
    act(session, params, call) {
      const { commandId, from = 0, untilFrom = 0 } = params;
      checkCursor('from', from, session.output.logs.stdout);
      checkCursor('untilFrom', untilFrom, session.output.logs.stdout);
      return commandId === undefined ? sendCommand(session, params, call) : { commandId };
    },
    answer: (session, params, { commandId = '' }, call) =>
      awaitCommand(session, params, commandId, call),
  },

  'terminal.stdin': {
    act: (session, params, call) =>
      params.waitMs === undefined ? feedStdin(session, params, call) : {},
    answer: async (session, params, _, { signal }) => ({
      reading: params.waitMs === undefined ? undefined : await whenReading(session, params, signal),
      session: session.facts(),
    }),
  },

  'terminal.environment': {
    answer: async (session) => ({
      ...(await session.shell.environment.current()),
      session: session.facts(),
    }),
  },

  'terminal.signal': { act: signalJob, answer: (session) => ({ session: session.facts() }) },
};
