// What can be done to a session of either kind: rename, close, archive and delete.
import type { SessionFacts } from 'holdfast/browser';
import { Archive, ArchiveRestore, Ellipsis, Pencil, Power, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Dialog, Field } from '../parts/dialog.js';
import { Menu } from '../parts/menu.js';
import { showModal } from '../shell/modal.js';
import { complain } from '../state/errors.js';
import { go, HOME } from '../state/route.js';
import { isLive } from '../state/status.js';
import { useVisit } from '../state/visit.js';

export function SessionMenu({ facts }: { facts: SessionFacts }): ReactNode {
  const { client, overview, may } = useVisit();
  if (!may.operate) return null;
  const { sessionId, title, nextActions } = facts;
  const can = (action: string): boolean => nextActions.includes(`session.${action}`);
  const change = async (action: 'close' | 'archive' | 'unarchive'): Promise<void> =>
    overview.note((await client.call(`session.${action}`, { sessionId })).session);
  const erase = async (): Promise<void> => {
    await client.call('session.delete', { sessionId });
    overview.forget(sessionId);
    go(HOME);
  };
  const confirm = (verb: string, warning: string, run: () => Promise<void>): void =>
    showModal((close) => (
      <Dialog
        title={`${verb} this session?`}
        onClose={close}
        submit={{ label: verb, danger: true, run }}
      >
        <p>
          <strong>{title}</strong>
        </p>
        <p>{warning}</p>
      </Dialog>
    ));
  const rename = (): void => {
    const run = async (field: (name: string) => string | undefined): Promise<void> =>
      overview.note(
        (await client.call('session.rename', { sessionId, title: field('title') ?? title }))
          .session,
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
          () => change('close'),
        )
      : void change('close').catch(complain);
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
            pick: () => void change('archive').catch(complain),
          },
        can('unarchive') &&
          facts.archived && {
            name: 'Unarchive',
            icon: ArchiveRestore,
            pick: () => void change('unarchive').catch(complain),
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
