// Shows why a session failed, with controls to prompt it again or close it.
import type { SessionFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { AgentLogin } from '../agents/agent-login.js';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import type { Mutate, ActionWork } from '../state/actions.js';
import { LOST_REASONS } from '../state/status.js';
import { useAction, useQuery, useApp } from '../state/hooks.js';

export function Failure({ facts }: { facts: SessionFacts }): ReactNode {
  const { overview, can } = useApp();
  const { sessionId, lostReason, nextActions } = facts;
  const [run, busy] = useAction();
  const hasTail = facts.kind === 'terminal' && facts.cursor > 0;
  const stream = facts.kind === 'terminal' && facts.stderrCursor ? 'stderr' : 'stdout';
  const { data } = useQuery(
    'terminal.read',
    hasTail || stream === 'stderr' ? { sessionId, stream, tailLines: 4, peek: true } : undefined,
  );
  const text =
    facts.kind === 'agent'
      ? facts.failure?.message
      : `${data?.text ?? ''}${data?.partial ?? ''}`.trimEnd().slice(-2000);
  const offers = (method: string): boolean => can.operate && nextActions.includes(method);
  const close: ActionWork = async (mutate) =>
    overview.note((await mutate('session.close', { sessionId })).session);
  const prompt = async (form: HTMLFormElement, mutate: Mutate): Promise<void> => {
    const text = String(new FormData(form).get('text')).trim() || 'Go on.';
    overview.note((await mutate('agent.prompt', { sessionId, text })).session);
  };
  return (
    <>
      {lostReason && (
        <p className="hint">{LOST_REASONS[lostReason]} What it printed can still be read.</p>
      )}
      {text && <Code>{text}</Code>}
      {facts.kind === 'agent' && <AgentLogin facts={facts} />}
      {offers('session.close') && (
        <form
          className="line actions"
          onSubmit={(event) => {
            event.preventDefault();
            run('Prompt', (mutate) => prompt(event.currentTarget, mutate));
          }}
        >
          {offers('agent.prompt') && (
            <>
              <input name="text" aria-label="Next prompt" placeholder="Go on." autoComplete="off" />
              <Button type="submit" look="primary" busy={busy}>
                Prompt
              </Button>
            </>
          )}
          <Button busy={busy} onClick={() => run('Close session', close)}>
            Close session
          </Button>
        </form>
      )}
    </>
  );
}
