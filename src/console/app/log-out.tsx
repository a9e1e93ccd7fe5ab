// Asks whether a logout should revoke a token that others may be using, and shows the outcome.
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Dialog } from '../components/dialog.js';
import { Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import { isGuest, logOut, logoutCode } from '../state/login.js';
import { isOwnLogin, unrevoked } from '../state/revocations.js';
import { showModal } from './modal.js';

/** A pasted token may also be in use by a program, so revoking it needs confirmation. */
export function needsChoice(): boolean {
  const code = logoutCode();
  return !isGuest() && code !== undefined && !isOwnLogin(code);
}

export function LogoutChoice(): ReactNode {
  return (
    <>
      <p>
        This token was not made for this browser alone. Revoking it also ends every program and
        browser that uses it, and can't be undone.
      </p>
      <div className="line wraps">
        <Button onClick={() => logOut({ revoke: false })}>Only forget it here</Button>
        <Button look="danger" onClick={() => logOut({ revoke: true })}>
          Revoke the token
        </Button>
      </div>
    </>
  );
}

export function askToLogOut(): void {
  if (!needsChoice()) return logOut({ revoke: true });
  showModal((close) => (
    <Dialog title="Log out" onClose={close}>
      <LogoutChoice />
    </Dialog>
  ));
}

export function LogoutStatus({ children }: { children?: string }): ReactNode {
  const tokenIds = useObservable(unrevoked).map((code) => code.split('_')[1]);
  if (tokenIds.length === 0) return children && <p role="status">{children}</p>;
  return (
    <Problem>
      This browser has forgotten the token, but the gateway has not revoked it yet. This page keeps
      trying, also when it is opened again. To end it from elsewhere, run{' '}
      <code>{tokenIds.map((id) => `holdfast token revoke ${id}`).join('; ')}</code>.
    </Problem>
  );
}
