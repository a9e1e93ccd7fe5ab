// What a person can do to one session: rename, close, archive and delete it.
import type { SessionFacts } from 'holdfast/browser';
import { Archive, ArchiveRestore, Pencil, Power, Trash2, type LucideIcon } from 'lucide-react';
import { showModal } from '../app/modal.js';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { performAction, type Mutate } from '../state/actions.js';
import { showError } from '../state/errors.js';
import type { AppState } from '../state/login.js';
import { isLive } from '../state/status.js';
import { confirmEnd } from './end-dialog.js';
import { applies, VERBS, type OperationType } from './operation-plan.js';
import { performOperation } from './operations.js';

export interface SessionAction {
  name: string;
  icon: LucideIcon;
  danger?: boolean;
  pick(): void;
}

function rename({ overview, client }: AppState, { sessionId, title, name }: SessionFacts): void {
  const run = async (field: Fields, mutate: Mutate): Promise<void> => {
    // Only what was edited is sent, so that a default title follows a new name.
    const newName = field('name') === name ? undefined : field('name');
    const newTitle = field('title') ?? title;
    const changes = { name: newName, title: newName && newTitle === title ? undefined : newTitle };
    overview.note((await mutate('session.rename', { sessionId, ...changes })).session);
  };
  // A link may not take one of its owner's names.
  const isLink = client.login?.sessionId !== undefined;
  showModal((close) => (
    <Dialog title="Rename" onClose={close} submit={{ label: 'Rename', run }}>
      <Field label="Title">
        <input
          name="title"
          defaultValue={title}
          required
          onFocus={({ target }) => target.select()}
        />
      </Field>
      {!isLink && (
        <Field label="Name, for commands">
          <input
            name="name"
            defaultValue={name}
            required={name !== undefined}
            autoCapitalize="none"
            spellCheck={false}
          />
        </Field>
      )}
    </Dialog>
  ));
}

/** The actions that the login's role and the session's state allow. */
export function sessionActions(app: AppState, facts: SessionFacts): SessionAction[] {
  if (!app.can.operate) return [];
  const pick = (type: OperationType): void => {
    if (type === 'delete' || (type === 'close' && isLive(facts))) return confirmEnd(type, facts);
    performAction(app, VERBS[type].label, (mutate) =>
      performOperation(app, mutate, type, facts),
    ).catch(showError);
  };
  const action = (type: OperationType, icon: LucideIcon): SessionAction | [] =>
    applies(type, facts)
      ? { name: VERBS[type].label, icon, danger: type === 'delete', pick: () => pick(type) }
      : [];
  return [
    facts.nextActions.includes('session.rename')
      ? { name: 'Rename', icon: Pencil, pick: () => rename(app, facts) }
      : [],
    action('close', Power),
    isLive(facts) ? [] : action('archive', Archive),
    action('unarchive', ArchiveRestore),
    action('delete', Trash2),
  ].flat();
}
