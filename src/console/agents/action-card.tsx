// The card for a pending approval, question or plan, with the controls to respond to it.
import type { Action, Params } from 'holdfast/browser';
import { Check, CheckCheck, TriangleAlert, X } from 'lucide-react';
import {
  Fragment,
  useEffect,
  useId,
  useRef,
  useState,
  type FormEvent,
  type ReactNode,
} from 'react';
import { Button } from '../components/button.js';
import { escapeInvisible } from '../components/format.js';
import { useRefusal } from '../components/use-refusal.js';
import type { Mutate } from '../state/actions.js';
import { showError, hasCode } from '../state/errors.js';
import { useAction, useApp } from '../state/hooks.js';
import { useSubject } from './action-subject.js';
import { Unsaved } from './draft-parts.js';
import { Drafts, useDraft } from './drafts.js';
import { answersOf, QuestionFields, type Entered } from './question-fields.js';
import { nameOfTool } from './tool-text.js';

/**
 * A card that has just appeared or moved ignores clicks for this long, so none lands on it by
 * accident.
 */
const SETTLE_MS = 500;

/** These leave the action open. After any other error the card may vanish, so a toast shows it. */
const REFUSALS = [
  'invalid_request',
  'payload_too_large',
  'revision_conflict',
  'unsupported',
  'forbidden',
  'storage_full',
] as const;

/** What has been entered on each card. `message` is set once its field has been opened. */
const replies = new Drafts<{ entered: Record<number, Entered>; message?: string }>(
  'reply.',
  { entered: {}, message: undefined },
  ({ entered, message }) => message === undefined && Object.keys(entered).length === 0,
);

/** Discards what was entered on a session's cards that have expired, or were answered elsewhere. */
export function discardStaleReplies(sessionId: string, open: readonly Action[]): void {
  const kept = new Set(open.map(draftIdOf));
  for (const id of replies.ids())
    if (id.startsWith(`${sessionId} `) && !kept.has(id)) replies.discard(id);
}

function draftIdOf({ sessionId, actionId }: Action): string {
  return `${sessionId} ${actionId}`;
}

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
  const draftId = draftIdOf(action);
  const [{ entered, message }, isUnsaved] = useDraft(replies, draftId);
  // A message that is restored with the page must not take the focus.
  const [wasOpenedHere, setOpenedHere] = useState(false);
  const card = useRef<HTMLDivElement>(null);
  const refusal = useRefusal(card);
  const edit = (part: Parameters<typeof replies.change>[1]): void => {
    refusal.clear();
    replies.change(draftId, part);
  };
  const [run, busy] = useAction((error) =>
    REFUSALS.some((code) => hasCode(error, code)) ? refusal.show(error) : showError(error),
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
    refusal.clear();
    const params = { sessionId, actionId, inputRevision, ...response };
    overview.note((await mutate('agent.respond', params)).session);
    replies.discard(draftId);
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
    <div ref={card} className="approval" role="group" aria-label={labels.name}>
      <Heading action={action} />
      {subject.view}
      <form {...formOf('allow')} className="stack">
        {questions?.map((question, at) => (
          <QuestionFields
            key={at}
            question={question}
            entered={entered[at]}
            disabled={!can.approve || !offers('allow')}
            onChange={(changed) => edit({ entered: { ...entered, [at]: changed } })}
          />
        ))}
      </form>
      {warning && (
        <p className="note warning">
          <TriangleAlert size={14} role="img" aria-label="Warning" /> {warning}
        </p>
      )}
      {refusal.note}
      {isUnsaved && <Unsaved what="what you have entered" />}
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
                  onClick={() => {
                    setOpenedHere(true);
                    edit({ message: '' });
                  }}
                >
                  with a message…
                </Button>
              ) : (
                <input
                  aria-label="Message for the agent"
                  placeholder="What should it do instead?"
                  autoComplete="off"
                  autoFocus={wasOpenedHere}
                  name="message"
                  value={message}
                  onChange={({ target }) => edit({ message: target.value })}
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
