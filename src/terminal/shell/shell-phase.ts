// Runs machines/shell.ts. The chart has no context, so the phase is all that is stored.
import { ChartDriver } from '../../../machines/driver.js';
import { shellMachine, type ShellInput, type ShellPhase } from '../../../machines/shell.js';

const driver = new ChartDriver(shellMachine);

// The chart is flat, so its state values are the phases.
const FIRST_PHASE = driver.initial(undefined).value as ShellPhase;

/**
 * An exec makes three transitions, and XState takes 40 µs or more for each. Without a context the result
 * depends only on the phase and the input, and there are a few dozen such pairs.
 */
const nextByKey = new Map<string, ShellPhase>();

function runChart(phase: ShellPhase, input: ShellInput): ShellPhase {
  let next = phase;
  // The state values are the phases, as above.
  driver.send({ value: phase, context: {} }, input, ({ value }) => (next = value as ShellPhase));
  return next;
}

/** Returns `phase` itself if the chart does not accept the input. */
export function nextPhase(phase: ShellPhase, input: ShellInput): ShellPhase {
  const key = phase + JSON.stringify(input);
  const next = nextByKey.get(key) ?? runChart(phase, input);
  nextByKey.set(key, next);
  return next;
}

export function initialPhase({ hooked }: { hooked: boolean }): ShellPhase {
  return hooked ? FIRST_PHASE : nextPhase(FIRST_PHASE, { type: 'no_hooks' });
}
