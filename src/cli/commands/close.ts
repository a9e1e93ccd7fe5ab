// `holdfast close`: ends sessions and keeps their output.
import type { SessionHandle } from '../../client/session-handle.js';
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

export const close: CliCommand<SelectorOptions & { force?: boolean }> = {
  usage: 'close [sessions...]',
  summary: 'end sessions and keep their output',
  purpose: 'end',
  examples: [
    'holdfast close web',
    'holdfast close --force build term_3f2a',
    'holdfast close --label team=web',
  ],
  configure(command) {
    addSelector(command).option('-f, --force', 'kill immediately, with no grace period');
  },
  async run(context, targets, { force, label }) {
    checkSelection(targets, label);
    const selection = await selectSessions(context, targets, label, {
      precheck: (facts) =>
        facts.lifecycle === 'closed' ? undefined : unreachableError(facts, 'session.close'),
    });
    const closeOne = async (session: SessionHandle): Promise<unknown> => {
      const before = session.facts;
      if (before.lifecycle === 'closed') return { session: before };
      const result = await session.call('session.close', { policy: force ? 'force' : 'graceful' });
      reportDropped(context, before);
      if (result.session.lifecycle === 'closed') return result;
      throw new Error(
        `${nameOf(result.session)} is not closed yet: some of its processes have not exited. Check it with "holdfast inspect".`,
      );
    };
    return forEachSession(context, selection, closeOne, label && 'Closed');
  },
};
