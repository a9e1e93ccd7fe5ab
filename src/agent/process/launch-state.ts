// Tracks the settings that are fixed when an agent's process starts: its adapter,
// what it must ask about, and whether the repository is trusted. If any changes, the
// process is replaced before the next prompt.
import { ADAPTERS, presetForAgentName, PROJECT_SETTINGS } from '../adapters/registry.js';
import { emitNotice } from '../core/notices.js';
import type { Launched, Recognition } from '../core/state.js';
import type { Step } from '../core/step.js';
import { constraintsOf, launchRequirementsFor } from '../policy/enforcement.js';
import { isTrusted, repositoryOf, settingsFound } from '../policy/trust.js';
import { commandLineHash } from './offers.js';

function recognitionOf({ agent, state: { recognised } }: Step): Recognition | undefined {
  return recognised?.commandLine === commandLineHash(agent.definition) ? recognised : undefined;
}

function desiredLaunch(step: Step): Launched {
  const { agent, state } = step;
  const preset = agent.setup.preset ?? recognitionOf(step)?.preset;
  if (!preset) return { askFor: [], trusted: false };
  const trusted = isTrusted(agent);
  if (trusted !== state.trusted) step.set({ trusted });
  return {
    preset,
    askFor: launchRequirementsFor(ADAPTERS[preset], constraintsOf(agent, state.policy)),
    trusted,
  };
}

export function recordLaunch(step: Step): void {
  const { agent } = step;
  const launched = desiredLaunch(step);
  const recognised = recognitionOf(step) ?? null;
  // Some agents apply a directory's settings before they identify themselves, so probe elsewhere first.
  const probe =
    !launched.preset &&
    !recognised &&
    settingsFound(agent, PROJECT_SETTINGS).length > 0 &&
    !isTrusted(agent);
  step.set({ launched: { ...launched, probe }, recognised });
  if (!launched.preset || launched.trusted) return;
  const found = settingsFound(agent, ADAPTERS[launched.preset].projectSettings);
  if (found.length > 0)
    emitNotice(
      step,
      'warning',
      `${repositoryOf(agent)} is not trusted, so the agent ignores the settings in its ${found.join(', ')}. ` +
        'To change that, run "holdfast agent trust" there.',
    );
}

function isOutdated(step: Step): boolean {
  const { launched, offer, peer } = step.state;
  // An agent that can't resume would lose the conversation, so it is never replaced.
  if (peer.prompted && !offer?.resume) return false;
  const desired = desiredLaunch(step);
  if (!desired.preset) return launched?.preset !== undefined;
  return (
    desired.preset !== launched?.preset ||
    desired.trusted !== launched?.trusted ||
    desired.askFor.join('\n') !== launched.askFor.join('\n')
  );
}

/**
 * Marks an outdated process as stale. It is replaced as soon as it is
 * idle, since it could begin a turn itself.
 */
export function reconcileLaunch(step: Step): void {
  const { runtime, stale } = step.state;
  if (runtime.value === 'ready' && !stale && isOutdated(step)) step.set({ stale: true });
}

/**
 * Records which agent this is, by its name in the `initialize` reply.
 * Returns true if it must be restarted.
 */
export function recordIdentity(step: Step, name: string): boolean {
  const { agent, state } = step;
  if (agent.setup.preset) return false;
  const preset = presetForAgentName(name);
  step.set({ recognised: { preset, commandLine: commandLineHash(agent.definition) } });
  return preset !== state.launched?.preset || state.launched?.probe === true;
}
