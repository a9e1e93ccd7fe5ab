// The Share dialog, which creates and revokes read-only links to a session.
import { Check, Copy, Link2Off } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { pluralize } from '../components/format.js';
import { Problem } from '../components/states.js';
import type { Mutate, ActionWork } from '../state/actions.js';
import { messageOf } from '../state/errors.js';
import { GATEWAY_URL } from '../state/route.js';
import { useAction } from '../state/hooks.js';

const HOUR_MS = 3_600_000;
const LIFETIMES_HOURS = [1, 24, 7 * 24, 30 * 24];

export function Share({ sessionId, close }: { sessionId: string; close(): void }): ReactNode {
  const [{ link, note, problem }, show] = useState<
    Partial<Record<'link' | 'note' | 'problem', string>>
  >({});
  const [closing] = useState(() => new AbortController());
  useEffect(() => () => closing.abort(), [closing]);
  const [act, busy] = useAction((error) => show({ link, problem: messageOf(error) }));
  const run = async (field: Fields, mutate: Mutate): Promise<void> => {
    const { token } = await mutate('link.create', {
      session: sessionId,
      ttlMs: Number(field('ttl')),
    });
    if (!token) throw new Error('The reply with the link was lost. Make another link.');
    show({ link: `${GATEWAY_URL}#token=${token}` });
  };
  const revoke: ActionWork = async (mutate) =>
    show({
      note: `${pluralize((await mutate('link.revoke', { session: sessionId })).revoked, 'link')} revoked.`,
    });
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(link ?? '').then(
      () => show({ link, note: 'Copied.' }),
      () =>
        show({ link, problem: 'The browser did not allow copying. Select the link and copy it.' }),
    );
  return (
    <Dialog
      title="Share a read-only link"
      onClose={close}
      submit={{ label: 'Make a link', stays: true, run }}
    >
      <p>
        Anyone who has the link, and can reach this gateway, sees all that this session has shown
        and will show. They can't type, and see no other session.
      </p>
      <Field label="It lasts">
        <select name="ttl" defaultValue={24 * HOUR_MS}>
          {LIFETIMES_HOURS.map((hours) => (
            <option key={hours} value={hours * HOUR_MS}>
              {hours < 24 ? pluralize(hours, 'hour') : pluralize(hours / 24, 'day')}
            </option>
          ))}
        </select>
      </Field>
      {link && (
        <div className="line actions">
          <input
            readOnly
            className="mono"
            aria-label="Link"
            value={link}
            onFocus={({ target }) => target.select()}
          />
          {isSecureContext && (
            <Button icon={note === 'Copied.' ? Check : Copy} onClick={() => act('Copy', copy)}>
              Copy
            </Button>
          )}
        </div>
      )}
      <div className="line">
        <Button
          icon={Link2Off}
          busy={busy}
          onClick={() => act('Revoke its links', revoke, closing.signal)}
        >
          Revoke its links
        </Button>
        <span className="hint" role="status">
          {note}
        </span>
      </div>
      {problem && <Problem>{problem}</Problem>}
    </Dialog>
  );
}
