// A signal's name, and the status that a shell gives for a death by it.
import { constants } from 'node:os';

const SIGNAL_BASE = 128;

/** A signal with no name of its own is `SIG` and its number. */
export function signalName(number: number): string {
  const named = Object.entries(constants.signals).find(([, value]) => value === number);
  return named?.[0] ?? `SIG${number}`;
}

export function exitCodeForSignal(signal: string): number {
  const numbers: Record<string, number> = constants.signals;
  return SIGNAL_BASE + (numbers[signal] ?? Number(signal.slice('SIG'.length)));
}
