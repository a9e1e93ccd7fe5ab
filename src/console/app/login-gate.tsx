// Shows the console once the page is logged in, and the login form until then.
import { useEffect, useRef, useState, type ReactNode } from 'react';
import icon from '../icon.svg';
import { Button } from '../components/button.js';
import { Field } from '../components/dialog.js';
import { Loading, Problem } from '../components/states.js';
import { useRefusal } from '../components/use-refusal.js';
import { Refusal } from '../state/errors.js';
import { useObservable } from '../state/observable.js';
import { logInByPaste, login, logOut, startLogin, connectionError } from '../state/login.js';
import { theme } from '../state/storage.js';
import { AppContext } from '../state/hooks.js';
import { App } from './app.js';
import { LogoutStatus, LogoutChoice, needsChoice } from './log-out.js';
import { Toasts } from './toasts.js';

const NOT_A_LOGIN =
  'That is not a login address, a code or a token. Check that all of it was copied.';

interface LoginFormProps {
  reason?: string;
  /** Whether `reason` is about what the person pasted into this form. */
  wasPasted: boolean;
  logoutMessage?: string;
  onPaste(): void;
}

function LoginForm({ reason, wasPasted, logoutMessage, onPaste }: LoginFormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const { note, show } = useRefusal(form);
  useEffect(() => {
    if (reason && wasPasted) show(new Refusal(reason, ['token']));
  }, [reason, wasPasted, show]);
  return (
    <form
      ref={form}
      className="fields"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        if (logInByPaste(String(new FormData(event.currentTarget).get('token')))) onPaste();
        else show(new Refusal(NOT_A_LOGIN, ['token']));
      }}
    >
      <LogoutStatus>{logoutMessage}</LogoutStatus>
      {reason && !wasPasted && <Problem>{reason}</Problem>}
      <p>Run this on the machine where Holdfast runs, and follow the address that it prints.</p>
      <pre className="code">holdfast open</pre>
      <p>If you were sent a link and it no longer works, ask for a new one.</p>
      <Field label="Or paste a token, that address or its code">
        <input name="token" type="password" autoComplete="off" enterKeyHint="go" />
      </Field>
      {note}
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

/** `chosen` is `light`, `dark`, or empty for the system's theme. */
function applyTheme(chosen: string): void {
  document.documentElement.dataset.theme = chosen;
  // These colour the browser's own bars, and an installed app's title bar.
  for (const meta of document.querySelectorAll<HTMLMetaElement>('meta[name=theme-color]')) {
    const { scheme } = meta.dataset;
    if (chosen) meta.media = scheme === chosen ? 'all' : 'not all';
    else meta.media = `(prefers-color-scheme: ${scheme})`;
  }
}

export function LoginGate(): ReactNode {
  const [state, cause, chosenTheme] = [
    useObservable(login),
    useObservable(connectionError),
    useObservable(theme),
  ];
  useEffect(startLogin, []);
  useEffect(() => applyTheme(chosenTheme), [chosenTheme]);
  const [wasPasted, setWasPasted] = useState(false);
  if (state.stage === 'in' && wasPasted) setWasPasted(false);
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
          <LoginForm
            reason={state.reason}
            wasPasted={wasPasted}
            logoutMessage={state.logoutMessage}
            onPaste={() => setWasPasted(true)}
          />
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
