// Has an agent that is not logged in use one of its own ways to log in.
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
  const offer = useQuery('agent.authenticate', { sessionId });
  const run = async (field: Fields, change: Mutate): Promise<void> => {
    const params = { sessionId, methodId: field('method') };
    overview.note((await change('agent.authenticate', params)).session);
    onLoggedIn();
  };
  return (
    <Dialog
      title="Log the agent in"
      onClose={close}
      submit={offer.data?.methods.length ? { label: 'Log in', run } : undefined}
    >
      <QueryView to={offer} what="its ways to log in">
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

/** Shows nothing unless the agent has failed for want of a login. */
export function AgentLogin({ facts }: { facts: AgentFacts }): ReactNode {
  const { may } = useApp();
  // The turn's failure stays in the facts after the login.
  const [loggedInAfter, setLoggedInAfter] = useState<number>();
  const { failure, nextActions, admittedAt } = facts;
  if (failure?.code !== 'auth_required' || !may.operate) return null;
  if (loggedInAfter === admittedAt)
    return (
      <p className="note" role="status">
        The agent is logged in. Send your prompt again.
      </p>
    );
  const choose = (): void =>
    showModal((close) => (
      <LoginDialog facts={facts} close={close} onLoggedIn={() => setLoggedInAfter(admittedAt)} />
    ));
  return (
    nextActions.includes('agent.authenticate') && (
      <div className="line">
        <Button icon={KeyRound} onClick={choose}>
          Log the agent in
        </Button>
      </div>
    )
  );
}
