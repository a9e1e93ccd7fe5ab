// Collects the facts about the current turn that determine how it ends.
import type { TurnProgress } from '../core/state.js';
import type { Step } from '../core/step.js';

export function updateProgress(step: Step, changes: TurnProgress): void {
  step.set({ progress: { ...step.state.progress, ...changes } });
}
