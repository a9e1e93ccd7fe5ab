// Lets a person log an agent in, with one of the agent's own login methods.
import type { AgentFacts } from 'holdfast/browser';
import { KeyRound } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { QueryView } from '../components/states.js';
import { showModal } from '../app/modal.js';
import type { Mutate } from '../state/actions.js';
import { useQuery, useApp } from '../state/hooks.js';

interface DialogProps {
  facts: AgentFacts;
  close(): void;
  onLoggedIn(): void;
}

function LoginDialog({ facts: { sessionId, node }, close, onLoggedIn }: DialogProps): ReactNode {
  const { overview } = useApp();
  const loginMethods = useQuery('agent.authenticate', { sessionId });
  const run = async (field: Fields, mutate: Mutate): Promise<void> => {
    const params = { sessionId, methodId: field('method') };
    overview.note((await mutate('agent.authenticate', params)).session);
    onLoggedIn();
  };
  return (
    <Dialog
      title="Log the agent in"
      onClose={close}
      submit={loginMethods.data?.methods.length ? { label: 'Log in', run } : undefined}
    >
      <QueryView to={loginMethods} what="the login methods">
        {({ methods, methodId }) =>
          methods.length === 0 ? (
            <p>
              This agent offers no way to log in from here. Log in with its own program on {node}.
            </p>
          ) : (
            <>
              <Field label="Method">
                <select name="method" defaultValue={methodId}>
                  {methods.map((each) => (
                    <option key={each.methodId} value={each.methodId}>
                      {each.label}
                    </option>
                  ))}
                </select>
              </Field>
              <p className="hint">
                The agent logs in on {node}, so a key that it needs must be there, and a browser
                that it opens is that machine's.
              </p>
            </>
          )
        }
      </QueryView>
    </Dialog>
  );
}

/** Renders nothing unless the agent's last turn failed with `auth_required`. */
export function AgentLogin({ facts }: { facts: AgentFacts }): ReactNode {
  const { can } = useApp();
  // The failure stays in the session's facts after a login, so the login is remembered here.
  // `admittedAt` identifies the failed turn, so a later failure shows the button again.
  const [loggedInAfter, setLoggedInAfter] = useState<number>();
  const { failure, nextActions, admittedAt } = facts;
  if (failure?.code !== 'auth_required' || !can.operate) return null;
  if (loggedInAfter === admittedAt)
    return (
      <p className="note" role="status">
        The agent is logged in. Send your prompt again.
      </p>
    );
  const openDialog = (): void =>
    showModal((close) => (
      <LoginDialog facts={facts} close={close} onLoggedIn={() => setLoggedInAfter(admittedAt)} />
    ));
  return (
    nextActions.includes('agent.authenticate') && (
      <div className="line">
        <Button icon={KeyRound} onClick={openDialog}>
          Log the agent in
        </Button>
      </div>
    )
  );
}
