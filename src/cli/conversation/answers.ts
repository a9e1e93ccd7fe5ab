// Parses text, typed or given as an argument, as the answer to an agent's question.
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import { quote } from '../../protocol/errors.js';

type ParsedAnswer = { answer: Answers[string] } | { problem: string };

export const YES = /^y(?:es)?$/i;

/** Matches values before labels, since scripts pass values. */
export function choiceNamed({ choices = [] }: Question, text: string): string | undefined {
  const named =
    choices.find(({ value }) => value === text) ??
    choices.find(({ label }) => label.toLowerCase() === text.toLowerCase());
  return named?.value;
}

/** Only a question of type `choices` accepts several `texts`. */
export function parseAnswer(question: Question, texts: string[]): ParsedAnswer {
  const { type, choices = [], freeText } = question;
  const [text = ''] = texts;
  if (type !== 'choices' && texts.length > 1)
    return { problem: 'This question takes only one answer.' };
  if (type === 'boolean') {
    if (YES.test(text) || text === 'true') return { answer: true };
    return /^(?:no?|false)$/i.test(text) ? { answer: false } : { problem: 'Answer yes or no.' };
  }
  if (type === 'number') {
    const answer = text.trim() === '' ? NaN : Number(text);
    return Number.isFinite(answer) ? { answer } : { problem: `${quote(text)} is not a number.` };
  }
  const unknown = texts.find((each) => choiceNamed(question, each) === undefined);
  if (unknown !== undefined && choices.length > 0 && !freeText)
    return { problem: `${quote(unknown)} is not one of the choices.` };
  const values = texts.map((each) => choiceNamed(question, each) ?? each);
  return { answer: type === 'choices' ? [...new Set(values)] : (values[0] ?? '') };
}
