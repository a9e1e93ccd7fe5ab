// Shows why a session failed, with controls to prompt it again or close it.
import type { SessionFacts } from 'holdfast/browser';
import { useRef, type ReactNode } from 'react';
import { AgentLogin } from '../agents/agent-login.js';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import { useRefusal } from '../components/use-refusal.js';
import { confirmEnd } from '../sessions/end-dialog.js';
import { tasksEndedWith } from '../sessions/operation-plan.js';
import { performOperation } from '../sessions/operations.js';
import type { Mutate, ActionWork } from '../state/actions.js';
import { isLive, LOST_REASONS } from '../state/status.js';
import { useAction, useQuery, useApp } from '../state/hooks.js';

/** Returns the last lines that a terminal printed. */
function useTail(facts: SessionFacts): string {
  const hasOutput = facts.kind === 'terminal' && facts.cursor + (facts.stderrCursor ?? 0) > 0;
  const { data } = useQuery(
    'terminal.read',
    hasOutput
      ? { sessionId: facts.sessionId, stream: 'both', tailLines: 4, peek: true }
      : undefined,
  );
  const { text = '', partial, stderrPartial } = data ?? {};
  return (text + [partial, stderrPartial].filter(Boolean).join('\n')).trimEnd().slice(-2000);
}

export function Failure({ facts }: { facts: SessionFacts }): ReactNode {
  const app = useApp();
  const { overview, can } = app;
  const { sessionId, lostReason, nextActions } = facts;
  const formRef = useRef<HTMLFormElement>(null);
  const refusal = useRefusal(formRef);
  const [run, busy] = useAction(refusal.show);
  const tail = useTail(facts);
  const text = facts.kind === 'agent' ? facts.failure?.message : tail;
  const offers = (method: string): boolean => can.operate && nextActions.includes(method);
  /** Asks first only if work would be lost. */
  const close: ActionWork = async (mutate) => {
    refusal.clear();
    // Sent with `mutate`, so that the banner lists this action during an outage.
    const now = isLive(facts) ? (await mutate('session.get', { sessionId })).session : facts;
    const losesWork =
      (now.kind === 'agent' && (now.activeTurnId || now.queuedFollowUps)) ||
      tasksEndedWith([now], overview.listing.get().sessions).length > 0;
    if (losesWork) confirmEnd('close', now);
    else await performOperation(app, mutate, 'close', now);
  };
  const prompt = async (form: HTMLFormElement, mutate: Mutate): Promise<void> => {
    refusal.clear();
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
          ref={formRef}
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
      {refusal.note}
    </>
  );
}
