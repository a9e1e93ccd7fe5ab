// The fields in which a person answers an agent's questions.
import type { Answers, Question } from 'holdfast/browser';
import { useId, type ReactNode } from 'react';
import { Button } from '../components/button.js';

/** Of an answer or a message, as the protocol has it. */
export const MAX_TEXT_LENGTH = 16_384;

/** What has been entered for one question. `picked` are places among its choices. */
export interface Entered {
  picked: number[];
  text: string;
}

const NOTHING: Entered = { picked: [], text: '' };

const YES_OR_NO = [
  { value: 'yes', label: 'Yes' },
  { value: 'no', label: 'No' },
];

function choicesOf({ type, choices = [] }: Question): NonNullable<Question['choices']> {
  return type === 'boolean' ? YES_OR_NO : choices;
}

function answerOf(question: Question, entered = NOTHING): Answers[string] | undefined {
  const values = choicesOf(question)
    .filter((_, place) => entered.picked.includes(place))
    .map(({ value }) => value);
  const all = [...values, ...entered.text.split('\n').flatMap((line) => line.trim() || [])];
  if (all.length === 0) return undefined;
  if (question.type === 'boolean') return all[0] === 'yes';
  if (question.type === 'number') return Number(all[0]);
  return question.type === 'choices' ? all : all[0];
}

/** `entered` is by the questions' places. A question that is left empty has no answer. */
export function answersOf(questions: Question[], entered: Record<number, Entered>): Answers {
  return Object.fromEntries(
    questions.flatMap((question, place) => {
      const answer = answerOf(question, entered[place]);
      return answer === undefined ? [] : [[question.id, answer]];
    }),
  );
}

interface Props {
  question: Question;
  entered?: Entered;
  disabled: boolean;
  onChange(entered: Entered): void;
}

export function QuestionFields({
  question,
  entered = NOTHING,
  disabled,
  onChange,
}: Props): ReactNode {
  const id = useId();
  const { text, header, type, freeText, required } = question;
  const [choices, several] = [choicesOf(question), type === 'choices'];
  const pick = (place: number, checked: boolean): void => {
    const others = entered.picked.filter((each) => each !== place);
    if (several) onChange({ ...entered, picked: checked ? [...others, place] : others });
    else onChange({ picked: [place], text: '' });
  };
  const writing = {
    value: entered.text,
    maxLength: MAX_TEXT_LENGTH,
    autoComplete: 'off',
    onChange: ({ target }: { target: { value: string } }): void =>
      onChange({ picked: several ? entered.picked : [], text: target.value }),
  };
  const only = { ...writing, 'aria-labelledby': id, required };
  return (
    <fieldset className="question" disabled={disabled}>
      <legend>
        {header && header !== text && <span className="chip">{header}</span>}{' '}
        <span id={id} className="verbatim">
          {text}
        </span>
        {several && choices.length > 0 && <span className="hint"> Choose any.</span>}
      </legend>
      {choices.map(({ label, description }, place) => (
        <label key={place} className="choice">
          <input
            type={several ? 'checkbox' : 'radio'}
            name={id}
            checked={entered.picked.includes(place)}
            onChange={({ target }) => pick(place, target.checked)}
          />
          <span>
            {label}{' '}
            {description && description !== label && <span className="hint">{description}</span>}
          </span>
        </label>
      ))}
      {choices.length > 0 && freeText && (
        <input {...writing} aria-label="Something else" placeholder="Something else…" />
      )}
      {choices.length === 0 && several && (
        <textarea {...only} rows={3} placeholder="One on each line" />
      )}
      {choices.length === 0 && type === 'number' && <input {...only} type="number" step="any" />}
      {choices.length === 0 && !several && type !== 'number' && <input {...only} />}
      {!required && !several && entered.picked.length > 0 && (
        <Button look="quiet" onClick={() => onChange(NOTHING)}>
          Clear the choice
        </Button>
      )}
    </fieldset>
  );
}
