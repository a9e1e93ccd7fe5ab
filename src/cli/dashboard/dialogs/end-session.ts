// Closes, deletes or restarts a session, once the user has confirmed it.
import { isFinished } from '../../../protocol/lifecycle.js';
import type { SessionFacts } from '../../../protocol/session.js';
import { printable } from '../../io/printable.js';
import { commandOf } from '../../io/session-text.js';
import { restart, restartRefusal } from '../restart.js';
import { labelOf } from '../session-table.js';
import { wrap } from '../styled-text.js';
import { isCancel, ReadingTime, type Host } from './dialog.js';

function confirm(
  host: Host,
  verb: string,
  facts: SessionFacts,
  lines: string[],
  act: () => void,
): void {
  const reading = new ReadingTime(host.redraw);
  host.push({
    onKey(key) {
      const confirmed = key.name === 'y' && reading.over;
      if (confirmed || isCancel(key) || key.name === 'n' || key.name === 'q') host.pop();
      if (confirmed) act();
    },
    draw: ({ width, height }) => ({
      title: `${verb} ${labelOf(facts)}?`,
      colour: 'red',
      lines: lines.flatMap((line) => wrap(line, width)).slice(0, height),
      keys: [
        ...(reading.onDraw() ? [['y', verb.toLowerCase()] as [string, string]] : []),
        ['n', 'cancel'],
      ],
    }),
  });
}

/** Says what closing the session would end. */
function losses({ list }: Host, facts: SessionFacts): string[] {
  if (isFinished(facts.lifecycle)) return [];
  const tasks = [...list.sessions.values()].filter(
    ({ parentId, lifecycle }) => parentId === facts.sessionId && !isFinished(lifecycle),
  );
  return [
    `This ends: ${commandOf(facts)}`,
    facts.kind === 'agent' && facts.activeTurnId && 'Its turn is cancelled.',
    facts.kind === 'agent' &&
      facts.queuedFollowUps &&
      `Queued prompts that are dropped: ${facts.queuedFollowUps}`,
    tasks.length > 0 && `Tasks that end with it: ${tasks.map(labelOf).join(', ')}`,
  ].filter((line) => typeof line === 'string');
}

export function confirmClose(host: Host, facts: SessionFacts): void {
  const { client, list } = host;
  const [{ sessionId }, label] = [facts, labelOf(facts)];
  if (isFinished(facts.lifecycle)) {
    return confirm(host, 'Delete', facts, ['This erases its output and events for good.'], () =>
      host.run(`Deleting ${label}`, async () => {
        await client.call('session.delete', { sessionId });
        list.forget(sessionId);
        return `Deleted ${label}.`;
      }),
    );
  }
  confirm(host, 'Close', facts, [...losses(host, facts), 'Its output is kept.'], () =>
    host.run(`Closing ${label}`, async () => {
      const { session } = await client.call('session.close', { sessionId });
      list.note(session);
      if (session.lifecycle === 'closed') return `Closed ${label}.`;
      throw new Error(`Some processes of ${label} have not exited. Try again.`);
    }),
  );
}

export function confirmRestart(host: Host, facts: SessionFacts): void {
  const label = labelOf(facts);
  const refusal = restartRefusal(facts);
  if (refusal) throw new Error(`${label} can't be restarted. ${refusal}`);
  const program =
    facts.kind === 'agent' ? `${facts.agentId}, with no history` : (facts.command ?? facts.shell);
  const lines = [
    ...losses(host, facts),
    printable(`A new session runs: ${program}`),
    printable(`In: ${facts.cwd}`),
    `It gets ${host.local ? "this dashboard's" : "the node's"} environment, not the old session's.`,
  ];
  confirm(host, 'Restart', facts, lines, () =>
    host.run(`Restarting ${label}`, async () => {
      const successor = await restart(host.client, facts.sessionId, host.local);
      host.list.note(successor);
      host.follow(facts.sessionId, successor.sessionId);
      return `Restarted ${label}.`;
    }),
  );
}
