// Checks that the services run the configured `notify` entries, and that those deliver.
import { entryLabelOf, revisionOf } from '../../config/notify-entry.js';
import type { Settings } from '../../config/settings.js';
import type { EntryStatus } from '../../protocol/notify-methods.js';
import type { CheckResult } from './finding.js';

type NotifySettings = Pick<Settings, 'notify' | 'url' | 'nats.url'>;

/** Describes the configured entries that no node runs, if there are any. */
export function staleEntriesNotice(
  settings: NotifySettings,
  running: EntryStatus[],
): string | undefined {
  // A gateway may belong to another installation than this machine's config file.
  if (settings.url) return undefined;
  const revisions = new Set(running.map(({ revision }) => revision));
  const missing = (settings.notify ?? []).flatMap((entry, index) => {
    if (revisions.has(revisionOf(entry))) return [];
    return entryLabelOf(entry, index) + (entry.node ? ` (only for the node ${entry.node})` : '');
  });
  if (missing.length === 0) return undefined;
  const fix = settings['nats.url'] ? 'Restart the supervisor' : 'Run "holdfast up --restart"';
  return `The services do not run the notify ${missing.length === 1 ? 'entry' : 'entries'} ${missing.join(', ')} as now configured. ${fix}.`;
}

export function checkNotifications(settings: NotifySettings, running: EntryStatus[]): CheckResult {
  const nameOf = ({ entry, receiver, node }: EntryStatus): string =>
    `Entry ${entry} (${receiver}) on ${node}`;
  const failing = running
    .filter(({ state }) => state === 'failing')
    .map((each) => {
      const since = new Date(each.failingSince ?? Date.now()).toISOString();
      return `${nameOf(each)} has been failing since ${since}: ${each.error}.`;
    });
  const dropping = running
    .filter(({ dropped }) => dropped > 0)
    .map(
      (each) => `${nameOf(each)} has given up on ${each.dropped}; the supervisor's log says why.`,
    );
  const warnings = [...dropping, staleEntriesNotice(settings, running) ?? []].flat();
  if (failing.length > 0)
    return ['problem', [...failing, 'Try "holdfast notify test".', ...warnings].join(' ')];
  if (warnings.length > 0) return ['warning', warnings.join(' ')];
  const receivers = new Map(running.map(({ entryId, receiver }) => [entryId, receiver]));
  return ['ok', `No failures: ${[...receivers.values()].join(', ')}.`];
}
