// The handlers of the methods that run and signal the commands of a session's shell.
import type { SHELL_METHODS } from '../../protocol/shell-methods.js';
import type { Handlers } from '../../session/handler.js';
import { checkCursor } from '../output/read-output.js';
import type { TerminalSession } from '../terminal-session.js';
import { awaitCommand } from '../shell/await-command.js';
import { feedStdin, whenReading } from '../shell/command-stdin.js';
import { sendCommand } from '../shell/send-command.js';
import { signalJob } from '../shell/signal-job.js';

export const SHELL_HANDLERS: Handlers<keyof typeof SHELL_METHODS, TerminalSession> = {
  'terminal.exec': {
    validateAs: ({ commandId }) => (commandId === undefined ? undefined : 'terminal.inspect'),
    apply(session, params, call) {
      const { commandId, from = 0, untilFrom = 0 } = params;
      checkCursor('from', from, session.output.logs.stdout);
      checkCursor('untilFrom', untilFrom, session.output.logs.stdout);
      return commandId === undefined ? sendCommand(session, params, call) : { commandId };
    },
    reply: (session, params, { commandId = '' }, call) =>
      awaitCommand(session, params, commandId, call),
  },

  'terminal.stdin': {
    apply: (session, params, call) =>
      params.waitMs === undefined ? feedStdin(session, params, call) : {},
    reply: async (session, params, _, { signal }) => ({
      reading: params.waitMs === undefined ? undefined : await whenReading(session, params, signal),
      session: session.facts(),
    }),
  },

  'terminal.environment': {
    reply: async (session) => ({
      ...(await session.shell.environment.current()),
      session: session.facts(),
    }),
  },

  'terminal.signal': { apply: signalJob, reply: (session) => ({ session: session.facts() }) },
};
