// The handlers of the methods that run commands in a session's shell, feed them and signal them.
import type { SHELL_METHODS } from '../../protocol/shell-methods.js';
import type { Handlers } from '../../session/handler.js';
import { checkCursor } from '../output/read-output.js';
import { awaitCommand, type AwaitCommandDeps } from '../shell/await-command.js';
import { waitUntilReading, writeStdin, type StdinDeps } from '../shell/command-stdin.js';
import { sendCommand, type SendCommandDeps } from '../shell/send-command.js';
import type { ShellEnvironment } from '../shell/shell-environment.js';
import { signalJob, type SignalDeps } from '../shell/signal-job.js';

type Deps = SendCommandDeps &
  AwaitCommandDeps &
  StdinDeps &
  SignalDeps & { readonly environment: Pick<ShellEnvironment, 'current'> };

export const SHELL_HANDLERS: Handlers<keyof typeof SHELL_METHODS, Deps> = {
  'terminal.exec': {
    // With a `commandId`, the call only waits for a command that was sent earlier.
    validateAs: ({ commandId }) => (commandId === undefined ? undefined : 'terminal.inspect'),
    apply(deps, params, call) {
      const { commandId, from = 0, untilFrom = 0 } = params;
      checkCursor('from', from, deps.output.logs.stdout);
      checkCursor('untilFrom', untilFrom, deps.output.logs.stdout);
      return commandId === undefined ? sendCommand(deps, params, call) : { commandId };
    },
    reply: (deps, params, { commandId = '' }, call) => awaitCommand(deps, params, commandId, call),
  },

  // With `waitMs`, the call writes nothing, and reports whether the command reads its stdin.
  'terminal.stdin': {
    apply: (deps, params, call) =>
      params.waitMs === undefined ? writeStdin(deps, params, call) : {},
    reply: async (deps, params, _, { signal }) => ({
      reading:
        params.waitMs === undefined ? undefined : await waitUntilReading(deps, params, signal),
      session: deps.facts(),
    }),
  },

  'terminal.environment': {
    reply: async (deps) => ({ ...(await deps.environment.current()), session: deps.facts() }),
  },

  'terminal.signal': { apply: signalJob, reply: (deps) => ({ session: deps.facts() }) },
};
