// Converts an agent's questions to cards, and responses to answers. One card serves two kinds of
// front end: those that render a form read `questions`, and those with only buttons read
// `inputPreview` and `options`.
import type { Answers, Question } from '../protocol/agent-conversation.js';
import type { Action } from '../protocol/agent.js';
import { quote } from '../protocol/errors.js';
import { providerError } from './errors.js';
import { previewOf } from './items.js';

const CHOICE_PREFIX = 'answer-';
const SKIP = { id: `${CHOICE_PREFIX}none`, label: 'Skip' };

interface Choice {
  id: string;
  label: string;
  description?: string;
  value: string | boolean;
}

export type QuestionCard = Omit<Action, 'questions'> & {
  kind: 'question';
  questions: (Question & {
    prompt: string;
    options: Choice[];
    multiple: boolean;
    allowText: boolean;
  })[];
};

export interface FormAnswer {
  questionId: string;
  optionIds?: string[];
  text?: string;
}

export function isChoice(optionId: string): boolean {
  return optionId.startsWith(CHOICE_PREFIX);
}

function choicesOf({ type, choices = [] }: Question): Choice[] {
  const offered =
    type === 'boolean'
      ? [true, false].map((value) => ({ label: value ? 'Yes' : 'No', value }))
      : choices;
  return offered.map((choice, index) => ({ ...choice, id: CHOICE_PREFIX + index }));
}

/**
 * `step` is the question that the buttons answer. Each step gets its own `actionId`, because the
 * front end hides an id once it has been answered.
 */
export function questionCard(action: Action, step: number): Action | QuestionCard {
  const { actionId, title, options } = action;
  const questions = (action.questions ?? []).map((question, index) => {
    const { type, text, freeText = false } = question;
    const choices = choicesOf(question);
    const heading = index === 0 && title && title !== text ? `${title}: ` : '';
    return {
      ...question,
      prompt: `${heading}${text}${type === 'number' ? ' (a number)' : ''}`,
      options: choices,
      multiple: type === 'choices',
      allowText: freeText || choices.length === 0,
    };
  });
  const question = questions[step];
  if (!question || !options.some(({ id }) => id === 'allow')) return action;
  const needsTyping = questions.some((each) => each.required && each.options.length === 0);
  const progress = questions.length > 1 ? ` (${step + 1} of ${questions.length})` : '';
  const lines = needsTyping
    ? [
        ...questions.map(({ prompt }) => prompt),
        "This needs a typed answer: use Holdfast's console.",
      ]
    : [question.prompt + progress];
  const buttons = question.options.map(({ id, label, description }) => ({
    id,
    label: description ? `${label}: ${description}` : label,
  }));
  return {
    ...action,
    kind: 'question',
    questions,
    actionId: step > 0 ? `${actionId}.${step}` : actionId,
    // This id matches no row of the transcript, which makes the card show `inputPreview`.
    functionCallId: actionId,
    inputPreview: previewOf(lines.join('\n')),
    options: [
      ...(needsTyping ? [] : [...buttons, ...(question.required ? [] : [SKIP])]),
      ...options.filter(({ id }) => id === 'deny'),
    ],
  };
}

function valueOf(
  question: Question,
  { optionIds = [], text }: FormAnswer,
): Answers[string] | undefined {
  const choices = choicesOf(question);
  const values = optionIds.flatMap((id) => {
    if (id === SKIP.id && !question.required) return [];
    const choice = choices.find((each) => each.id === id);
    if (choice) return choice.value;
    throw providerError(
      'invalid_request',
      'That answer is not one of the options. List the actions again.',
    );
  });
  if (text?.trim()) values.push(text);
  const [first] = values;
  if (first === undefined) return undefined;
  if (question.type === 'choices') return values.map(String);
  if (values.length > 1)
    throw providerError('invalid_request', `${quote(question.text)} takes one answer.`);
  if (question.type !== 'number') return first;
  if (Number.isFinite(Number(first))) return Number(first);
  throw providerError('invalid_request', `${quote(question.text)} takes a number.`);
}

export function answersOf(questions: Question[], given: FormAnswer[]): Answers {
  const entries = given.flatMap((answer) => {
    const question = questions.find(({ id }) => id === answer.questionId);
    if (!question)
      throw providerError('invalid_request', `There is no question ${quote(answer.questionId)}.`);
    const value = valueOf(question, answer);
    return value === undefined ? [] : [[question.id, value] as const];
  });
  return Object.fromEntries(entries);
}

/** Returns an answer using the labels that the person saw. */
export function answerText(question: Question, answers: Answers = {}): string | undefined {
  if (!Object.hasOwn(answers, question.id)) return undefined;
  const choices = choicesOf(question);
  return [answers[question.id]]
    .flat()
    .map((given) => choices.find(({ value }) => String(value) === String(given))?.label ?? given)
    .join(', ');
}
