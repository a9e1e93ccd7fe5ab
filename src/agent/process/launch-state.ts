// Tracks the settings that are fixed when an agent's process starts: its adapter, what it must ask
// about, and whether the repository is trusted. If any changes, the process is replaced before the next
// prompt.
import { ADAPTERS, PROJECT_SETTINGS, presetForAgentName } from '../adapters/registry.js';
import { commandLineHash } from './catalog.js';
import { emitNotice } from '../core/notices.js';
import { askForOf, constraintsOf } from '../policy/enforcement.js';
import type { Launched, Recognition } from '../core/state.js';
import type { Step } from '../core/step.js';
import { isTrusted, repositoryOf, settingsFound } from '../policy/trust.js';

function recognitionOf({ session, state: { recognised } }: Step): Recognition | undefined {
  return recognised?.commandLine === commandLineHash(session.definition) ? recognised : undefined;
}

function desiredLaunch(step: Step): Launched {
  const { session, state } = step;
  const preset = session.setup.preset ?? recognitionOf(step)?.preset;
  if (!preset) return { askFor: [], trusted: false };
  const trusted = isTrusted(session);
  if (trusted !== state.trusted) step.set({ trusted });
  return {
    preset,
    askFor: askForOf(ADAPTERS[preset], constraintsOf(session, state.policy)),
    trusted,
  };
}

export function recordLaunch(step: Step): void {
  const { session } = step;
  const launched = desiredLaunch(step);
  const recognised = recognitionOf(step) ?? null;
  // Some agents apply a directory's settings before they identify themselves, so probe elsewhere first.
  const probe =
    !launched.preset &&
    !recognised &&
    settingsFound(session, PROJECT_SETTINGS).length > 0 &&
    !isTrusted(session);
  step.set({ launched: { ...launched, probe }, recognised });
  if (!launched.preset || launched.trusted) return;
  const found = settingsFound(session, ADAPTERS[launched.preset].projectSettings);
  if (found.length > 0)
    emitNotice(
      step,
      'warning',
      `${repositoryOf(session)} is not trusted, so the agent takes no settings from its ${found.join(', ')}. ` +
        'To change that, run "holdfast agent trust" there.',
    );
}

function isOutdated(step: Step): boolean {
  const { launched, offer, peer } = step.state;
  // An agent that can't resume would lose the conversation, so it is never replaced.
  if (peer.prompted && !offer?.resume) return false;
  const now = desiredLaunch(step);
  if (!now.preset) return launched?.preset !== undefined;
  return (
    now.preset !== launched?.preset ||
    now.trusted !== launched?.trusted ||
    now.askFor.join('\n') !== launched.askFor.join('\n')
  );
}

/**
 * Marks an outdated process as stale. It is replaced as soon as it is idle, since it could begin a turn
 * itself.
 */
export function reconcileLaunch(step: Step): void {
  const { runtime, stale } = step.state;
  if (runtime.value === 'ready' && !stale && isOutdated(step)) step.set({ stale: true });
}

/**
 * Records which agent this is, by its name in the `initialize` reply. Returns true if it must be
 * restarted.
 */
export function recordIdentity(step: Step, name: string): boolean {
  const { session, state } = step;
  if (session.setup.preset) return false;
  const preset = presetForAgentName(name);
  step.set({ recognised: { preset, commandLine: commandLineHash(session.definition) } });
  return preset !== state.launched?.preset || state.launched?.probe === true;
}
