// The handlers of the methods that run and signal the commands of a session's shell.
import type { SHELL_METHODS } from '../../protocol/shell-methods.js';
import { SIGNALS } from '../../protocol/signals.js';
import { foregroundGroup } from '../../system/process-table.js';
import { NOTHING_TYPED } from '../../terminal/shell/typed-input.js';
import type { Handlers } from '../handler.js';
import { operate, reachKeeper } from '../keeper-operation.js';
import { checkCursor } from '../read-output.js';
import type { TerminalSession } from '../terminal-session.js';
import { awaitCommand } from './await-command.js';
import { sendCommand } from './send-command.js';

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

  'terminal.signal': {
    async act(session, { signal }, call) {
      const { pid, pty } = session.actor.context;
      const group = pty && pid !== undefined ? await foregroundGroup(pid) : undefined;
      await reachKeeper(session, 'terminal.signal');
      const discardInput = signal === 'interrupt';
      const operation = { type: 'signal', signal: SIGNALS[signal], group, discardInput } as const;
      return operate(session, 'terminal.signal', operation, call, {
        set: {
          ...(discardInput && { typed: NOTHING_TYPED }),
          ...(signal === 'stop' && session.shell.suspension()),
        },
        onStored: () => session.shell.doubt({ interrupt: discardInput }),
      });
    },
    answer: (session) => ({ session: session.facts() }),
  },
};
