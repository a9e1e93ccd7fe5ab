// `holdfast rm`: deletes sessions.
import type { SessionHandle } from '../../client/session-handle.js';
import type { Notices } from '../io/output.js';
import { nameOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import { forEachSession } from './common/for-each-session.js';
import { reportDropped } from './common/report-dropped.js';
import {
  addSelector,
  checkSelection,
  selectSessions,
  unreachableError,
  type SelectorOptions,
} from './common/select-sessions.js';

export async function deleteSession(notices: Notices, session: SessionHandle): Promise<object> {
  const before = session.facts;
  const { operationId } = await session.call('session.delete', {});
  reportDropped(notices, before);
  const { operation } = await session.call('session.operation', { operationId });
  if (operation.status === 'completed') return { sessionId: session.id, operationId };
  throw new Error(
    `${nameOf(session.facts)} is not deleted yet: some of its processes have not exited. Check it with "holdfast inspect".`,
  );
}

export const rm: CliCommand<SelectorOptions> = {
  usage: 'rm [sessions...]',
  summary: 'close sessions and delete their output and events',
  purpose: 'end',
  examples: ['holdfast rm build', 'holdfast rm --label run=42'],
  configure: addSelector,
  async run(context, targets, { label }) {
    checkSelection(targets, label);
    const selection = await selectSessions(context, targets, label, {
      precheck: (facts) => unreachableError(facts, 'session.delete'),
    });
    const remove = (session: SessionHandle): Promise<object> => deleteSession(context, session);
    return forEachSession(context, selection, remove, label && 'Deleted');
  },
};
