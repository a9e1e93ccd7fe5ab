// What can be done to a session of either kind: rename, close, archive and delete.
import type { SessionFacts } from 'holdfast/browser';
import { Archive, ArchiveRestore, Ellipsis, Pencil, Power, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { Menu } from '../components/menu.js';
import { showModal } from '../app/modal.js';
import { performAction, type Mutate, type ActionWork } from '../state/actions.js';
import { showError } from '../state/errors.js';
import { go, HOME } from '../state/route.js';
import { isLive } from '../state/status.js';
import { useApp } from '../state/hooks.js';

export function SessionMenu({ facts }: { facts: SessionFacts }): ReactNode {
  const visit = useApp();
  const { overview, may } = visit;
  if (!may.operate) return null;
  const { sessionId, title, nextActions } = facts;
  const can = (action: string): boolean => nextActions.includes(`session.${action}`);
  const apply =
    (action: 'close' | 'archive' | 'unarchive'): ActionWork =>
    async (change) =>
      overview.note((await change(`session.${action}`, { sessionId })).session);
  const erase: ActionWork = async (change) => {
    await change('session.delete', { sessionId });
    overview.forget(sessionId);
    go(HOME);
  };
  const atOnce = (verb: string, work: ActionWork): void =>
    void performAction(visit, verb, work).catch(showError);
  const confirm = (verb: string, warning: string, work: ActionWork): void =>
    showModal((close) => (
      <Dialog
        title={`${verb} this session?`}
        onClose={close}
        submit={{ label: verb, danger: true, run: (_, change, signal) => work(change, signal) }}
      >
        <p>
          <strong>{title}</strong>
        </p>
        <p>{warning}</p>
      </Dialog>
    ));
  const rename = (): void => {
    const run = async (field: Fields, change: Mutate): Promise<void> =>
      overview.note(
        (await change('session.rename', { sessionId, title: field('title') ?? title })).session,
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
      : atOnce('Close', apply('close'));
  return (
    <Menu
      label={`Actions for ${title}`}
      icon={Ellipsis}
      items={[
        can('rename') && { name: 'Rename', icon: Pencil, pick: rename },
        can('close') && facts.lifecycle !== 'closed' && { name: 'Close', icon: Power, pick: end },
        can('archive') &&
          !facts.archived && {
            name: 'Archive',
            icon: Archive,
            pick: () => atOnce('Archive', apply('archive')),
          },
        can('unarchive') &&
          facts.archived && {
            name: 'Unarchive',
            icon: ArchiveRestore,
            pick: () => atOnce('Unarchive', apply('unarchive')),
          },
        can('delete') && {
          ...{ name: 'Delete', icon: Trash2, danger: true },
          pick: () =>
            confirm(
              'Delete',
              "Its processes are ended, and its output and history are erased. This can't be undone.",
              erase,
            ),
        },
      ]}
    />
  );
}
