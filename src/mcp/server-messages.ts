// Every place where the MCP server depends on the wording of a supervisor's error, because the
// error's `code` and `details` do not tell the cases apart. Rewording one of those messages means
// updating its pattern here.
import type { HoldfastError } from '../protocol/errors.js';

/** For `unsupported` from `terminal.exec`: the session was started as a program, not a shell. */
export function saysNotAShell({ message }: HoldfastError): boolean {
  return message.includes('argv');
}

/** For `terminal_busy`: the shell has not reached its first prompt. */
export function saysStartupFilesAreRunning({ message }: HoldfastError): boolean {
  return /start-?up files/.test(message);
}

/** For `invalid_lifecycle` with a `commandId`: the shell ended without running the command. */
export function saysCommandNeverStarted({ message }: HoldfastError): boolean {
  return message.includes('before the command started');
}

/** Removes the closing advice of a `terminal_busy` message, which is not in the tools' terms. */
export function withoutWaitAdvice(message: string): string {
  return message.replace(/ Wait for it[^"]*$/, '');
}

/** Removes the list of protocol methods from an `invalid_lifecycle` message. */
export function withoutValidMethods(message: string): string {
  return message.replace(/ Valid now: .*/, '');
}
