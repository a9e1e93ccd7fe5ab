// Reads the input of Qwen Code's and OpenCode's question tools, which have much the same shape.
import * as z from 'zod';
import type { Question } from '../../protocol/agent-conversation.js';
import { maybe, some } from '../acp/messages.js';

const text = maybe(z.string());

const asked = some(
  z.object({
    question: z.string(),
    header: text,
    multiSelect: maybe(z.boolean()),
    multiple: maybe(z.boolean()),
    options: some(z.object({ label: z.string(), description: text }), 64),
  }),
  32,
);

/** Each question's id is its index. */
export function questionsIn(given: unknown): Question[] {
  return asked.parse(given).map(({ question, header, multiSelect, multiple, options }, index) => ({
    id: String(index),
    text: question,
    header,
    type: (multiSelect ?? multiple) ? 'choices' : 'choice',
    choices: options.map((option) => ({ value: option.label, ...option })),
    freeText: true,
    required: true,
  }));
}
