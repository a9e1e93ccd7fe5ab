// Converts the form in an ACP elicitation to Holdfast's questions.
import * as z from 'zod';
import type { Question } from '../../protocol/agent-conversation.js';
import { lenient, lenientList } from './messages.js';

/**
 * A form with this many choices is too large to show anyway, so this
 * limit never truncates a shown form.
 */
const MAX_CHOICES = 4096;

const text = lenient(z.string());
const number = lenient(z.number());
const titledChoices = lenientList(
  z.object({ const: z.string(), title: text, description: text }),
  MAX_CHOICES,
);
const choices = {
  enum: lenientList(z.string(), MAX_CHOICES),
  oneOf: titledChoices,
  anyOf: titledChoices,
};

const field = z.object({
  type: text,
  title: text,
  description: text,
  ...choices,
  items: lenient(z.object(choices)),
  minimum: number,
  maximum: number,
  minLength: number,
  maxLength: number,
  minItems: number,
  maxItems: number,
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

/** Limits on a number, a text's length or a list's length. Stored: minimum, maximum and "integer only". */
export interface Bounds {
  least?: number;
  most?: number;
  whole?: boolean;
}

export interface Form {
  message: string;
  toolCallId?: string;
  questions: Question[];
  /** Keyed by question id. */
  bounds: Record<string, Bounds>;
}

function questionOf(id: string, schema: z.output<typeof field>, required: boolean): Question {
  const { type, title, description, items } = schema;
  const choiceSource = items ?? schema;
  const options = [
    ...choiceSource.enum.map((value) => ({ value, label: value })),
    ...[...choiceSource.oneOf, ...choiceSource.anyOf].map((each) => ({
      value: each.const,
      label: each.title ?? each.const,
      description: each.description,
    })),
  ];
  const textType = options.length > 0 ? 'choice' : 'text';
  const scalar =
    type === 'boolean' ? type : type === 'number' || type === 'integer' ? 'number' : textType;
  return {
    id,
    text: description ?? title ?? id,
    header: description && title,
    type: type === 'array' ? 'choices' : scalar,
    choices: options.length > 0 ? options : undefined,
    freeText: (type === 'array' && options.length === 0) || undefined,
    required,
  };
}

/** Returns `undefined` if the elicitation is not a form. */
export function readForm(params: unknown): Form | undefined {
  const parsed = form.safeParse(params).data;
  if (!parsed) return undefined;
  const { message, toolCallId, requestedSchema } = parsed;
  const fields = Object.entries(requestedSchema.properties)
    .slice(0, MAX_CHOICES)
    .flatMap(([id, schema]) => {
      const { data } = field.safeParse(schema);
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
