// An approval, a question or a plan that waits for a person, with the answers that it takes.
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

/** A card that has just come or moved under the pointer takes no click for this long. */
const SETTLE_MS = 500;

type Response = Pick<
  Params<'agent.respond'>,
  'optionId' | 'answers' | 'message' | 'policyRevision'
>;

function wordsFor(action: Action): Record<'name' | 'allow' | 'deny', string> {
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

/** `place` changes when the card moves. */
export function ActionCard({ action, place }: { action: Action; place: number }): ReactNode {
  const { overview, may } = useApp();
  const { sessionId, actionId, inputRevision, policyRevision, questions, warning, rules } = action;
  const [id, subject] = [useId(), useSubject(action)];
  const words = { ...wordsFor(action), always: 'Always allow' };
  const [entered, setEntered] = useState<Record<number, Entered>>({});
  const [message, setMessage] = useState<string>();
  const [problem, setProblem] = useState<string>();
  // After any other failure the card may be gone.
  const [run, busy] = useAction((error) =>
    hasCode(error, 'invalid_request') ? setProblem(messageOf(error)) : showError(error),
  );
  const [settledAt, settle] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => settle(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  const settling = settledAt !== place;

  const responses: Record<Response['optionId'], Response> = {
    allow: { optionId: 'allow', answers: questions && answersOf(questions, entered) },
    // The rules that it adds are those that were shown.
    always: { optionId: 'always', policyRevision },
    deny: { optionId: 'deny', message: message?.trim() || undefined },
  };
  const offers = (optionId: string): boolean => action.options.some((each) => each.id === optionId);
  const isReady = (optionId: string): boolean => optionId === 'deny' || subject.complete;
  const respond = async (response: Response, change: Mutate): Promise<void> => {
    setProblem(undefined);
    const call = change('agent.respond', { sessionId, actionId, inputRevision, ...response });
    overview.note((await call.finally(() => may.roam && overview.reviewActions())).session);
  };
  // Each answer has a form of its own, so that Enter in the message of a denial can't approve.
  const formOf = (
    optionId: Response['optionId'],
  ): { id: string; onSubmit(event: FormEvent): void } => ({
    id: id + optionId,
    onSubmit(event) {
      event.preventDefault();
      if (offers(optionId) && isReady(optionId))
        run(words[optionId], (change) => respond(responses[optionId], change));
    },
  });
  const submitOf = (optionId: Response['optionId']): Parameters<typeof Button>[0] => ({
    type: 'submit',
    form: id + optionId,
    busy: busy || settling || !isReady(optionId),
    // A key has no `detail`, and stays with its button wherever that moves.
    onClick: (event) => settling && event.detail > 0 && event.preventDefault(),
  });
  return (
    <div className="approval" role="group" aria-label={words.name}>
      <Heading action={action} />
      {subject.view}
      <form {...formOf('allow')} className="stack">
        {questions?.map((question, at) => (
          <QuestionFields
            key={at}
            question={question}
            entered={entered[at]}
            disabled={!may.approve || !offers('allow')}
            onChange={(now) => setEntered({ ...entered, [at]: now })}
          />
        ))}
      </form>
      {warning && (
        <p className="note warning">
          <TriangleAlert size={14} role="img" aria-label="Warning" /> {warning}
        </p>
      )}
      {problem && <Problem>{problem}</Problem>}
      {may.approve && (
        <div className="line wraps actions">
          {offers('allow') && (
            <Button look="primary" icon={Check} {...submitOf('allow')}>
              {words.allow}
            </Button>
          )}
          {offers('always') && (
            <form {...formOf('always')}>
              <Button icon={CheckCheck} aria-describedby={`${id}rules`} {...submitOf('always')}>
                {words.always}
              </Button>
            </form>
          )}
          {offers('deny') && (
            <form {...formOf('deny')} className="line wraps actions denial">
              <Button icon={X} {...submitOf('deny')}>
                {words.deny}
              </Button>
              {message === undefined ? (
                <Button
                  look="quiet"
                  aria-label={`${words.deny} with a message`}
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
      {may.approve && offers('always') && rules && (
        <p id={`${id}rules`} className="hint">
          “Always allow” adds to this session: <Rules rules={rules} />
        </p>
      )}
    </div>
  );
}
