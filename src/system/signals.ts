// Signal names, and the exit code that a shell reports for a process killed by a signal.
import { constants } from 'node:os';

const SIGNAL_BASE = 128;

/** An unnamed signal is `SIG` followed by its number. */
export function signalName(number: number): string {
  const named = Object.entries(constants.signals).find(([, value]) => value === number);
  return named?.[0] ?? `SIG${number}`;
}

export function exitCodeForSignal(signal: string): number {
  const numbers: Record<string, number> = constants.signals;
  return SIGNAL_BASE + (numbers[signal] ?? Number(signal.slice('SIG'.length)));
}
