// The card for a pending approval, question or plan, with the controls to respond to it.
import type { Action, Params } from 'holdfast/browser';
import { Check, CheckCheck, TriangleAlert, X } from 'lucide-react';
import { Fragment, useEffect, useId, useState, type FormEvent, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { escapeInvisible } from '../components/format.js';
import { Problem } from '../components/states.js';
import type { Mutate } from '../state/actions.js';
import { showError, hasCode, messageOf } from '../state/errors.js';
import { useAction, useApp } from '../state/hooks.js';
import { useSubject } from './action-subject.js';
import { answersOf, MAX_TEXT_LENGTH, QuestionFields, type Entered } from './question-fields.js';
import { nameOfTool } from './tool-text.js';

/**
 * A card that has just appeared or moved ignores clicks for this long, so none lands on it by
 * accident.
 */
const SETTLE_MS = 500;

type Response = Pick<
  Params<'agent.respond'>,
  'optionId' | 'answers' | 'message' | 'policyRevision'
>;

function labelsFor(action: Action): Record<'name' | 'allow' | 'deny', string> {
  if (action.type === 'plan')
    return { name: 'Approval of a plan', allow: 'Approve the plan', deny: 'Keep planning' };
  if (action.type === 'question')
    return {
      name: 'Question',
      allow: action.questions?.length ? 'Answer' : 'Confirm',
      deny: 'Decline',
    };
  return { name: `Approval of ${nameOfTool(action)}`, allow: 'Approve', deny: 'Deny' };
}

export function Rules({ rules }: { rules: string[] }): ReactNode {
  return rules.map((rule) => (
    <Fragment key={rule}>
      <code className="rule">{escapeInvisible(rule)}</code>{' '}
    </Fragment>
  ));
}

function Heading({ action }: { action: Action }): ReactNode {
  const { type, title, toolName, command, questions = [] } = action;
  if (type === 'plan') return <p>It proposes a plan, and asks to begin the work.</p>;
  if (type === 'question')
    return (
      title && !questions.some(({ text }) => text === title) && <p className="verbatim">{title}</p>
    );
  return (
    <p>
      It asks to use <strong>{nameOfTool(action)}</strong>
      {title && title !== toolName && title !== command && (
        <span className="hint"> · {escapeInvisible(title)}</span>
      )}
    </p>
  );
}

/** `place` is the card's position. A change restarts the delay during which clicks are ignored. */
export function ActionCard({ action, place }: { action: Action; place: number }): ReactNode {
  const { overview, can } = useApp();
  const { sessionId, actionId, inputRevision, policyRevision, questions, warning, rules } = action;
  const [id, subject] = [useId(), useSubject(action)];
  const labels = { ...labelsFor(action), always: 'Always allow' };
  const [entered, setEntered] = useState<Record<number, Entered>>({});
  const [message, setMessage] = useState<string>();
  const [problem, setProblem] = useState<string>();
  // Other errors go to a toast, since the card may have disappeared by then.
  const [run, busy] = useAction((error) =>
    hasCode(error, 'invalid_request') ? setProblem(messageOf(error)) : showError(error),
  );
  const [settledAt, setSettledAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  const settling = settledAt !== place;

  const responses: Record<Response['optionId'], Response> = {
    allow: { optionId: 'allow', answers: questions && answersOf(questions, entered) },
    // `policyRevision` ensures that the rules added are the rules that were shown.
    always: { optionId: 'always', policyRevision },
    deny: { optionId: 'deny', message: message?.trim() || undefined },
  };
  const offers = (optionId: string): boolean => action.options.some((each) => each.id === optionId);
  const isReady = (optionId: string): boolean => optionId === 'deny' || subject.complete;
  const respond = async (response: Response, mutate: Mutate): Promise<void> => {
    setProblem(undefined);
    const call = mutate('agent.respond', { sessionId, actionId, inputRevision, ...response });
    overview.note(
      (await call.finally(() => (can.browse ? overview.refreshActions() : undefined))).session,
    );
  };
  // Each response has its own form, so that Enter in a denial's message cannot approve.
  const formOf = (
    optionId: Response['optionId'],
  ): { id: string; onSubmit(event: FormEvent): void } => ({
    id: id + optionId,
    onSubmit(event) {
      event.preventDefault();
      if (offers(optionId) && isReady(optionId))
        run(labels[optionId], (mutate) => respond(responses[optionId], mutate));
    },
  });
  const submitOf = (optionId: Response['optionId']): Parameters<typeof Button>[0] => ({
    type: 'submit',
    form: id + optionId,
    busy: busy || settling || !isReady(optionId),
    // Key presses have no `detail`. They are allowed, since the focus moves with the button.
    onClick: (event) => {
      if (settling && event.detail > 0) event.preventDefault();
    },
  });
  return (
    <div className="approval" role="group" aria-label={labels.name}>
      <Heading action={action} />
      {subject.view}
      <form {...formOf('allow')} className="stack">
        {questions?.map((question, at) => (
          <QuestionFields
            key={at}
            question={question}
            entered={entered[at]}
            disabled={!can.approve || !offers('allow')}
            onChange={(changed) => setEntered({ ...entered, [at]: changed })}
          />
        ))}
      </form>
      {warning && (
        <p className="note warning">
          <TriangleAlert size={14} role="img" aria-label="Warning" /> {warning}
        </p>
      )}
      {problem && <Problem>{problem}</Problem>}
      {can.approve && (
        <div className="line wraps actions">
          {offers('allow') && (
            <Button look="primary" icon={Check} {...submitOf('allow')}>
              {labels.allow}
            </Button>
          )}
          {offers('always') && (
            <form {...formOf('always')}>
              <Button icon={CheckCheck} aria-describedby={`${id}rules`} {...submitOf('always')}>
                {labels.always}
              </Button>
            </form>
          )}
          {offers('deny') && (
            <form {...formOf('deny')} className="line wraps actions denial">
              <Button icon={X} {...submitOf('deny')}>
                {labels.deny}
              </Button>
              {message === undefined ? (
                <Button
                  look="quiet"
                  aria-label={`${labels.deny} with a message`}
                  onClick={() => setMessage('')}
                >
                  with a message…
                </Button>
              ) : (
                <input
                  aria-label="Message for the agent"
                  placeholder="What should it do instead?"
                  autoComplete="off"
                  autoFocus
                  maxLength={MAX_TEXT_LENGTH}
                  value={message}
                  onChange={({ target }) => setMessage(target.value)}
                />
              )}
            </form>
          )}
        </div>
      )}
      {can.approve && offers('always') && rules && (
        <p id={`${id}rules`} className="hint">
          “Always allow” adds to this session: <Rules rules={rules} />
        </p>
      )}
    </div>
  );
}
