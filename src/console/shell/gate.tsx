// Shows the console to those who are logged in, and to others how to get in.
import { useEffect, useState, type ReactNode } from 'react';
import icon from '../icon.svg';
import { Button } from '../parts/button.js';
import { Field } from '../parts/dialog.js';
import { Loading, Problem } from '../parts/states.js';
import { useCell } from '../state/cell.js';
import { logIn, logInByAddress, login, logOut, startLogin, trouble } from '../state/login.js';
import { theme } from '../state/stored.js';
import { VisitContext } from '../state/visit.js';
import { App } from './app.js';
import { Farewell, LogoutChoice, needsChoice } from './log-out.js';
import { Toasts } from './toasts.js';

function LoginForm({ reason, farewell }: { reason?: string; farewell?: string }): ReactNode {
  return (
    <form
      className="fields"
      onSubmit={(event) => {
        event.preventDefault();
        const given = String(new FormData(event.currentTarget).get('token')).trim();
        if (!logInByAddress(given)) void logIn(given);
      }}
    >
      <Farewell>{farewell}</Farewell>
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

/** For a page that has a token, and can't connect with it. */
function WayOut(): ReactNode {
  const [choosing, setChoosing] = useState(false);
  if (choosing) return <LogoutChoice />;
  return (
    <Button onClick={() => (needsChoice() ? setChoosing(true) : logOut({ revoke: true }))}>
      Log out
    </Button>
  );
}

export function Gate(): ReactNode {
  const [state, cause, chosenTheme] = [useCell(login), useCell(trouble), useCell(theme)];
  useEffect(startLogin, []);
  useEffect(() => void (document.documentElement.dataset.theme = chosenTheme), [chosenTheme]);
  if (state.stage === 'in')
    return (
      <VisitContext value={state.visit}>
        <App />
      </VisitContext>
    );
  return (
    <main className="gate">
      <div className="card">
        <h1>
          <img src={icon} alt="" width={28} height={28} /> Holdfast
        </h1>
        {state.stage === 'out' ? (
          <LoginForm reason={state.reason} farewell={state.farewell} />
        ) : (
          <Loading what="the console" />
        )}
        {cause && (
          <Problem>
            {cause} This page keeps trying. “holdfast status” shows whether the services are up.
          </Problem>
        )}
        {cause && <WayOut />}
      </div>
      <Toasts />
    </main>
  );
}
