// The form fields in which a person answers an agent's questions.
import type { Answers, Question } from 'holdfast/browser';
import { useId, type ReactNode } from 'react';
import { Button } from '../components/button.js';

/** The input for one question. `picked` holds indexes into its choices. */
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
    .filter((_, index) => entered.picked.includes(index))
    .map(({ value }) => value);
  const all = [...values, ...entered.text.split('\n').flatMap((line) => line.trim() || [])];
  if (all.length === 0) return undefined;
  if (question.type === 'boolean') return all[0] === 'yes';
  if (question.type === 'number') return Number(all[0]);
  return question.type === 'choices' ? all : all[0];
}

/** `entered` is keyed by question index. A question that is left empty gets no answer. */
export function answersOf(questions: Question[], entered: Record<number, Entered>): Answers {
  return Object.fromEntries(
    questions.flatMap((question, index) => {
      const answer = answerOf(question, entered[index]);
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
  const [choices, isMultiple] = [choicesOf(question), type === 'choices'];
  const pick = (index: number, checked: boolean): void => {
    const others = entered.picked.filter((each) => each !== index);
    if (isMultiple) onChange({ ...entered, picked: checked ? [...others, index] : others });
    else onChange({ picked: [index], text: '' });
  };
  const textProps = {
    value: entered.text,
    autoComplete: 'off',
    onChange: ({ target }: { target: { value: string } }): void =>
      onChange({ picked: isMultiple ? entered.picked : [], text: target.value }),
  };
  const soleInputProps = { ...textProps, 'aria-labelledby': id, required };
  return (
    <fieldset className="question" disabled={disabled}>
      <legend>
        {header && header !== text && <span className="chip">{header}</span>}{' '}
        <span id={id} className="verbatim">
          {text}
        </span>
        {isMultiple && choices.length > 0 && <span className="hint"> Choose any.</span>}
      </legend>
      {choices.map(({ label, description }, index) => (
        <label key={index} className="choice">
          <input
            type={isMultiple ? 'checkbox' : 'radio'}
            name={id}
            checked={entered.picked.includes(index)}
            onChange={({ target }) => pick(index, target.checked)}
          />
          <span>
            {label}{' '}
            {description && description !== label && <span className="hint">{description}</span>}
          </span>
        </label>
      ))}
      {choices.length > 0 && freeText && (
        <input {...textProps} aria-label="Something else" placeholder="Something else…" />
      )}
      {choices.length === 0 && isMultiple && (
        <textarea {...soleInputProps} rows={3} placeholder="One on each line" />
      )}
      {choices.length === 0 && type === 'number' && (
        <input {...soleInputProps} type="number" step="any" />
      )}
      {choices.length === 0 && !isMultiple && type !== 'number' && <input {...soleInputProps} />}
      {!required && !isMultiple && entered.picked.length > 0 && (
        <Button look="quiet" onClick={() => onChange(NOTHING)}>
          Clear the choice
        </Button>
      )}
    </fieldset>
  );
}
