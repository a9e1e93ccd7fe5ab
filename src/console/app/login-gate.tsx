// Shows the console once the page is logged in, and the login form until then.
import { useEffect, useState, type ReactNode } from 'react';
import icon from '../icon.svg';
import { Button } from '../components/button.js';
import { Field } from '../components/dialog.js';
import { Loading, Problem } from '../components/states.js';
import { useObservable } from '../state/observable.js';
import {
  logIn,
  logInByAddress,
  login,
  logOut,
  startLogin,
  connectionError,
} from '../state/login.js';
import { theme } from '../state/storage.js';
import { AppContext } from '../state/hooks.js';
import { App } from './app.js';
import { LogoutStatus, LogoutChoice, needsChoice } from './log-out.js';
import { Toasts } from './toasts.js';

function LoginForm({
  reason,
  logoutMessage,
}: {
  reason?: string;
  logoutMessage?: string;
}): ReactNode {
  return (
    <form
      className="fields"
      onSubmit={(event) => {
        event.preventDefault();
        const given = String(new FormData(event.currentTarget).get('token')).trim();
        if (!logInByAddress(given)) void logIn(given);
      }}
    >
      <LogoutStatus>{logoutMessage}</LogoutStatus>
      {reason && <Problem>{reason}</Problem>}
      <p>Run this on the machine where Holdfast runs, and follow the address that it prints.</p>
      <pre className="code">holdfast open</pre>
      <p>If you were sent a link and it no longer works, ask for a new one.</p>
      <Field label="Or paste a token">
        <input name="token" type="password" placeholder="hf_…" autoComplete="off" required />
      </Field>
      <Button type="submit" look="primary">
        Log in
      </Button>
    </form>
  );
}

/** Lets a page log out even though it cannot connect with its token. */
function OfflineLogout(): ReactNode {
  const [choosing, setChoosing] = useState(false);
  if (choosing) return <LogoutChoice />;
  return (
    <Button onClick={() => (needsChoice() ? setChoosing(true) : logOut({ revoke: true }))}>
      Log out
    </Button>
  );
}

export function LoginGate(): ReactNode {
  const [state, cause, chosenTheme] = [
    useObservable(login),
    useObservable(connectionError),
    useObservable(theme),
  ];
  useEffect(startLogin, []);
  useEffect(() => void (document.documentElement.dataset.theme = chosenTheme), [chosenTheme]);
  if (state.stage === 'in')
    return (
      <AppContext value={state.app}>
        <App />
      </AppContext>
    );
  return (
    <main className="gate">
      <div className="card">
        <h1>
          <img src={icon} alt="" width={28} height={28} /> Holdfast
        </h1>
        {state.stage === 'out' ? (
          <LoginForm reason={state.reason} logoutMessage={state.logoutMessage} />
        ) : (
          <Loading what="the console" />
        )}
        {cause && (
          <Problem>
            {cause} This page keeps trying. “holdfast status” shows whether the services are up.
          </Problem>
        )}
        {cause && <OfflineLogout />}
      </div>
      <Toasts />
    </main>
  );
}
