// Reads the form of an ACP elicitation as questions.
import * as z from 'zod';
import type { Question } from '../../protocol/agent-conversation.js';
import { lenient, lenientList } from './messages.js';

/** More than fit a form that can be shown, so none is cut by this. */
const MAX_CHOICES = 4096;

const text = lenient(z.string());
const number = lenient(z.number());
const titled = lenientList(
  z.object({ const: z.string(), title: text, description: text }),
  MAX_CHOICES,
);
const choices = { enum: lenientList(z.string(), MAX_CHOICES), oneOf: titled, anyOf: titled };

const field = z.object({
  type: text,
  title: text,
  description: text,
  ...choices,
  items: lenient(z.object(choices)),
  ...{ minimum: number, maximum: number, minLength: number, maxLength: number },
  ...{ minItems: number, maxItems: number },
});

const form = z.object({
  mode: z.literal('form').optional(),
  message: z.string().catch(''),
  toolCallId: lenient(z.string().max(512)),
  requestedSchema: z.object({
    properties: z.record(z.string().max(512), z.unknown()).catch({}),
    required: lenientList(z.string(), MAX_CHOICES),
  }),
});

/** What a number, a text's length or a list's length must be within. */
export interface Bounds {
  least?: number;
  most?: number;
  whole?: boolean;
}

export interface Form {
  message: string;
  toolCallId?: string;
  questions: Question[];
  /** By the questions' ids. */
  bounds: Record<string, Bounds>;
}

function questionOf(id: string, given: z.output<typeof field>, required: boolean): Question {
  const { type, title, description, items } = given;
  const listed = items ?? given;
  const all = [
    ...listed.enum.map((value) => ({ value, label: value })),
    ...[...listed.oneOf, ...listed.anyOf].map((each) => ({
      value: each.const,
      label: each.title ?? each.const,
      description: each.description,
    })),
  ];
  const single = all.length > 0 ? 'choice' : 'text';
  const scalar =
    type === 'boolean' ? type : type === 'number' || type === 'integer' ? 'number' : single;
  return {
    id,
    text: description ?? title ?? id,
    header: description && title,
    type: type === 'array' ? 'choices' : scalar,
    choices: all.length > 0 ? all : undefined,
    freeText: (type === 'array' && all.length === 0) || undefined,
    required,
  };
}

/** Returns nothing for any other kind of elicitation. */
export function readForm(params: unknown): Form | undefined {
  const parsed = form.safeParse(params).data;
  if (!parsed) return undefined;
  const { message, toolCallId, requestedSchema } = parsed;
  const fields = Object.entries(requestedSchema.properties)
    .slice(0, MAX_CHOICES)
    .flatMap(([id, given]) => {
      const { data } = field.safeParse(given);
      return data ? { id, data } : [];
    });
  const bounds = fields.map(({ id, data }) => [
    id,
    {
      least: data.minimum ?? data.minLength ?? data.minItems,
      most: data.maximum ?? data.maxLength ?? data.maxItems,
      whole: data.type === 'integer',
    },
  ]);
  return {
    message,
    toolCallId,
    questions: fields.map(({ id, data }) =>
      questionOf(id, data, requestedSchema.required.includes(id)),
    ),
    bounds: Object.fromEntries(bounds),
  };
}
