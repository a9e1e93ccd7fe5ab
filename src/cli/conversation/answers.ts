// Reads what a person typed, or a script gave, as the answer to one of an agent's questions.
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import { quote } from '../../protocol/errors.js';

type ParsedAnswer = { answer: Answers[string] } | { problem: string };

export const YES = /^y(?:es)?$/i;

/** A value comes before a label, since scripts give values. */
export function choiceNamed({ choices = [] }: Question, text: string): string | undefined {
  const named =
    choices.find(({ value }) => value === text) ??
    choices.find(({ label }) => label.toLowerCase() === text.toLowerCase());
  return named?.value;
}

/** Only a question of the type `choices` takes several `texts`. */
export function parseAnswer(question: Question, texts: string[]): ParsedAnswer {
  const { type, choices = [], freeText } = question;
  const [text = ''] = texts;
  if (type !== 'choices' && texts.length > 1) return { problem: 'It takes only one answer.' };
  if (type === 'boolean') {
    if (YES.test(text) || text === 'true') return { answer: true };
    return /^(?:no?|false)$/i.test(text) ? { answer: false } : { problem: 'Answer yes or no.' };
  }
  if (type === 'number') {
    const answer = text.trim() === '' ? NaN : Number(text);
    return Number.isFinite(answer) ? { answer } : { problem: `${quote(text)} is not a number.` };
  }
  const stray = texts.find((each) => choiceNamed(question, each) === undefined);
  if (stray !== undefined && choices.length > 0 && !freeText)
    return { problem: `${quote(stray)} is none of the choices.` };
  const values = texts.map((each) => choiceNamed(question, each) ?? each);
  return { answer: type === 'choices' ? [...new Set(values)] : (values[0] ?? '') };
}
