// Parses the input of Qwen Code's and OpenCode's question tools, which have nearly the same shape.
import * as z from 'zod';
import type { Question } from '../../protocol/agent-conversation.js';
import { lenient, lenientList } from '../acp/messages.js';

const text = lenient(z.string());

const questionList = lenientList(
  z.object({
    question: z.string(),
    header: text,
    multiSelect: lenient(z.boolean()),
    multiple: lenient(z.boolean()),
    options: lenientList(z.object({ label: z.string(), description: text }), 64),
  }),
  32,
);

/** Each question's id is its index. */
export function parseQuestions(input: unknown): Question[] {
  return questionList
    .parse(input)
    .map(({ question, header, multiSelect, multiple, options }, index) => ({
      id: String(index),
      text: question,
      header,
      type: (multiSelect ?? multiple) ? 'choices' : 'choice',
      choices: options.map((option) => ({ value: option.label, ...option })),
      freeText: true,
      required: true,
    }));
}
