// What is fixed when an agent's process starts: its adapter, what it asks about, and whether its
// repository is trusted. A process for which any of these has changed is replaced before the next prompt.
import { ADAPTERS, recognise } from '../adapters/registry.js';
import { commandLineOf } from '../catalog.js';
import { notice } from '../notices.js';
import { askForOf } from '../policy/enforcement.js';
import type { Launched } from '../state.js';
import type { Step } from '../step.js';
import { isTrusted, repositoryOf, settingsFound } from '../trust.js';

function wanted(step: Step): Launched {
  const { session, state } = step;
  const { recognised } = state;
  const holds = recognised?.commandLine === commandLineOf(session.definition);
  const preset = session.setup.preset ?? (holds ? recognised?.preset : undefined);
  if (!preset) return { askFor: [], trusted: false };
  const trusted = isTrusted(session);
  if (trusted !== state.trusted) step.set({ trusted });
  return { preset, askFor: askForOf(session, state.policy, ADAPTERS[preset]), trusted };
}

export function fixLaunch(step: Step): void {
  const { session } = step;
  const launched = wanted(step);
  step.set({ launched, ...(!launched.preset && { recognised: null }) });
  if (!launched.preset || launched.trusted) return;
  const found = settingsFound(session, ADAPTERS[launched.preset].projectSettings);
  if (found.length > 0)
    notice(
      step,
      'warning',
      `${repositoryOf(session)} is not trusted, so the hooks, servers and permissions in its ${found.join(', ')} are off. ` +
        `To turn them on, run: holdfast agent trust ${session.description.name ?? session.id}`,
    );
}

function isOutdated(step: Step): boolean {
  const { launched, offer, peer } = step.state;
  // One that can't resume would forget the conversation.
  if (peer.prompted && !offer?.resume) return false;
  const now = wanted(step);
  return (
    now.preset !== launched?.preset ||
    now.trusted !== launched?.trusted ||
    now.askFor.join('\n') !== launched.askFor.join('\n')
  );
}

/** Has a process that was started with other settings end as soon as it is idle, since it could begin a turn itself. */
export function reconcileLaunch(step: Step): void {
  const { runtime, stale } = step.state;
  if (runtime.value === 'ready' && !stale && isOutdated(step)) step.set({ stale: true });
}

/** `name` is from the answer to `initialize`. Returns true if the process was started as another agent. */
export function noteIdentity(step: Step, name: string): boolean {
  const { session, state } = step;
  const preset = session.setup.preset ?? recognise(name);
  if (session.setup.preset || preset === state.launched?.preset) return false;
  const commandLine = commandLineOf(session.definition);
  step.set({ recognised: preset ? { preset, commandLine } : null });
  return true;
}
