// The JSON Schemas that `tools/list` sends. An input schema is in every conversation, so it says only what
// a model needs in order to call the tool. Calls are checked against the whole zod schema.
import * as z from 'zod';

type Schema = z.core.JSONSchema.JSONSchema;
type ObjectSchema = { type: 'object'; [keyword: string]: unknown };

function isSchema(value: unknown): value is Schema {
  return typeof value === 'object' && value !== null;
}

function propertiesOf({ properties = {} }: Schema): [string, Schema][] {
  return Object.entries(properties).flatMap(([name, each]) =>
    isSchema(each) ? [[name, each]] : [],
  );
}

/** A union by `kind` becomes one object, whose description says which kinds take which fields. */
function merged(variants: Schema[]): Schema {
  const kinds: string[] = [];
  const kindsByFields = new Map<string, string[]>();
  const properties: Record<string, Schema> = { kind: { type: 'string', enum: kinds } };
  for (const variant of variants) {
    const { kind: tag, ...own } = Object.fromEntries(propertiesOf(variant));
    const kind = String(tag?.const);
    kinds.push(kind);
    for (const [name, each] of Object.entries(own)) properties[name] = compact(each);
    const fields = Object.keys(own)
      .map((name) => (variant.required?.includes(name) ? name : `${name}?`))
      .join();
    if (fields) kindsByFields.set(fields, [...(kindsByFields.get(fields) ?? []), kind]);
  }
  const uses = [...kindsByFields].map(([fields, some]) => `${some.join('|')}(${fields})`);
  return { type: 'object', description: uses.join(' '), properties, required: ['kind'] };
}

function compact(schema: Schema): Schema {
  const { type, description, items, required, additionalProperties: values } = schema;
  const variants = schema.oneOf ?? schema.anyOf;
  if (variants) {
    const one = merged(variants);
    return { ...one, description: [description, one.description].filter(Boolean).join(' ') };
  }
  const properties = propertiesOf(schema).map(([name, each]) => [name, compact(each)]);
  return {
    type,
    description,
    enum: schema.enum,
    default: schema.default || undefined,
    items: isSchema(items) && !Array.isArray(items) ? compact(items) : undefined,
    properties: schema.properties && Object.fromEntries(properties),
    additionalProperties: isSchema(values) ? compact(values) : undefined,
    required,
  };
}

export function inputSchemaOf(input: z.ZodObject): ObjectSchema {
  return { ...compact(z.toJSONSchema(input, { io: 'input' })), type: 'object' };
}

/** It names no draft, since clients differ in which they refuse. It means the same in each. */
export function outputSchemaOf(output: z.ZodObject): ObjectSchema {
  return { ...z.toJSONSchema(output), $schema: undefined, type: 'object' };
}
