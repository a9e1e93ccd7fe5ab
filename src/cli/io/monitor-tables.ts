// Formats monitors and their events.
import type { MonitorFacts } from '../../protocol/monitor.js';
import type { MonitorEvent } from '../../protocol/session.js';
import { printable } from './printable.js';
import { table } from './table.js';

export function monitorTable(monitors: MonitorFacts[]): string {
  const rows = monitors.map(({ monitorId, state, matches, definition }) => [
    ...[monitorId, state, String(matches)],
    Object.values(definition.condition).join(' '),
  ]);
  return table([['MONITOR', 'STATE', 'MATCHES', 'CONDITION'], ...rows]);
}

export function eventLine({ eventId, monitorId, reason, state, match }: MonitorEvent): string {
  const detail = reason === 'matched' ? match : state;
  return printable(`${eventId} ${monitorId} ${reason}${detail ? ` ${detail}` : ''}`);
}
