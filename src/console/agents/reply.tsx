// Shows a person's response to an action in the transcript: answers, a message, or new rules.
import type { Action, Answers, Question } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { Rules } from './action-card.js';
import { nameOfTool } from './tool-text.js';

function formatAnswer({ choices }: Question, answer: Answers[string] | undefined): string {
  if (answer === undefined) return 'No answer';
  if (typeof answer === 'boolean') return answer ? 'Yes' : 'No';
  return [answer]
    .flat()
    .map((each) => choices?.find(({ value }) => value === each)?.label ?? each)
    .join(', ');
}

function outcomeOf(action: Action): string {
  const { state, type, optionId, decidedBy, questions = [] } = action;
  if (state === 'expired') return 'Nobody answered in time';
  if (state === 'cancelled') return 'The question was withdrawn';
  const who = decidedBy?.id ?? "The session's rules";
  if (optionId === 'always') return `${who} always allowed ${nameOfTool(action)}`;
  if (type === 'plan') return `${who} asked for more planning`;
  if (type !== 'question') return `${who} denied ${nameOfTool(action)}`;
  if (optionId === 'deny') return `${who} declined to answer`;
  return `${who} ${questions.length > 0 ? 'answered' : 'confirmed'}`;
}

export function Reply({ action }: { action: Action }): ReactNode {
  const { type, title, questions = [], answers = {}, message, optionId, rules } = action;
  const given = new Map(Object.entries(answers));
  return (
    <div className="prompt reply">
      <span className="hint">{outcomeOf(action)}</span>
      {type === 'question' && questions.length === 0 && <p className="verbatim hint">{title}</p>}
      {questions.map((question, index) => (
        <p key={index} className="verbatim">
          <span className="hint">{question.text}</span>{' '}
          {optionId === 'allow' && formatAnswer(question, given.get(question.id))}
        </p>
      ))}
      {message && <p className="verbatim">{message}</p>}
      {optionId === 'always' && rules && (
        <p>
          Added to this session: <Rules rules={rules} />
        </p>
      )}
    </div>
  );
}
