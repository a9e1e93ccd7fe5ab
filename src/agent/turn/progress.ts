// Merges changes into the current turn's progress: the facts that determine how the turn ends.
import type { TurnProgress } from '../core/state.js';
import type { Step } from '../core/step.js';

export function updateProgress(step: Step, changes: TurnProgress): void {
  step.set({ progress: { ...step.state.progress, ...changes } });
}
