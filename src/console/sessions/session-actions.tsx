// What a person can do to one session: rename, close, archive and delete it.
import type { SessionFacts } from 'holdfast/browser';
import { Archive, ArchiveRestore, Pencil, Power, Trash2, type LucideIcon } from 'lucide-react';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { showModal } from '../app/modal.js';
import { performAction, type Mutate, type ActionWork } from '../state/actions.js';
import { showError } from '../state/errors.js';
import { go, HOME } from '../state/route.js';
import { isLive } from '../state/status.js';
import type { AppState } from '../state/login.js';

export interface SessionAction {
  name: string;
  icon: LucideIcon;
  danger?: boolean;
  pick(): void;
}

/** The actions that the login's role and the session's state allow. */
export function sessionActions(app: AppState, facts: SessionFacts): SessionAction[] {
  const { overview, can } = app;
  if (!can.operate) return [];
  const { sessionId, title, nextActions } = facts;
  const allows = (action: string): boolean => nextActions.includes(`session.${action}`);
  const apply =
    (action: 'close' | 'archive' | 'unarchive'): ActionWork =>
    async (mutate) =>
      overview.note((await mutate(`session.${action}`, { sessionId })).session);
  const remove: ActionWork = async (mutate) => {
    await mutate('session.delete', { sessionId });
    overview.forget(sessionId);
    go(HOME);
  };
  const runNow = (verb: string, work: ActionWork): void =>
    void performAction(app, verb, work).catch(showError);
  const confirm = (verb: string, warning: string, work: ActionWork): void =>
    showModal((close) => (
      <Dialog
        title={`${verb} this session?`}
        onClose={close}
        submit={{ label: verb, danger: true, run: (_, mutate, signal) => work(mutate, signal) }}
      >
        <p>
          <strong>{title}</strong>
        </p>
        <p>{warning}</p>
      </Dialog>
    ));
  const rename = (): void => {
    const run = async (field: Fields, mutate: Mutate): Promise<void> =>
      overview.note(
        (await mutate('session.rename', { sessionId, title: field('title') ?? title })).session,
      );
    showModal((close) => (
      <Dialog title="Rename" onClose={close} submit={{ label: 'Rename', run }}>
        <Field label="Title">
          <input
            name="title"
            defaultValue={title}
            maxLength={1024}
            required
            onFocus={({ target }) => target.select()}
          />
        </Field>
      </Dialog>
    ));
  };
  const end = (): void =>
    isLive(facts)
      ? confirm(
          'Close',
          'Its processes and its tasks are ended. What it printed stays readable.',
          apply('close'),
        )
      : runNow('Close', apply('close'));
  const actions: (SessionAction | false)[] = [
    allows('rename') && { name: 'Rename', icon: Pencil, pick: rename },
    allows('close') && facts.lifecycle !== 'closed' && { name: 'Close', icon: Power, pick: end },
    allows('archive') &&
      !facts.archived && {
        name: 'Archive',
        icon: Archive,
        pick: () => runNow('Archive', apply('archive')),
      },
    allows('unarchive') &&
      facts.archived && {
        name: 'Unarchive',
        icon: ArchiveRestore,
        pick: () => runNow('Unarchive', apply('unarchive')),
      },
    allows('delete') && {
      ...{ name: 'Delete', icon: Trash2, danger: true },
      pick: () =>
        confirm(
          'Delete',
          "Its processes are ended, and its output and history are erased. This can't be undone.",
          remove,
        ),
    },
  ];
  return actions.flatMap((action) => action || []);
}
